#include "agent/worker.h"

#include "agent/blob_cache.h"
#include "agent/courier.h"
#include "agent/spool.h"
#include "base/log.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "run/host_lock.h"
#include "tasks/task.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MAX_RESULT_BYTES = WIRE_MAX_MESSAGE - 1024, /* leaves room for the envelope */
    QUIT_SIGNAL_LAG_MS = 2000,
};

struct Worker {
    const AgentSetup *setup;
    Courier *courier;
    Fd cancel_fd;
    Fd news_fd;
    GMutex mutex; /* guards `progress` */
    char *progress;
    GThread *thread;
    atomic_bool finished;
    bool ran_out_of_space;
    Pb__Task *task;         /* the thread's; NULL when it only delivers */
    Pb__TaskResult *result; /* the thread's, until it has finished */
};

static void report_progress(const char *text, void *data)
{
    Worker *worker = data;
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autofree char *masked = secrets_mask(secrets, text);
    char *line = text_one_line(masked);
    g_mutex_lock(&worker->mutex);
    g_free(worker->progress);
    worker->progress = line;
    g_mutex_unlock(&worker->mutex);
    eventfd_write(worker->news_fd, 1);
}

/* A copy of `result` that tells of `cause` instead, and names no blob. Finished runs are kept. */
static Pb__TaskResult *spoiled(const Pb__TaskResult *result, const GError *cause)
{
    Pb__Failure failure = PB__FAILURE__INIT;
    failure.kind = PB__FAILURE__KIND__AGENT;
    failure.detail = (ProtobufCBinaryData){strlen(cause->message), (uint8_t *)cause->message};
    failure.has_may_pass = failure.may_pass = error_may_pass(cause);
    Pb__TaskResult changed = *result;
    changed.canceled = error_kind(cause) == ERROR_CANCELED;
    changed.failure = changed.canceled ? NULL : &failure;
    changed.log = NULL;
    if (changed.kind_case != PB__TASK_RESULT__KIND_MEASURE ||
        pb__task_result__get_packed_size(&changed) > MAX_RESULT_BYTES) {
        changed.kind_case = PB__TASK_RESULT__KIND__NOT_SET;
    }
    return message_copy(&changed.base);
}

/* A result is worth more than its log, so trouble here only loses the log. */
static char *store_log(const Worker *worker, int fd, const char *path)
{
    if (lseek(fd, 0, SEEK_END) <= 0) {
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    char *blob = secrets_mask_file(path, &error)
                     ? blob_store_put_file(worker->setup->blobs, path, &error)
                     : NULL;
    if (blob == NULL) {
        log_warning("the task's log is lost: %s", error->message);
    }
    return blob;
}

static bool run_with_log(Worker *worker, Arena *arena, Pb__TaskResult *result, GError **error)
{
    g_autofree char *log_path = g_build_filename(worker->setup->folder, "task.log", NULL);
    unlink(log_path); /* what a killed agent left running may still write to it */
    g_auto(Fd) log = open(log_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0) {
        return error_set_errno(error, "cannot write %s", log_path);
    }
    const TaskContext context = {
        .task = worker->task,
        .blobs = worker->setup->blobs,
        .state_folder = worker->setup->folder,
        .arena = arena,
        .log_fd = log,
        .cancel_fd = worker->cancel_fd,
        .progress = report_progress,
        .progress_data = worker,
        .cpus = worker->setup->cpus,
    };
    task_run(&context, result);
    result->log = arena_keep(arena, store_log(worker, log, log_path), g_free);
    return pb__task_result__get_packed_size(result) <= MAX_RESULT_BYTES ||
           error_set(error, ERROR_FAILED, "the task's result is too large to send");
}

static HostLock *take_host(Worker *worker, GError **error)
{
    const HostLockMode mode = task_owns_host(worker->task) ? HOST_LOCK_EXCLUSIVE : HOST_LOCK_SHARED;
    HostLock *lock = host_lock_try(mode, NULL);
    if (lock == NULL) {
        report_progress("waiting for the host", worker);
        lock = host_lock_take(mode, worker->cancel_fd, error);
    }
    return lock;
}

static bool fetch_and_run(Worker *worker, Arena *arena, Pb__TaskResult *result, GError **error)
{
    g_autoptr(GPtrArray) inputs = task_inputs(worker->task);
    blob_cache_trim(worker->setup->blob_folder, inputs, worker->ran_out_of_space);
    if (!courier_fetch(worker->courier, inputs, worker->cancel_fd, error)) {
        return error_prefix(error, "cannot fetch the task's inputs: ");
    }
    g_autoptr(HostLock) lock = take_host(worker, error);
    if (lock == NULL) {
        return false;
    }
    report_progress("starting", worker);
    return run_with_log(worker, arena, result, error);
}

static Pb__TaskResult *perform(Worker *worker)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    Pb__TaskResult result = PB__TASK_RESULT__INIT;
    result.id = worker->task->id;
    result.attempt = worker->task->attempt;
    const bool ran = fetch_and_run(worker, arena, &result, &error);
    worker->ran_out_of_space = !ran && error_kind(error) == ERROR_NO_SPACE;
    return ran ? message_copy(&result.base) : spoiled(&result, error);
}

