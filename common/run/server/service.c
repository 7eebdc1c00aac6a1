#include "run/server/service.h"

#include "base/text/units.h"
#include "run/pattern.h"
#include "run/process/environment.h"
#include "run/process/plain_text.h"
#include "run/process/transcript.h"
#include "run/server/processes.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

/* Some servers say that they are ready just before they listen, and some have no use for a port. */
#define LISTEN_GRACE_NS NS_PER_SECOND
/* For the server's end to show, after a command failed that may have lost its connection. */
#define DYING_GRACE_NS (250 * NS_PER_MS)

enum {
    LOOK_INTERVAL_MS = 5,
    /* The pattern sees this much of what came before each piece of output. */
    REMEMBERED_BYTES = 4096,
};

/* The server while it runs: a job on a thread and a perf-runner of its own. It may stay in the
 * foreground or daemonize. */
typedef struct {
    const Service *service;
    Job job;
    int task_log_fd;
    Fd log, kill;
    Fd release; /* once written, it ends with its command, and what that leaves is killed */
    Fd ended;   /* readable once all of its processes are gone */
    GThread *thread;
    _Atomic pid_t runner;
    atomic_bool said_ready;
    /* The thread's, until it is joined. */
    Runner *own_runner;
    GRegex *ready;
    GString *recent[STREAM_COUNT];
    PlainState plain[STREAM_COUNT];
    Transcript *transcript;
    JobResult result;
    GError *error;
} RunningServer;

static void look_for_ready(RunningServer *server, Stream stream, const char *data, size_t length)
{
    GString *recent = server->recent[stream];
    plain_text_append(recent, &server->plain[stream], data, length);
    server->said_ready =
        g_regex_match_full(server->ready, recent->str, (gssize)recent->len, 0, 0, NULL, NULL);
    g_string_erase(recent, 0, (gssize)(recent->len - MIN(recent->len, REMEMBERED_BYTES)));
}

static void read_output(void *context, Stream stream, const char *data, size_t length)
{
    RunningServer *server = context;
    transcript_add(server->transcript, stream, data, length);
    if (server->ready != NULL && !server->said_ready) {
        look_for_ready(server, stream, data, length);
    }
    if (server->service->read_output != NULL) {
        server->service->read_output(server->service->context, stream, data, length);
    }
}

static void note_runner(void *context, pid_t runner)
{
    ((RunningServer *)context)->runner = runner;
}

static void *run_server(void *context)
{
    RunningServer *server = context;
    g_autoptr(Runner) runner = server->own_runner;
    runner_run(runner, &server->job, &server->result, &server->error);
    eventfd_write(server->ended, 1);
    return NULL;
}

static void join(RunningServer *server)
{
    if (server->thread != NULL) {
        eventfd_write(server->kill, 1);
        g_thread_join(g_steal_pointer(&server->thread));
    }
}

/* Ends whatever is left of it. */
static void running_server_clear(RunningServer *server)
{
    join(server);
    fd_close(&server->log);
    fd_close(&server->kill);
    fd_close(&server->release);
    fd_close(&server->ended);
    g_clear_pointer(&server->ready, g_regex_unref);
    g_clear_error(&server->error);
    job_result_clear(&server->result);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunningServer, running_server_clear)

/* Runs the service's command beside `runner`, in the folder and on the CPUs of `job`, with its
 * counters. */
static bool running_server_start(RunningServer *server, Arena *arena, const Runner *runner,
                                 const Job *job, GError **error)
{
    const Service *service = job->service;
    *server = (RunningServer){
        .service = service,
        .task_log_fd = job->log_fd,
        .log = memfd_create("server log", MFD_CLOEXEC),
        .kill = eventfd(0, EFD_CLOEXEC),
        .release = eventfd(0, EFD_CLOEXEC),
        .ended = eventfd(0, EFD_CLOEXEC),
        .recent = {arena_string(arena), arena_string(arena)},
    };
    if (server->log < 0 || server->kill < 0 || server->release < 0 || server->ended < 0) {
        return error_set_errno(error, "cannot start the server");
    }
    g_autofree char *ready =
        service->ready != NULL ? port_fill(service->port, service->ready) : NULL;
    if (ready != NULL && (server->ready = pattern_for_digest(ready, error)) == NULL) {
        return false;
    }
    server->transcript = transcript_new(arena, job->log_fd > 0 ? server->log : 0);
    g_auto(GStrv) env = environment_overlay(service->env, service->variables);
    server->job = (Job){
        .line = arena_keep(arena, port_fill(service->port, service->command), g_free),
        .folder = job->folder,
        .env = arena_keep(arena, port_fill_each(service->port, env), (GDestroyNotify)g_strfreev),
        .cpus = job->cpus,
        .counters = job->counters,
        .cancel_fd = server->kill,
        .release_fd = server->release,
        .read_output = read_output,
        .on_start = note_runner,
        .context = server};
    server->own_runner = runner_new_beside(runner);
    server->thread = g_thread_new("server", run_server, server);
    return true;
}

