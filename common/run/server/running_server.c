#include "run/server/running_server.h"

#include "run/pattern.h"
#include "run/process/plain_text.h"
#include "run/process/process_tree.h"
#include "run/process/procfs.h"
#include "run/process/transcript.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* The pattern sees this much of what came before each piece of output. */
    REMEMBERED_BYTES = 4096,
};

typedef struct {
    const GArray *family; /* of Kin: every process on the host */
    const char *binary;
    GHashTable *listeners;
    ServerProcesses found;
} Search;

static bool holds_listener(const Search *search, pid_t process)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", process);
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (target != NULL && g_hash_table_contains(search->listeners, target)) {
            return true;
        }
    }
    return false;
}

static bool is_server(const Search *search, pid_t process)
{
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", process);
    return files_are_same(program, search->binary) || holds_listener(search, process);
}

/* Returns whether there is a server below `parent`. `wanted` is false below one. */
static bool search_below(Search *search, pid_t parent, bool wanted)
{
    bool has_server = false;
    for (guint i = 0; i < search->family->len; i++) {
        const Kin *kin = &g_array_index(search->family, Kin, i);
        if (kin->parent != parent) {
            continue;
        }
        const bool serves = wanted && is_server(search, kin->process);
        const bool wraps = search_below(search, kin->process, wanted && !serves);
        g_array_append_val(search->found.all, kin->process);
        if (serves || wraps) {
            g_array_append_val(serves ? search->found.servers : search->found.wrappers,
                               kin->process);
            has_server = true;
        }
    }
    return has_server;
}

ServerProcesses server_processes_find(pid_t runner, const char *binary, const Port *port)
{
    g_autoptr(GArray) family = procfs_family();
    g_autoptr(GHashTable) listeners = port_listeners(port);
    Search search = {family, binary, listeners,
                     .found = {.servers = g_array_new(false, false, sizeof(pid_t)),
                               .wrappers = g_array_new(false, false, sizeof(pid_t)),
                               .all = g_array_new(false, false, sizeof(pid_t))}};
    /* perf-runner is a guard and its child, which is the parent of the command. */
    for (guint i = 0; i < family->len; i++) {
        if (g_array_index(family, Kin, i).parent == runner) {
            search_below(&search, g_array_index(family, Kin, i).process, true);
        }
    }
    return search.found;
}

void server_processes_clear(ServerProcesses *processes)
{
    g_clear_pointer(&processes->servers, g_array_unref);
    g_clear_pointer(&processes->wrappers, g_array_unref);
    g_clear_pointer(&processes->all, g_array_unref);
}

static const GArray *targets(const ServerProcesses *processes)
{
    return processes->servers->len > 0 ? processes->servers : processes->all;
}

void server_processes_signal(const ServerProcesses *processes, int signal_number)
{
    for (guint i = 0; i < targets(processes)->len; i++) {
        kill(g_array_index(targets(processes), pid_t, i), signal_number);
    }
}

static bool are_gone(const GArray *processes)
{
    for (guint i = 0; i < processes->len; i++) {
        if (process_tree_parent(g_array_index(processes, pid_t, i)) > 0) {
            return false;
        }
    }
    return true;
}

bool server_processes_are_gone(const ServerProcesses *processes)
{
    return are_gone(targets(processes)) && are_gone(processes->wrappers);
}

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
