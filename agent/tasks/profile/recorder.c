
#include "base/process.h"
#include "base/text/units.h"
#include "capture/profilers/uftrace.h"
#include "tasks/profile/profiling.h"

#include <poll.h>
#include <sys/eventfd.h>

/* How long uftrace and the rest of the command get to finish, once the program was stopped. */
#define GRACE_NS (10 * NS_PER_SECOND)

enum {
    WATCH_INTERVAL_MS = 20,
};

/* A thread that ends a recording at its bounds. */
typedef struct {
    const char *folder;
    RecordingPlan plan;
    int task_cancel_fd;
    int job_cancel_fd; /* written by the watcher */
    int done_fd;       /* written when the job is over */
    RecordingEnd end;
    bool task_canceled;
} Watcher;

static RecordingEnd check_bounds(const Watcher *watcher, uint64_t elapsed_ns)
{
    if (uftrace_recorded_bytes(watcher->folder) > watcher->plan.max_bytes) {
        return RECORDING_TOO_LARGE;
    }
    bool too_long = watcher->plan.max_ns > 0 && elapsed_ns > watcher->plan.max_ns;
    return too_long ? RECORDING_TOO_LONG : RECORDING_WHOLE;
}

static void *watch(void *context)
{
    Watcher *watcher = context;
    struct pollfd events[] = {{.fd = watcher->done_fd, .events = POLLIN},
                              {.fd = watcher->task_cancel_fd, .events = POLLIN}};
    uint64_t started_ns = units_now_ns();
    uint64_t within_bounds_ns = started_ns;
    while (poll(events, G_N_ELEMENTS(events), WATCH_INTERVAL_MS) <= 0) {
        uint64_t now_ns = units_now_ns();
        if (watcher->end == RECORDING_WHOLE) {
            watcher->end = check_bounds(watcher, now_ns - started_ns);
            within_bounds_ns = now_ns;
        } else if (now_ns - within_bounds_ns > GRACE_NS) {
            break;
        }
        if (watcher->end != RECORDING_WHOLE) {
            uftrace_stop(watcher->folder);
        }
    }
    watcher->task_canceled = events[1].revents != 0;
    eventfd_write(watcher->job_cancel_fd, 1);
    return NULL;
}

static bool run_watched(const Attempt *attempt, Job job, RecordingPlan plan, Recording *recording,
                        GError **error)
{
    g_auto(Fd) cancel = eventfd(0, EFD_CLOEXEC);
    g_auto(Fd) done = eventfd(0, EFD_CLOEXEC);
    if (cancel < 0 || done < 0) {
        return error_set_errno(error, "cannot watch a recording");
    }
    Watcher watcher = {.folder = attempt->work->recordings,
                       .plan = plan,
                       .task_cancel_fd = attempt->context->cancel_fd,
                       .job_cancel_fd = cancel,
                       .done_fd = done};
    job.cancel_fd = cancel;
    g_auto(JobResult) result = {0};
    g_autoptr(GError) trouble = NULL;
    GThread *thread = g_thread_new("trace watcher", watch, &watcher);
    bool ran = attempt_run(attempt, job, &result, &trouble);
    eventfd_write(done, 1);
    g_thread_join(thread);
    uftrace_sweep(watcher.folder);

    if (!ran && (watcher.task_canceled || error_kind(trouble) != ERROR_CANCELED)) {
        return error_pass_on(error, &trouble);
    }
    if (watcher.end == RECORDING_WHOLE && !job_succeeded(&result)) {
        recording->end = RECORDING_FAILED;
        return plan.may_fail || attempt_blame("the traced benchmark", &result, error);
    }
    recording->end = watcher.end != RECORDING_WHOLE ? watcher.end : check_bounds(&watcher, 0);
    recording->wall_ns = result.usage.wall_ns;
    return true;
}

void recording_clear(Recording *recording)
{
    g_clear_pointer(&recording->folder, g_free);
    g_clear_pointer(&recording->unhooked, g_hash_table_unref);
}

bool recorder_record(const Attempt *attempt, RunFolder *run, RecordingPlan plan,
                     Recording *recording, GError **error)
{
    const RunPlace *place = run_folder_place(run);
    g_autofree char *script = g_build_filename(attempt->work->tmp, "traced", NULL);
    UftraceSetup setup = {
        .tool = spawn_tool("uftrace", attempt->env),
        .binary = place->binary,
        .libraries = place->libraries,
        .folder = attempt->work->recordings,
        .min_time_ns = plan.min_time_ns,
        .unhooked = plan.unhooked,
    };
    recording_clear(recording);
    recording->unhooked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!attempt_prepare_run(attempt, run, attempt->task->trace->timeout_ns, error)) {
        return false;
    }
    setup.sandbox = attempt_sandbox(attempt);
    if (!run_folder_suit_profilers(run, setup.sandbox, error) ||
        !uftrace_prepare(&setup, script, recording->unhooked, error) ||
        !run_watched(attempt, profiling_job(attempt, run, script), plan, recording, error)) {
        return false;
    }
    const bool is_whole = recording->end == RECORDING_WHOLE;
    recording->folder = uftrace_merge(setup.folder, is_whole ? error : NULL);
    return !is_whole || recording->folder != NULL ||
           error_prefix(error, "%s must start {binary} and wait for it to end: ",
                        attempt->config->benchmark->service != NULL ? "benchmark.service.command"
                                                                    : "benchmark.trace_run");
}