/* After the generator's output, rather than mixed with it. */
static void copy_log(const RunningServer *server)
{
    g_autofree char *heading = g_strdup_printf("# the server\n$ %s\n", server->job.line);
    g_autoptr(GBytes) log =
        lseek(server->log, 0, SEEK_SET) == 0 ? fd_read_all(server->log, G_MAXINT) : NULL;
    if (log != NULL && fd_write_all(server->task_log_fd, heading, strlen(heading))) {
        fd_write_all(server->task_log_fd, g_bytes_get_data(log, NULL), g_bytes_get_size(log));
    }
}

/* Kills it unless it has ended, and adds its output to the job's log. Its `result` gets its `tail`
 * in any case, and the rest only if it ended by itself. Fails as runner_run does. */
static bool running_server_finish(RunningServer *server, GError **error)
{
    join(server);
    g_free(server->result.tail);
    server->result.tail = transcript_finish(server->transcript);
    if (server->task_log_fd > 0) {
        copy_log(server);
    }
    return server->error == NULL || error_kind(server->error) == ERROR_CANCELED ||
           error_pass_on(error, &server->error);
}

typedef enum {
    FAULT_NONE,
    FAULT_NEVER_READY,
    FAULT_ENDED_EARLY,
    FAULT_DIED,
    FAULT_DID_NOT_STOP,
} Fault;

typedef struct {
    Arena *arena;
    Runner *runner;
    const Job *job;
    const Service *service;
    GStrv env; /* the job's, with the port */
    RunningServer *server;
    Fd interrupt_fd; /* readable once the job is canceled or the server has ended */
    Fault fault;
    bool port_opened;
    bool could_be_told; /* its processes, from the others, when it got ready */
    uint64_t started_ns, ready_ns;
    JobResult stop; /* of the command that stops it, if any */
} Serving;

int service_signal(const char *name)
{
    const char *bare = g_ascii_strncasecmp(name, "SIG", 3) == 0 ? name + 3 : name;
    for (int number = 1; number <= SIGSYS; number++) {
        if (g_ascii_strcasecmp(bare, sigabbrev_np(number) ?: "") == 0) {
            return number;
        }
    }
    return 0;
}

static bool has_ended(const Serving *serving)
{
    return fd_is_readable(serving->server->ended);
}

static bool is_canceled(const Serving *serving)
{
    return serving->job->cancel_fd > 0 && fd_is_readable(serving->job->cancel_fd);
}

/* Waits a moment. False once waiting is of no more use. */
static bool may_wait(const Serving *serving, uint64_t since_ns, uint64_t limit_ns)
{
    return poll(&(struct pollfd){serving->interrupt_fd, POLLIN, 0}, 1, LOOK_INTERVAL_MS) <= 0 &&
           units_now_ns() - since_ns < limit_ns;
}

static void await_end(const Serving *serving, uint64_t since_ns, uint64_t limit_ns)
{
    while (may_wait(serving, since_ns, limit_ns)) {
    }
}

static GHashTable *find_listeners(const Serving *serving)
{
    return port_listeners(serving->service->port, runner_neighbor(serving->runner));
}

static bool port_is_open(const Serving *serving)
{
    g_autoptr(GHashTable) listeners = find_listeners(serving);
    return g_hash_table_size(listeners) > 0;
}

static bool is_ready(const Serving *serving)
{
    return serving->service->ready != NULL ? serving->server->said_ready : port_is_open(serving);
}

