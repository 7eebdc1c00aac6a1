#include "capture/unwinder.h"

#include "base/text/units.h"
#include "capture/pause.h"
#include "run/process/procfs.h"

#include <elf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#define RELOAD_INTERVAL_NS (200 * NS_PER_MS)

enum {
    COPIED_BYTES = 16 * 1024,
    MOST_FRAMES = 2048,
};

/* As DWARF numbers them. */
enum {
#ifdef __aarch64__
    REGISTER_STACK_POINTER = 31,
    REGISTER_COUNT = 32,
#else
    REGISTER_STACK_POINTER = 7,
    REGISTER_COUNT = 16,
#endif
};

typedef struct {
    uint64_t values[REGISTER_COUNT];
    uint64_t program_counter;
    bool are_all_known; /* otherwise only the stack pointer is */
} Registers;

/* Whether the thread sleeps in a system call that goes on after a pause. Others, such as
 * epoll_wait, would fail with EINTR. */
static bool pause_is_harmless(pid_t pid, pid_t tid)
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

static bool pause_read_registers(const Pause *pause, Registers *registers)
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

struct Unwinder {
    pid_t pid;
    Profile *profile;

    /* Loaded anew after an exec, and when code turns up outside the known modules. */
    Dwfl *modules;
    Fd memory;
    GHashTable *functions; /* FunctionIds by address */
    uint64_t loaded_ns;
    bool is_outdated;

    /* The stack being read. Its top is copied at once, since the thread may wake. */
    Registers registers;
    uint8_t copy[COPIED_BYTES];
    size_t copied;
    GArray *frames;
};

static bool read_word(Dwfl *modules G_GNUC_UNUSED, Dwarf_Addr address, Dwarf_Word *word,
                      void *context)
{
    const Unwinder *unwinder = context;
    const uint64_t offset = address - unwinder->registers.values[REGISTER_STACK_POINTER];
    if (offset < unwinder->copied && unwinder->copied - offset >= sizeof *word) {
        memcpy(word, unwinder->copy + offset, sizeof *word);
        return true;
    }
    return pread(unwinder->memory, word, sizeof *word, (off_t)address) == sizeof *word;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const Registers *registers = &((const Unwinder *)context)->registers;
    const int first = registers->are_all_known ? 0 : REGISTER_STACK_POINTER;
    dwfl_thread_state_register_pc(thread, registers->program_counter);
    return dwfl_thread_state_registers(thread, first, registers->are_all_known ? REGISTER_COUNT : 1,
                                       registers->values + first);
}

static pid_t list_no_threads(Dwfl *modules G_GNUC_UNUSED, void *context G_GNUC_UNUSED,
                             void **thread_context G_GNUC_UNUSED)
{
    return 0;
}

static bool get_thread(Dwfl *modules G_GNUC_UNUSED, pid_t tid G_GNUC_UNUSED, void *context,
                       void **thread_context)
{
    *thread_context = context;
    return true;
}

/* Unlike the standard search, this one asks no debuginfod server. */
static const Dwfl_Callbacks finders = {.find_elf = dwfl_linux_proc_find_elf,
                                       .find_debuginfo = dwfl_build_id_find_debuginfo};

static const Dwfl_Thread_Callbacks readers = {.next_thread = list_no_threads,
                                              .get_thread = get_thread,
                                              .memory_read = read_word,
                                              .set_initial_registers = set_registers};

static void load(Unwinder *unwinder)
{
    dwfl_end(unwinder->modules);
    fd_close(&unwinder->memory);
    g_hash_table_remove_all(unwinder->functions);
    unwinder->memory = procfs_open_memory(unwinder->pid);
    unwinder->modules = dwfl_begin(&finders);
    dwfl_linux_proc_report(unwinder->modules, unwinder->pid);
    dwfl_report_end(unwinder->modules, NULL, NULL);
    dwfl_attach_state(unwinder->modules, NULL, unwinder->pid, &readers, unwinder);
    unwinder->loaded_ns = units_now_ns();
    unwinder->is_outdated = false;
}

Unwinder *unwinder_new(pid_t pid, Profile *profile)
{
    Unwinder *unwinder = g_new0(Unwinder, 1);
    unwinder->pid = pid;
    unwinder->profile = profile;
    unwinder->memory = -1;
    unwinder->functions = g_hash_table_new(NULL, NULL);
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    dwfl_end(unwinder->modules);
    fd_close(&unwinder->memory);
    g_hash_table_unref(unwinder->functions);
    g_free(unwinder);
}

