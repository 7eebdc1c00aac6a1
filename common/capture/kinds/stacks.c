/* The poor man's profiler: the stacks of all threads, taken again and again by eu-stack or gdb. */
#include "base/profiler.h"
#include "base/text/units.h"
#include "capture/findings.h"
#include "capture/kind.h"
#include "capture/subject.h"
#include "run/process/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DUMPS "stacks.txt"

/* How long a deadlock must last before a command is given up. */
#define HOPELESS_NS NS_PER_SECOND

enum {
    DEFAULT_HERTZ = 10,
    PATIENCE_MS = 60000,
    SETTLING_MS = 500,
    SETTLING_STEP_MS = 10,
    MUTEX_CONTENDED = 2,
};

/* The start of glibc's pthread_mutex_t. */
typedef struct {
    int32_t state;
    uint32_t count;
    int32_t owner;
} Mutex;

typedef struct {
    pid_t tid;
    uint64_t futex;
    pid_t owner; /* 0 unless the futex looks like a mutex */
} Waiter;

static bool waits_forever(pid_t pid, pid_t tid, int memory, Waiter *waiter)
{
    BlockedCall call;
    if (!procfs_blocked_call(pid, tid, &call) || call.number != SYS_futex) {
        return false;
    }
    const uint64_t command = call.arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    const bool has_time_limit = call.arguments[3] != 0;
    *waiter = (Waiter){tid, call.arguments[0], 0};
    Mutex mutex;
    if (command == FUTEX_WAIT &&
        pread(memory, &mutex, sizeof mutex, (off_t)waiter->futex) == sizeof mutex &&
        mutex.state == MUTEX_CONTENDED) {
        waiter->owner = mutex.owner;
    }
    return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && !has_time_limit;
}

static const Waiter *owner_of(const GArray *waiters, const Waiter *waiter)
{
    for (unsigned i = 0; i < waiters->len; i++) {
        if (g_array_index(waiters, Waiter, i).tid == waiter->owner) {
            return &g_array_index(waiters, Waiter, i);
        }
    }
    return NULL;
}

static bool is_in_circle(const GArray *waiters, const Waiter *first)
{
    const Waiter *waiter = owner_of(waiters, first);
    for (unsigned step = 0; step < waiters->len && waiter != NULL && waiter != first; step++) {
        waiter = owner_of(waiters, waiter);
    }
    return waiter == first;
}

