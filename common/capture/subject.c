#include "capture/subject.h"

#include "base/log.h"
#include "base/profiler.h"
#include "base/sweep.h"
#include "base/text/units.h"
#include "run/process/process_tree.h"
#include "run/process/procfs.h"
#include "run/process/shell_line.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define WEIGHING_INTERVAL_NS (100 * NS_PER_MS)

enum {
    NOT_STARTED = 127,
    AFTER_CTRL_C_MS = 2000,
    AFTER_SIGTERM_MS = 5000,
};

static char *const *environment_of(const Capture *capture)
{
    return capture->request->env != NULL ? capture->request->env : environ;
}

const char *subject_program(const Capture *capture, GError **error)
{
    const CaptureRequest *request = capture->request;
    if (request->command == NULL) {
        return arena_printf(capture->arena, "/proc/%d/exe", request->pid);
    }
    const char *name = request->command[0];
    g_autofree char *path = shell_find_program(name, ".", environment_of(capture));
    if (path == NULL) {
        const bool is_here = g_file_test(name, G_FILE_TEST_EXISTS);
        error_set(error, ERROR_INPUT, "cannot run %s: %s", name,
                  is_here && strchr(name, '/') == NULL ? "it is not on PATH; put ./ before it"
                  : is_here                            ? "it is not an executable file"
                  : strchr(name, ' ') != NULL
                      ? "there is no such program. Give its words apart, or after `sh -c`"
                      : "there is no such program");
        return NULL;
    }
    return arena_keep(capture->arena, g_canonicalize_filename(path, NULL), g_free);
}

/* Runs after fork. If the gate closes unopened, the command never begins. */
G_NORETURN static void become_command(const Capture *capture, const char *program, char *const *env,
                                      int gate)
{
    /* Under Yama, only ancestors may trace a process, and the tools are its siblings. */
    prctl(PR_SET_PTRACER, getppid());
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        if (capture->request->spares_stdout) {
            dup2(STDERR_FILENO, STDOUT_FILENO);
        }
        execvpe(program, (char *const *)capture->request->command, env);
        const int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(NOT_STARTED);
}