static FunctionId look_up(Unwinder *unwinder, Dwarf_Addr address)
{
    Dwfl_Module *module = dwfl_addrmodule(unwinder->modules, address);
    Dwarf_Addr end = 0;
    const char *path =
        module != NULL ? dwfl_module_info(module, NULL, NULL, &end, NULL, NULL, NULL, NULL) : NULL;
    if (path == NULL || address >= end) {
        unwinder->is_outdated = true;
        return profile_intern(unwinder->profile, "[unknown]", NULL);
    }
    const char *symbol = dwfl_module_addrname(module, address);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *nameless = g_strdup_printf("[%s]", name);
    return profile_intern(unwinder->profile, symbol ?: nameless, path);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    Unwinder *unwinder = context;
    Dwarf_Addr address = 0;
    if (!dwfl_frame_pc(frame, &address, NULL)) {
        return DWARF_CB_ABORT;
    }
    /* Every frame is just past a call or a system call, which may be its function's last. */
    address--;
    void *known = NULL;
    if (!g_hash_table_lookup_extended(unwinder->functions, GSIZE_TO_POINTER(address), NULL,
                                      &known)) {
        known = GUINT_TO_POINTER(look_up(unwinder, address));
        g_hash_table_insert(unwinder->functions, GSIZE_TO_POINTER(address), known);
    }
    const FunctionId function = GPOINTER_TO_UINT(known);
    g_array_append_val(unwinder->frames, function);
    return unwinder->frames->len < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static bool copy_stack(Unwinder *unwinder)
{
    const ssize_t length = pread(unwinder->memory, unwinder->copy, COPIED_BYTES,
                                 (off_t)unwinder->registers.values[REGISTER_STACK_POINTER]);
    unwinder->copied = (size_t)MAX(length, 0);
    return length > 0;
}

static void unwind(Unwinder *unwinder, pid_t tid)
{
    g_array_set_size(unwinder->frames, 0);
    dwfl_getthread_frames(unwinder->modules, tid, add_frame, unwinder);
}

/* A whole stack leaves the C library, and ends in it or one frame past it. */
static bool is_whole(const Unwinder *unwinder)
{
    bool has_left = false;
    const GArray *frames = unwinder->frames;
    for (unsigned i = 0; i < frames->len; i++) {
        const Function *function =
            &unwinder->profile->functions[g_array_index(frames, FunctionId, i)];
        const bool is_libc = strstr(function->module ?: "", "/libc.so") != NULL;
        if (is_libc && has_left && i + 2 >= frames->len) {
            return true;
        }
        has_left |= !is_libc;
    }
    return false;
}

static bool read_sleeper(Unwinder *unwinder, pid_t tid, BlockedCall *call)
{
    if (!procfs_blocked_call(unwinder->pid, tid, call)) {
        return false;
    }
    unwinder->registers = (Registers){.values[REGISTER_STACK_POINTER] = call->stack_pointer,
                                      .program_counter = call->program_counter};
    if (!copy_stack(unwinder)) {
        load(unwinder);
        return procfs_blocked_call(unwinder->pid, tid, call) &&
               call->stack_pointer == unwinder->registers.values[REGISTER_STACK_POINTER] &&
               copy_stack(unwinder);
    }
    return true;
}

bool unwinder_take_stack(Unwinder *unwinder, pid_t tid, GArray *frames)
{
    if (unwinder->is_outdated && units_now_ns() - unwinder->loaded_ns > RELOAD_INTERVAL_NS) {
        load(unwinder);
    }
    BlockedCall call;
    if (!read_sleeper(unwinder, tid, &call)) {
        return false;
    }
    unwinder->frames = frames;
    unwind(unwinder, tid);
    Pause pause;
    if (!is_whole(unwinder) && pause_is_harmless(unwinder->pid, tid) && pause_begin(&pause, tid)) {
        const bool is_same =
            pause_read_registers(&pause, &unwinder->registers) &&
            unwinder->registers.values[REGISTER_STACK_POINTER] == call.stack_pointer &&
            copy_stack(unwinder);
        pause_end(&pause);
        if (is_same) {
            unwind(unwinder, tid);
        }
    }
    return frames->len > 0;
}
