#include "run/server/running_server.h"

#include "run/pattern.h"
#include "run/process/plain_text.h"
#include "run/process/transcript.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* The pattern sees this much of what came before each piece of output. */
    REMEMBERED_BYTES = 4096,
};

struct RunningServer {
    const Service *service;
    Job job;
    char *line;
    GStrv env;
    int task_log_fd;
    Fd log, kill, release, ended;
    GThread *thread;
    _Atomic pid_t runner;
    atomic_bool said_ready;
    /* The thread's, until it is joined. */
    GRegex *ready;
    GString *recent[STREAM_COUNT];
    PlainState plain[STREAM_COUNT];
    Transcript *transcript;
    JobResult result;
    GError *error;
};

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
    transcript_add(server->transcript, data, length);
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

static void *serve(void *context)
{
    RunningServer *server = context;
    g_autoptr(Runner) runner = runner_new();
    runner_run(runner, &server->job, &server->result, &server->error);
    eventfd_write(server->ended, 1);
    return NULL;
}

static RunningServer *running_server_new(const Service *service, const Job *job)
{
    RunningServer *server = g_new(RunningServer, 1);
    *server = (RunningServer){
        .service = service,
        .line = port_fill(service->port, service->command),
        .env = port_fill_each(service->port, service->env),
        .task_log_fd = job->log_fd,
        .log = memfd_create("server log", MFD_CLOEXEC),
        .kill = eventfd(0, EFD_CLOEXEC),
        .release = eventfd(0, EFD_CLOEXEC),
        .ended = eventfd(0, EFD_CLOEXEC),
        .recent = {g_string_new(NULL), g_string_new(NULL)},
    };
    server->transcript = transcript_new(job->log_fd > 0 ? server->log : 0);
    server->job = (Job){.line = server->line,
                        .folder = job->folder,
                        .env = server->env,
                        .cpus = job->cpus,
                        .counters = job->counters,
                        .cancel_fd = server->kill,
                        .release_fd = server->release,
                        .read_output = read_output,
                        .on_start = note_runner,
                        .context = server};
    return server;
}

RunningServer *running_server_start(const Service *service, const Job *job, GError **error)
{
    g_autoptr(RunningServer) server = running_server_new(service, job);
    if (server->log < 0 || server->kill < 0 || server->release < 0 || server->ended < 0) {
        error_set_errno(error, "cannot start the server");
        return NULL;
    }
    if (service->ready != NULL) {
        g_autofree char *ready = port_fill(service->port, service->ready);
        if ((server->ready = pattern_for_digest(ready, error)) == NULL) {
            return NULL;
        }
    }
    server->thread = g_thread_new("server", serve, server);
    return g_steal_pointer(&server);
}

static void join(RunningServer *server)
{
    if (server->thread != NULL) {
        eventfd_write(server->kill, 1);
        g_thread_join(g_steal_pointer(&server->thread));
    }
}

void running_server_free(RunningServer *server)
{
    join(server);
    fd_close(&server->log);
    fd_close(&server->kill);
    fd_close(&server->release);
    fd_close(&server->ended);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        g_string_free(server->recent[stream], true);
    }
    g_clear_pointer(&server->ready, g_regex_unref);
    g_clear_error(&server->error);
    transcript_free(server->transcript);
    job_result_clear(&server->result);
    g_strfreev(server->env);
    g_free(server->line);
    g_free(server);
}

int running_server_ended_fd(const RunningServer *server)
{
    return server->ended;
}

bool running_server_said_ready(const RunningServer *server)
{
    return server->said_ready;
}

ServerProcesses running_server_processes(const RunningServer *server)
{
    return server_processes_find(server->runner, server->service->binary, server->service->port);
}

void running_server_release(RunningServer *server)
{
    eventfd_write(server->release, 1);
}

/* After the generator's output, rather than mixed with it. */
static void copy_log(const RunningServer *server)
{
    g_autofree char *heading = g_strdup_printf("# the server\n$ %s\n", server->line);
    g_autoptr(GBytes) log =
        lseek(server->log, 0, SEEK_SET) == 0 ? fd_read_all(server->log, G_MAXINT) : NULL;
    if (log != NULL && fd_write_all(server->task_log_fd, heading, strlen(heading))) {
        fd_write_all(server->task_log_fd, g_bytes_get_data(log, NULL), g_bytes_get_size(log));
    }
}

bool running_server_finish(RunningServer *server, JobResult *result, GError **error)
{
    join(server);
    *result = server->result;
    server->result = (JobResult){0};
    g_free(result->tail);
    result->tail = transcript_finish(server->transcript);
    if (server->task_log_fd > 0) {
        copy_log(server);
    }
    return server->error == NULL || error_kind(server->error) == ERROR_CANCELED ||
           error_pass_on(error, &server->error);
}
