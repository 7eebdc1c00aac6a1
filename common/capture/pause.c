#include "capture/pause.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EVENT_SHIFT = 8,
};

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

void pause_end(Pause *pause)
{
    /* This fails if the thread was killed meanwhile. */
    while (ptrace(PTRACE_DETACH, pause->tid, NULL, (long)pause->signal) != 0 && await_stop(pause)) {
    }
}