static bool hold_command(Capture *capture, const Launch *launch, GError **error)
{
    const char *program = launch->wrapper ?: subject_program(capture, error);
    int ends[2];
    if (program == NULL) {
        return false;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return error_set_errno(error, "cannot start the command");
    }
    capture->strangers =
        arena_keep(capture->arena, procfs_descendants(getpid()), (GDestroyNotify)g_array_unref);
    /* Orphans of the command then stay among this process's descendants. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    g_auto(Fd) far_end = ends[1];
    capture->gate = ends[0];
    capture->is_wrapped = launch->wrapper != NULL;
    capture->misses_forks = launch->misses_forks;
    capture->pid = fork();
    if (capture->pid == 0) {
        close(capture->gate);
        become_command(capture, program, launch->env ?: environment_of(capture), far_end);
    }
    return capture->pid > 0 || error_set_errno(error, "cannot start the command");
}

bool subject_open(Capture *capture, const Launch *launch, GError **error)
{
    capture->end = CAPTURE_RUNNING;
    capture->has_status = capture->has_left_orphan = false;
    capture->usage = (struct rusage){0};
    capture->pid = capture->request->pid;
    if (capture->request->command != NULL &&
        !hold_command(capture, launch ?: &(const Launch){0}, error)) {
        return false;
    }
    capture->pid_fd = pidfd_open(capture->pid, 0);
    if (capture->pid_fd < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT) {
        return error_set_errno(error, "cannot watch process %d", capture->pid);
    }
    if (capture->pid_fd < 0 && errno != ESRCH) {
        return error_set(error, ERROR_INPUT,
                         "%d is a thread; give its process to --pid, and it to --tid",
                         capture->pid);
    }
    return (capture->pid_fd >= 0 && !fd_is_readable(capture->pid_fd)) ||
           error_set(error, ERROR_INPUT, "there is no running process %d", capture->pid);
}

bool subject_release(Capture *capture, GError **error)
{
    int cause = 0;
    capture->released_ns = capture->weighed_ns = units_now_ns();
    if (capture->gate >= 0 && send(capture->gate, "", 1, MSG_NOSIGNAL) == 1 &&
        recv(capture->gate, &cause, sizeof cause, MSG_WAITALL) == sizeof cause) {
        return error_set(error, ERROR_INPUT, "cannot run %s: %s", capture->request->command[0],
                         cause == ENOENT ? "its interpreter is missing" : g_strerror(cause));
    }
    fd_close(&capture->gate);
    return true;
}

static CaptureEnd check_bounds(Capture *capture, uint64_t now_ns)
{
    const CaptureRequest *request = capture->request;
    if (request->duration_ns > 0 && capture->wall_ns >= request->duration_ns) {
        return CAPTURE_TIME_UP;
    }
    if (request->max_bytes == 0 || now_ns - capture->weighed_ns < WEIGHING_INTERVAL_NS) {
        return CAPTURE_RUNNING;
    }
    capture->weighed_ns = now_ns;
    return sweep_measure(capture->folder) > request->max_bytes ? CAPTURE_TOO_LARGE
                                                               : CAPTURE_RUNNING;
}

static void reap(Capture *capture, pid_t pid, int *status)
{
    struct rusage used = {0};
    struct rusage *sum = &capture->usage;
    TEMP_FAILURE_RETRY(wait4(pid, status, 0, &used));
    timeradd(&sum->ru_utime, &used.ru_utime, &sum->ru_utime);
    timeradd(&sum->ru_stime, &used.ru_stime, &sum->ru_stime);
    sum->ru_minflt += used.ru_minflt;
    sum->ru_majflt += used.ru_majflt;
    sum->ru_nvcsw += used.ru_nvcsw;
    sum->ru_nivcsw += used.ru_nivcsw;
}

/* Of a descendant of this process. */
static bool is_the_commands(const Capture *capture, pid_t pid)
{
    for (pid_t kin = pid; kin > 1 && kin != getpid(); kin = process_tree_parent(kin)) {
        for (guint i = 0; i < capture->strangers->len; i++) {
            if (g_array_index(capture->strangers, pid_t, i) == kin) {
                return false;
            }
        }
    }
    return !profiler_owns(pid);
}

/* Reaps the command's orphans that have ended, and returns one that runs, or else 0. */
static pid_t find_orphan(Capture *capture)
{
    /* One that has ended may have forked since the list was read. */
    for (bool has_reaped = true; has_reaped;) {
        has_reaped = false;
        g_autofree char *children = procfs_text(getpid(), getpid(), "children");
        char *rest = children;
        for (pid_t pid; rest != NULL && (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
            siginfo_t end = {0};
            if (pid == capture->pid || !is_the_commands(capture, pid) ||
                waitid(P_PID, (id_t)pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0) {
                continue;
            }
            if (end.si_pid == 0) {
                return pid;
            }
            reap(capture, pid, NULL);
            has_reaped = true;
        }
    }
    return 0;
}

/* When the watched process has ended, turns to one that the command left running, if any. */
static bool follow_orphan(Capture *capture)
{
    siginfo_t end;
    if (capture->request->command == NULL || capture->request->is_unattended ||
        waitid(P_PID, (id_t)capture->pid, &end, WEXITED | WNOWAIT) != 0 || end.si_status != 0) {
        return false;
    }
    const pid_t orphan = find_orphan(capture);
    if (orphan == 0) {
        return false;
    }
    close(capture->pid_fd);
    capture->pid_fd = pidfd_open(orphan, 0);
    if (capture->misses_forks) {
        capture_note(capture,
                     "The command left process %d running, whose work this kind cannot see. Keep "
                     "the program in the foreground, or use --pid %d.",
                     orphan, orphan);
    } else if (!capture->has_left_orphan) {
        log_info(
            "The command left process %d running. Recording goes on until that ends, or Ctrl-C "
            "ends it.",
            orphan);
    }
    capture->has_left_orphan = true;
    return !capture->misses_forks;
}

bool subject_wait(Capture *capture, uint64_t ns)
{
    const CaptureRequest *request = capture->request;
    const uint64_t began_ns = units_now_ns();
    uint64_t waited_ns = 0;
    while (capture->end == CAPTURE_RUNNING) {
        uint64_t pause_ns = MIN(ns - waited_ns, request->max_bytes > 0 ? WEIGHING_INTERVAL_NS : ns);
        if (request->duration_ns > 0) {
            const uint64_t spent_ns = began_ns + waited_ns - capture->released_ns;
            pause_ns = MIN(pause_ns, request->duration_ns - MIN(spent_ns, request->duration_ns));
        }
        const struct timespec pause = {(time_t)(pause_ns / NS_PER_SECOND),
                                       (long)(pause_ns % NS_PER_SECOND)};
        struct pollfd events[] = {{capture->stop_fd, POLLIN, 0}, {capture->pid_fd, POLLIN, 0}};
        ppoll(events, G_N_ELEMENTS(events), &pause, NULL);
        const uint64_t now_ns = units_now_ns();
        capture->wall_ns = now_ns - capture->released_ns;
        capture->end = fd_is_readable(capture->stop_fd) ? CAPTURE_INTERRUPTED
                       : events[1].revents != 0 && !follow_orphan(capture)
                           ? CAPTURE_SUBJECT_ENDED
                           : check_bounds(capture, now_ns);
        waited_ns = now_ns - began_ns;
        if (waited_ns >= ns) {
            break;
        }
    }
    return capture->end == CAPTURE_RUNNING;
}

bool subject_follow(Capture *capture, GError **error)
{
    if (!subject_release(capture, error)) {
        return false;
    }
    while (subject_wait(capture, 60 * NS_PER_SECOND)) {
    }
    return true;
}

GArray *subject_processes(const Capture *capture)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    if (capture->request->command == NULL) {
        return g_array_append_val(pids, capture->pid);
    }
    g_autoptr(GArray) descendants = procfs_descendants(getpid());
    for (guint i = 0; i < descendants->len; i++) {
        if (is_the_commands(capture, g_array_index(descendants, pid_t, i))) {
            g_array_append_val(pids, g_array_index(descendants, pid_t, i));
        }
    }
    return pids;
}

GArray *subject_family(const Capture *capture)
{
    if (capture->request->command != NULL) {
        return subject_processes(capture);
    }
    GArray *pids = procfs_descendants(capture->pid);
    return g_array_prepend_val(pids, capture->pid);
}

/* A wrapper is spared, so that it completes its files. */
static void signal_command(const Capture *capture, int number)
{
    g_autoptr(GArray) pids = subject_processes(capture);
    for (unsigned i = 0; i < pids->len; i++) {
        const pid_t pid = g_array_index(pids, pid_t, i);
        if (pid != capture->pid || !capture->is_wrapped) {
            kill(pid, number);
        }
    }
}

static bool ends_within(const Capture *capture, int ms)
{
    return poll(&(struct pollfd){capture->pid_fd, POLLIN, 0}, 1, ms) > 0;
}

/* The command, and all that it left running. */
static bool all_end_within(Capture *capture, int ms)
{
    const uint64_t deadline_ns = units_now_ns() + (uint64_t)ms * NS_PER_MS;
    for (pid_t pid = capture->pid; pid != 0; pid = find_orphan(capture)) {
        g_auto(Fd) pid_fd = pidfd_open(pid, 0);
        const uint64_t left_ns = deadline_ns - MIN(units_now_ns(), deadline_ns);
        if (poll(&(struct pollfd){pid_fd, POLLIN, 0}, 1, (int)(left_ns / NS_PER_MS)) <= 0) {
            return false;
        }
    }
    return true;
}

/* A terminal's Ctrl-C has reached the command too, which may be tidying up. */
static bool was_interrupted_by_terminal(const Capture *capture)
{
    struct signalfd_siginfo received;
    return read(capture->stop_fd, &received, sizeof received) > 0 && received.ssi_code == SI_KERNEL;
}

static void end_command(Capture *capture)
{
    if (was_interrupted_by_terminal(capture)) {
        all_end_within(capture, AFTER_CTRL_C_MS);
    }
    signal_command(capture, SIGTERM);
    all_end_within(capture, AFTER_SIGTERM_MS);
    do {
        signal_command(capture, SIGKILL);
    } while (!ends_within(capture, AFTER_SIGTERM_MS));
}

void subject_close(Capture *capture)
{
    const bool was_released = capture->gate < 0;
    fd_close(&capture->gate);
    if (capture->request->command != NULL && capture->pid > 0) {
        capture->has_status = capture->end == CAPTURE_SUBJECT_ENDED;
        if (was_released && !capture->has_status) {
            end_command(capture);
        }
        g_autofree char *times = procfs_text(capture->pid, capture->pid, "schedstat");
        char *rest = times ?: "";
        capture->main_busy_ns = g_ascii_strtoull(rest, &rest, 10);
        capture->main_busy_ns += g_ascii_strtoull(rest, NULL, 10);
        reap(capture, capture->pid, &capture->status);
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    }
    capture->pid = 0;
    fd_close(&capture->pid_fd);
}

bool subject_check_traceable(const Capture *capture, GError **error)
{
    g_auto(Fd) memory = procfs_open_memory(capture->pid);
    if (memory >= 0) {
        return true;
    }
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", capture->pid);
    struct stat status = {0};
    stat(folder, &status);
    const int scope = files_read_setting("/proc/sys/kernel/yama/ptrace_scope", 0);
    const char *remedy =
        status.st_uid != geteuid() ? "it is another user's. Run perfctl as that user, or as root"
        : scope > 0 ? "kernel.yama.ptrace_scope forbids it. Set that to 0, run perfctl as root, or "
                      "let it start the program (-- COMMAND). --kind cpu needs none of these"
                    : "it is privileged or not dumpable. Run perfctl as root (in a container, with "
                      "--cap-add SYS_PTRACE), or try --kind cpu";
    return error_set(error, ERROR_FAILED, "cannot look into process %d: %s", capture->pid, remedy);
}