static ServerProcesses find_processes(const Serving *serving)
{
    g_autoptr(GHashTable) listeners = find_listeners(serving);
    return server_processes_find(serving->arena, serving->server->runner, serving->service->binary,
                                 listeners);
}

static Fault await_ready(Serving *serving)
{
    while (!is_ready(serving)) {
        if (!may_wait(serving, serving->started_ns, serving->service->timeout_ns)) {
            serving->port_opened = port_is_open(serving);
            return has_ended(serving) ? FAULT_ENDED_EARLY : FAULT_NEVER_READY;
        }
    }
    const uint64_t ready_ns = units_now_ns();
    while (strstr(serving->service->command, PORT_PLACEHOLDER) != NULL && !port_is_open(serving) &&
           may_wait(serving, ready_ns, LISTEN_GRACE_NS)) {
    }
    serving->ready_ns = units_now_ns();
    serving->could_be_told = find_processes(serving).servers->len > 0;
    return FAULT_NONE;
}

/* Runs a command beside the server, and ends it if the server ends. */
static bool run_client(Serving *serving, Job job, int cancel_fd, JobResult *result, GError **error)
{
    g_autofree char *line = port_fill(serving->service->port, job.line);
    job.line = line;
    job.env = serving->env;
    job.cancel_fd = cancel_fd;
    job.counters = NULL;
    g_autoptr(GError) cause = NULL;
    return runner_run(serving->runner, &job, result, &cause) ||
           error_kind(cause) == ERROR_CANCELED || error_pass_on(error, &cause);
}

static bool ask_to_stop(Serving *serving, const ServerProcesses *processes, GError **error)
{
    const Service *service = serving->service;
    const int signal_number = service->stop != NULL ? service_signal(service->stop) : SIGTERM;
    if (signal_number != 0) {
        server_processes_signal(processes, signal_number);
        return true;
    }
    const Job stop = {.line = service->stop,
                      .folder = serving->job->folder,
                      .timeout_ns = service->timeout_ns,
                      .log_fd = serving->job->log_fd};
    return run_client(serving, stop, serving->job->cancel_fd, &serving->stop, error);
}

static bool stop_server(Serving *serving, GError **error)
{
    const ServerProcesses processes = find_processes(serving);
    if (has_ended(serving) || (serving->could_be_told && processes.servers->len == 0)) {
        serving->fault = FAULT_DIED;
    } else if (!ask_to_stop(serving, &processes, error)) {
        return false;
    }
    const uint64_t since_ns = units_now_ns();
    while (serving->fault == FAULT_NONE && !server_processes_are_gone(&processes) &&
           may_wait(serving, since_ns, serving->service->timeout_ns)) {
    }
    if (serving->fault != FAULT_NONE || server_processes_are_gone(&processes)) {
        eventfd_write(serving->server->release, 1);
    }
    await_end(serving, since_ns, serving->service->timeout_ns);
    if (serving->fault == FAULT_NONE && !has_ended(serving)) {
        serving->fault = FAULT_DID_NOT_STOP;
    }
    return true;
}

static bool serve(Serving *serving, JobResult *result, GError **error)
{
    serving->fault = await_ready(serving);
    if (serving->fault != FAULT_NONE) {
        return true;
    }
    if (!run_client(serving, *serving->job, serving->interrupt_fd, result, error)) {
        return false;
    }
    if (result->end == JOB_TIMED_OUT) {
        return true;
    }
    if (!job_succeeded(result)) {
        await_end(serving, units_now_ns(), DYING_GRACE_NS);
    }
    return is_canceled(serving) || stop_server(serving, error);
}

static char *describe_never_ready(const Serving *serving)
{
    const Service *service = serving->service;
    g_autofree char *cause =
        service->ready == NULL
            ? g_strdup_printf("nothing listened on {port} (%u)", service->port->number)
            : g_strdup_printf("it printed nothing that matches '%s'", service->ready);
    return g_strdup_printf("could not start: its server was not ready after %s, as %s; %s",
                           units_duration(service->timeout_ns).text, cause,
                           serving->port_opened
                               ? "its port is open, so it may buffer its output or log to a file; "
                                 "leave out benchmark.service.ready to go by the port"
                               : "check benchmark.service, or raise its timeout");
}