static char *describe_circle(pid_t pid, const GArray *waiters, const Waiter *first)
{
    GString *text = g_string_new("Deadlock:");
    const Waiter *waiter = first;
    do {
        g_autofree char *name = procfs_text(pid, waiter->tid, "comm");
        g_string_append_printf(
            text, "%s thread %d (%s) waits for the lock at %#" PRIx64 ", which %d holds",
            waiter != first ? ";" : "", waiter->tid, name ?: "", waiter->futex, waiter->owner);
        waiter = owner_of(waiters, waiter);
    } while (waiter != first);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

/* A sentence on threads that wait for each other's pthread mutexes in a circle, or else on all
 * threads waiting for futexes without a time limit; NULL if neither is so. Threads are read one
 * after another, so believe only what stays the same for a while. */
static char *deadlock_describe(pid_t pid)
{
    g_auto(Fd) memory = procfs_open_memory(pid);
    g_autoptr(GArray) tids = procfs_threads(pid);
    g_autoptr(GArray) waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    for (unsigned i = 0; i < tids->len; i++) {
        Waiter waiter;
        if (waits_forever(pid, g_array_index(tids, pid_t, i), memory, &waiter)) {
            g_array_append_val(waiters, waiter);
        }
    }
    for (unsigned i = 0; i < waiters->len; i++) {
        if (is_in_circle(waiters, &g_array_index(waiters, Waiter, i))) {
            return describe_circle(pid, waiters, &g_array_index(waiters, Waiter, i));
        }
    }
    return tids->len > 0 && waiters->len == tids->len
               ? g_strdup_printf(
                     "Probable deadlock: every thread of process %d waits for a lock or "
                     "a condition, with no time limit.",
                     pid)
               : NULL;
}

typedef struct {
    Capture *capture;
    const char *program;
    bool is_gdb;
    Fd dumps;
    unsigned taken;
    char *complaint; /* of the last try that failed */

    char *deadlock; /* as it was last seen, or NULL */
    uint64_t deadlocked_since_ns, deadlocked_for_ns;
} Poller;

static void poller_clear(Poller *poller)
{
    fd_close(&poller->dumps);
    g_free(poller->complaint);
    g_free(poller->deadlock);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Poller, poller_clear)

static bool choose_tool(Poller *poller, GError **error)
{
    const Capture *capture = poller->capture;
    const bool wants_gdb = capture->request->prefers_gdb;
    char *program = wants_gdb ? NULL : g_find_program_in_path("eu-stack");
    poller->is_gdb = program == NULL;
    program = program ?: profiler_find("gdb", "gdb", error);
    poller->program = arena_keep(capture->arena, program, g_free);
    return program != NULL ||
           error_prefix(error, "%s", wants_gdb ? "" : "eu-stack (of elfutils) is missing, and ");
}

/* gdb does not name the process, nor eu-stack its threads. Each gets the other's heading. */
static void write_names(const Poller *poller, pid_t pid)
{
    dprintf(poller->dumps, "PID %d - process\n", pid);
    g_autoptr(GArray) tids = procfs_threads(pid);
    for (unsigned i = 0; i < tids->len && !poller->is_gdb; i++) {
        const pid_t tid = g_array_index(tids, pid_t, i);
        g_autofree char *name = procfs_text(pid, tid, "comm");
        if (name != NULL) {
            dprintf(poller->dumps, "Thread %u (LWP %d \"%s\"):\n", i + 1, tid,
                    g_strdelimit(name, "\n", ' '));
        }
    }
}

static bool has_frames(int dumps, off_t start)
{
    g_autoptr(GBytes) text =
        lseek(dumps, start, SEEK_SET) >= 0 ? fd_read_all(dumps, SIZE_MAX) : NULL;
    return text != NULL && strstr(g_bytes_get_data(text, NULL), "\n#0 ") != NULL;
}

static bool dump(Poller *poller, pid_t pid, GError **error)
{
    const off_t start = lseek(poller->dumps, 0, SEEK_END);
    write_names(poller, pid);
    g_autofree char *id = g_strdup_printf("%d", pid);
    const char *const *argv =
        poller->is_gdb
            ? ARGV(poller->program, GDB_OPTIONS, "-p", id, "-ex", "thread apply all -c backtrace")
            : ARGV(poller->program, "--raw", "--module", "-n", "2048", "-p", id);
    const uint64_t began_ns = units_now_ns();
    g_autoptr(Profiler) tool = profiler_start(argv, -1, poller->dumps, error);
    if (tool == NULL) {
        return false;
    }
    g_autofree char *said = NULL;
    profiler_finish(tool, PATIENCE_MS, &said);
    /* A tool that had to be killed may have left the SIGSTOP with which it attached. */
    if (units_now_ns() - began_ns >= PATIENCE_MS * NS_PER_MS) {
        kill(pid, SIGCONT);
    }
    if (has_frames(poller->dumps, start)) {
        poller->taken++;
    } else {
        g_free(poller->complaint);
        poller->complaint = g_steal_pointer(&said);
    }
    return true;
}

static char *find_deadlock(const GArray *pids)
{
    char *deadlock = NULL;
    for (unsigned i = 0; i < pids->len && deadlock == NULL; i++) {
        deadlock = deadlock_describe(g_array_index(pids, pid_t, i));
    }
    return deadlock;
}

static void watch_for_deadlock(Poller *poller, const GArray *pids)
{
    char *deadlock = find_deadlock(pids);
    /* A dump wakes every thread, and each needs a core before it can wait again. */
    for (int ms = 0;
         ms < SETTLING_MS && poller->deadlock != NULL && g_strcmp0(deadlock, poller->deadlock) != 0;
         ms += SETTLING_STEP_MS) {
        g_usleep(SETTLING_STEP_MS * G_TIME_SPAN_MILLISECOND);
        g_free(deadlock);
        deadlock = find_deadlock(pids);
    }
    const uint64_t now_ns = units_now_ns();
    if (deadlock == NULL || g_strcmp0(deadlock, poller->deadlock) != 0) {
        poller->deadlocked_since_ns = now_ns;
    }
    poller->deadlocked_for_ns = now_ns - poller->deadlocked_since_ns;
    g_free(poller->deadlock);
    poller->deadlock = deadlock;

    /* Another of its processes may yet wake one that merely waits. */
    Capture *capture = poller->capture;
    if (capture->request->command != NULL && capture->request->duration_ns == 0 &&
        poller->deadlocked_for_ns > HOPELESS_NS &&
        (pids->len == 1 || g_str_has_prefix(deadlock ?: "", "Deadlock"))) {
        capture->end = CAPTURE_DEADLOCKED;
    }
}

static bool poll_stacks(Poller *poller, uint64_t period_ns, GError **error)
{
    Capture *capture = poller->capture;
    uint64_t pause_ns = capture->request->command != NULL ? period_ns / 2 : 0;
    while (subject_wait(capture, pause_ns)) {
        const uint64_t began_ns = units_now_ns();
        g_autoptr(GArray) pids = subject_processes(capture);
        watch_for_deadlock(poller, pids);
        for (unsigned i = 0; i < pids->len; i++) {
            if (!dump(poller, g_array_index(pids, pid_t, i), error)) {
                return false;
            }
        }
        if (poller->taken == 0 && capture->request->command == NULL) {
            return true;
        }
        /* The subject runs for at least half of the time. */
        const uint64_t worked_ns = units_now_ns() - began_ns;
        pause_ns = MAX(period_ns - MIN(worked_ns, period_ns), worked_ns);
    }
    if (capture->end != CAPTURE_SUBJECT_ENDED && capture->end != CAPTURE_DEADLOCKED) {
        g_autoptr(GArray) pids = subject_processes(capture);
        watch_for_deadlock(poller, pids);
    }
    return true;
}

static bool record(Capture *capture, GError **error)
{
    capture->raw = capture_path(capture, DUMPS);
    g_auto(Poller)
        poller = {.capture = capture,
                  .dumps = open(capture->raw, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0644)};
    if (poller.dumps < 0) {
        return error_set_errno(error, "cannot create %s", capture->raw);
    }
    const unsigned hertz = capture->request->frequency ?: DEFAULT_HERTZ;
    if (!choose_tool(&poller, error) || !subject_open(capture, NULL, error) ||
        !subject_check_traceable(capture, error) || !subject_release(capture, error) ||
        !poll_stacks(&poller, NS_PER_SECOND / hertz, error)) {
        return false;
    }
    const char *tool = poller.is_gdb ? "gdb" : "eu-stack";
    capture->method = arena_printf(capture->arena, "%s: %u dump%s of all threads", tool,
                                   poller.taken, poller.taken == 1 ? "" : "s");
    if (poller.deadlocked_for_ns > 0 && capture->end != CAPTURE_SUBJECT_ENDED) {
        capture->deadlock = arena_text(capture->arena, poller.deadlock);
    }
    if (poller.taken == 0 && poller.complaint != NULL && capture->end != CAPTURE_SUBJECT_ENDED) {
        return error_set(error, ERROR_FAILED,
                         "%s took no stack. If a debugger holds the process, end that first; "
                         "--kind cpu works regardless.\n%s",
                         tool, poller.complaint);
    }
    return poller.taken > 0 ||
           error_set(error, ERROR_FAILED,
                     "it was over after %s, before a stack was taken. For a run this short, use "
                     "--kind cpu or --kind trace",
                     units_duration((double)capture->wall_ns).text);
}

static Profile *read_dumps(Capture *capture, const ProfileOptions *options, GError **error)
{
    Profile *profile = profile_load(capture_path(capture, DUMPS), options, error);
    if (profile != NULL) {
        profile->charges_callers = true;
        profile->measure = profile_text(profile, "of threads, running or not");
    }
    return profile;
}

const CaptureKind stacks_kind = {
    .name = "stacks",
    .heeds = HEEDS_FREQUENCY | HEEDS_DEBUGGER,
    .views = (const CaptureView[]){{.title = "Stacks of all threads"}, {0}},
    .record = record,
    .read = read_dumps,
    .explain = findings_of_stacks,
};
