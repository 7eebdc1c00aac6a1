#include "capture/pause.h"

#include "run/process/procfs.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EVENT_SHIFT = 8,
};

bool pause_is_harmless(pid_t pid, pid_t tid)
{
    BlockedCall call;
    switch (procfs_blocked_call(pid, tid, &call) ? call.number : -1) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_flock:
    case SYS_restart_syscall:
#ifdef SYS_poll
    case SYS_poll:
#endif
        return true;
    default:
        return false;
    }
}

/* Waits until a traced thread stops, and returns true, or ends. A thread that has ended must be
 * reaped by its tracer, but a process's exit status stays for its parent. */
static bool await_stop(Pause *pause)
{
    siginfo_t event = {0};
    const id_t id = (id_t)pause->tid;
    TEMP_FAILURE_RETRY(waitid(P_PID, id, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL));
    if (event.si_code == CLD_TRAPPED) {
        pause->signal = event.si_status >> EVENT_SHIFT == 0 ? event.si_status : 0;
        return true;
    }
    if (tgkill(pause->tid, pause->tid, 0) != 0) {
        waitid(P_PID, id, &event, WEXITED | WNOHANG | __WALL);
    }
    return false;
}

bool pause_begin(Pause *pause, pid_t tid)
{
    *pause = (Pause){.tid = tid};
    if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACEEXIT) != 0) {
        return false;
    }
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return await_stop(pause);
}

bool pause_read_registers(const Pause *pause, Registers *registers)
{
    struct user_regs_struct raw;
    struct iovec place = {&raw, sizeof raw};
    if (ptrace(PTRACE_GETREGSET, pause->tid, (long)NT_PRSTATUS, &place) != 0 ||
        place.iov_len != sizeof raw) {
        return false;
    }
#if defined(__x86_64__)
    *registers =
        (Registers){{raw.rax, raw.rdx, raw.rcx, raw.rbx, raw.rsi, raw.rdi, raw.rbp, raw.rsp, raw.r8,
                     raw.r9, raw.r10, raw.r11, raw.r12, raw.r13, raw.r14, raw.r15},
                    raw.rip,
                    true};
#elif defined(__aarch64__)
    *registers = (Registers){.values[REGISTER_STACK_POINTER] = raw.sp, raw.pc, true};
    memcpy(registers->values, raw.regs, sizeof raw.regs);
#endif
    return registers->are_all_known;
}

void pause_end(Pause *pause)
{
    /* This fails if the thread was killed meanwhile. */
    while (ptrace(PTRACE_DETACH, pause->tid, NULL, (long)pause->signal) != 0 && await_stop(pause)) {
    }
}