static char *describe_not_stopping(const Serving *serving)
{
    const Service *service = serving->service;
    const bool stop_failed = serving->stop.ending != NULL && !job_succeeded(&serving->stop);
    return g_strdup_printf("could not end: its server still ran %s after `%s`%s%s; set "
                           "benchmark.service.stop to a signal or a command that ends it",
                           units_duration(service->timeout_ns).text, service->stop ?: "SIGTERM",
                           stop_failed ? ", which " : "", stop_failed ? serving->stop.ending : "");
}

/* Servers answer a signal with all sorts of statuses, so only a crash counts against them. */
static bool has_crashed(const JobResult *server)
{
    const int number = server->end == JOB_SIGNALED ? server->status : server->status - 128;
    return number == SIGSEGV || number == SIGABRT || number == SIGBUS || number == SIGILL ||
           number == SIGFPE || number == SIGTRAP;
}

/* What the server did wrong, as JobResult's `ending`; NULL if nothing. */
static char *describe_fault(const Serving *serving, const JobResult *server)
{
    switch (serving->fault) {
    case FAULT_NEVER_READY:
        return describe_never_ready(serving);
    case FAULT_ENDED_EARLY:
        return g_strdup_printf("could not start: its server %s before it was ready",
                               server->ending);
    case FAULT_DIED:
        return g_strdup_printf("lost its server, which %s", server->ending ?: "ended");
    case FAULT_DID_NOT_STOP:
        return describe_not_stopping(serving);
    case FAULT_NONE:
        break;
    }
    return has_crashed(server)
               ? g_strdup_printf("could not end: its server %s while stopping", server->ending)
               : NULL;
}

static int64_t ended_at_us(const Usage *usage)
{
    return usage->started_at_us + (int64_t)(usage->wall_ns / NS_PER_US);
}

static void combine(const Serving *serving, JobResult *server, JobResult *result)
{
    char *fault = describe_fault(serving, server);
    if (fault != NULL) {
        job_result_clear(result);
        *result = (JobResult){
            .end = JOB_SERVER_FAILED, .ending = fault, .tail = g_steal_pointer(&server->tail)};
        return;
    }
    if (!job_succeeded(result) && *server->tail != '\0') {
        g_autofree char *own = result->tail;
        result->tail = g_strchug(g_strconcat(own, "\nThe server printed:\n", server->tail, NULL));
    }
    const Usage load = result->usage;
    result->usage = server->usage;
    result->usage.started_at_us = load.started_at_us;
    result->usage.wall_ns = load.wall_ns;
    result->usage.setup_ns = serving->ready_ns - serving->started_ns;
    result->daemonized = ended_at_us(&server->usage) < ended_at_us(&load);
}

static Fd watch_both(int first, int second)
{
    Fd both = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event readable = {.events = EPOLLIN};
    if (epoll_ctl(both, EPOLL_CTL_ADD, first, &readable) != 0 ||
        (second > 0 && epoll_ctl(both, EPOLL_CTL_ADD, second, &readable) != 0)) {
        fd_close(&both);
    }
    return both;
}

bool service_run(Runner *runner, const Job *job, JobResult *result, GError **error)
{
    if (job->service == NULL) {
        return runner_run(runner, job, result, error);
    }
    g_autoptr(Arena) arena = arena_new();
    g_auto(RunningServer) server = {0};
    if (!running_server_start(&server, arena, runner, job, error)) {
        return false;
    }
    g_auto(Fd) interrupt = watch_both(server.ended, job->cancel_fd);
    if (interrupt < 0) {
        return error_set_errno(error, "cannot watch the server");
    }
    g_auto(GStrv) env = port_fill_each(job->service->port, job->env ?: environ);
    Serving serving = {arena, runner,  job,       job->service,
                       env,   &server, interrupt, .started_ns = units_now_ns()};
    bool ran = serve(&serving, result, error) && running_server_finish(&server, error) &&
               (!is_canceled(&serving) || error_set(error, ERROR_CANCELED, "canceled"));
    if (ran) {
        combine(&serving, &server.result, result);
    }
    job_result_clear(&serving.stop);
    return ran;
}