/* A canceled task's log must not delay the news, and no result is lost for want of its log. */
static void deliver_log(Worker *worker)
{
    Pb__TaskResult *result = worker->result;
    g_autoptr(GPtrArray) log = g_ptr_array_new();
    g_ptr_array_add(log, result->log);
    if (result->canceled ? !courier_deliver_in_haste(worker->courier, result->log)
                         : !courier_deliver(worker->courier, log, worker->cancel_fd, NULL)) {
        g_clear_pointer(&result->log, free);
    }
}

static bool deliver_blobs(Worker *worker, GError **error)
{
    if (worker->result->log != NULL) {
        deliver_log(worker);
    }
    g_autoptr(GPtrArray) outputs = task_outputs(worker->result);
    g_ptr_array_remove(outputs, worker->result->log);
    return courier_deliver(worker->courier, outputs, worker->cancel_fd, error) ||
           error_prefix(error, "cannot deliver the task's outputs: ");
}

/* Whatever goes wrong while the agent is quitting may be due to that, so it is never spooled. */
static void spool(const Worker *worker)
{
    const bool succeeded = !worker->result->canceled && worker->result->failure == NULL;
    if (succeeded || !fd_is_readable(worker->setup->quit_fd)) {
        spool_save(worker->setup->folder, worker->result);
    }
}

/* A batch system takes a lent host back by signaling all of a job's processes, in no set order. So
 * a command may have failed of a signal that has yet to reach the agent. */
static void await_quit_after_failure(const Worker *worker)
{
    if (worker->setup->idle_ns != 0 && worker->result->failure != NULL) {
        struct pollfd quit = {.fd = worker->setup->quit_fd, .events = POLLIN};
        TEMP_FAILURE_RETRY(poll(&quit, 1, QUIT_SIGNAL_LAG_MS));
    }
}

static void *work(void *data)
{
    Worker *worker = data;
    Fd blobs_held = blob_cache_hold(worker->setup->blob_folder);
    if (worker->task != NULL) {
        worker->result = perform(worker);
        g_clear_pointer(&worker->task, message_free);
        await_quit_after_failure(worker);
        spool(worker);
    }
    report_progress("sending the result", worker);
    g_autoptr(GError) error = NULL;
    if (!fd_is_readable(worker->setup->quit_fd) && !deliver_blobs(worker, &error)) {
        Pb__TaskResult *undelivered = worker->result;
        worker->result = spoiled(undelivered, error);
        message_free(undelivered);
        spool(worker);
    }
    fd_close(&blobs_held);
    worker->finished = true;
    eventfd_write(worker->news_fd, 1);
    return NULL;
}

Worker *worker_new(const AgentSetup *setup, WireLink *link, GError **error)
{
    Worker *worker = arena_value(setup->arena, Worker,
                                 {.setup = setup,
                                  .cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                  .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)});
    if (worker->cancel_fd < 0 || worker->news_fd < 0) {
        error_set_errno(error, "cannot start the worker");
        return NULL;
    }
    worker->courier = courier_new(setup, link, report_progress, worker);
    g_mutex_init(&worker->mutex);
    return worker;
}

void worker_end(Worker *worker)
{
    if (worker->thread != NULL) {
        worker_stop(worker);
        g_thread_join(worker->thread);
    }
    message_free(worker->result);
    fd_close(&worker->cancel_fd);
    fd_close(&worker->news_fd);
    g_mutex_clear(&worker->mutex);
    g_free(worker->progress);
}

static void launch(Worker *worker, const char *progress)
{
    eventfd_t stops = 0;
    eventfd_read(worker->cancel_fd, &stops);
    report_progress(progress, worker);
    worker->finished = false;
    worker->thread = g_thread_new("task", work, worker);
}

void worker_start(Worker *worker, const Pb__Task *task)
{
    worker->task = message_copy(&task->base);
    launch(worker, "fetching inputs");
}

void worker_resume(Worker *worker, Pb__TaskResult *spooled)
{
    worker->result = spooled;
    launch(worker, "sending the result");
}

void worker_stop(Worker *worker)
{
    eventfd_write(worker->cancel_fd, 1);
}

void worker_redial(Worker *worker)
{
    courier_redial(worker->courier);
}

int worker_news_fd(const Worker *worker)
{
    return worker->news_fd;
}

char *worker_progress(Worker *worker)
{
    g_mutex_lock(&worker->mutex);
    char *progress = g_strdup(worker->progress);
    g_mutex_unlock(&worker->mutex);
    return progress;
}

Pb__TaskResult *worker_collect(Worker *worker)
{
    eventfd_t news = 0;
    eventfd_read(worker->news_fd, &news);
    if (worker->thread == NULL || !worker->finished) {
        return NULL;
    }
    g_thread_join(g_steal_pointer(&worker->thread));
    return g_steal_pointer(&worker->result);
}
