#include "run/process/runner.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text/units.h"
#include "run/process/process_tree.h"
#include "run/process/request.h"
#include "run/process/transcript.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PIPE_BYTES = 1024 * 1024,
    READ_BYTES = 256 * 1024,
    /* After a read this small, leave the pipes alone for a moment. Otherwise each line that a
     * benchmark prints would cost it the time to wake us. */
    TRICKLE_BYTES = 16 * 1024,
    NAP_MS = 1,
};

/* The job at hand. */
typedef struct {
    const Job *job;
    Arena *arena;
    Transcript *transcript;
    Reply reply;    /* the last one */
    bool has_reply; /* or else perf-runner has died */
    bool is_canceled;
} Progress;

struct Runner {
    Progress now;
    pid_t process; /* 0 while there is none */
    const Sandbox *sandbox;
    Interceptor *interceptor;
    Fd socket;
    Fd pipes[STREAM_COUNT];
    /* Events that the host turned out to lack, and why, so as not to ask for every job. */
    const CounterEvent *lacking;
    int lacking_errno;
    char buffer[READ_BYTES];
};

void job_result_clear(JobResult *result)
{
    g_clear_pointer(&result->ending, g_free);
    g_clear_pointer(&result->tail, g_free);
}

bool job_succeeded(const JobResult *result)
{
    return result->end == JOB_EXITED && result->status == 0;
}

Runner *runner_new(void)
{
    Runner *runner = g_new0(Runner, 1);
    runner->socket = runner->pipes[STREAM_OUT] = runner->pipes[STREAM_ERR] = -1;
    return runner;
}

/* `killed`: perf-runner may have had no chance to end the command, so end what is left in its
 * session. That id cannot be reused before the wait. */
static void runner_stop(Runner *runner, bool killed)
{
    if (runner->socket >= 0) {
        shutdown(runner->socket, SHUT_RDWR);
    }
    if (runner->process > 0) {
        for (int pass = 0;
             killed && pass < 1000 && process_tree_signal(0, runner->process, SIGKILL) > 0;
             pass++) {
            g_usleep(2000);
        }
        TEMP_FAILURE_RETRY(waitpid(runner->process, NULL, 0));
        runner->process = 0;
    }
    fd_close(&runner->socket);
    fd_close(&runner->pipes[STREAM_OUT]);
    fd_close(&runner->pipes[STREAM_ERR]);
}

void runner_confine(Runner *runner, const Sandbox *sandbox, Interceptor *interceptor)
{
    runner_stop(runner, false);
    runner->sandbox = sandbox;
    runner->interceptor = interceptor;
}

Runner *runner_new_beside(const Runner *other)
{
    Runner *runner = runner_new();
    runner_confine(runner, other->sandbox, other->interceptor);
    return runner;
}

pid_t runner_neighbor(const Runner *runner)
{
    return runner->sandbox != NULL ? sandbox_joining(runner->sandbox)->process : getpid();
}

void runner_free(Runner *runner)
{
    runner_stop(runner, false);
    g_free(runner);
}

/* Keeps one end in `ours`, and returns the other above the descriptors that it will replace. */
static Fd split_ends(const int *ends, Fd *ours)
{
    *ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    return fcntl(theirs, F_DUPFD_CLOEXEC, RUNNER_SOCKET + 1);
}

static Fd open_pipe(Fd *ours)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return -1;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    return split_ends(ends, ours);
}

static Fd open_socket(Fd *ours)
{
    int ends[2];
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? split_ends(ends, ours)
                                                                         : -1;
}

static bool runner_start(Runner *runner, GError **error)
{
    g_autofree char *path = files_sibling_program("perf-runner", error);
    if (path == NULL) {
        return false;
    }
    g_auto(Fd) out = open_pipe(&runner->pipes[STREAM_OUT]);
    g_auto(Fd) err = open_pipe(&runner->pipes[STREAM_ERR]);
    g_auto(Fd) socket = open_socket(&runner->socket);
    /* In a session of its own, so that what kills our process group leaves it to clean up. */
    const Spawn spawn = {.argv = ARGV(path, RUNNER_VERSION),
                         .env = (char *const[]){NULL},
                         .in = -1,
                         .out = out,
                         .err = err,
                         .extra = socket,
                         .group = SPAWN_IN_OWN_SESSION};
    const bool is_ready =
        (out >= 0 && err >= 0 && socket >= 0) || error_set_errno(error, "cannot run %s", path);
    const pid_t process = !is_ready ? -1
                          : runner->interceptor != NULL
                              ? interceptor_spawn(runner->interceptor, &spawn, error)
                              : spawn_start(&spawn, error);
    if (process < 0) {
        runner_stop(runner, false);
        return false;
    }
    runner->process = process;
    fd_send_all(runner->socket, sandbox_joining(runner->sandbox), sizeof(Joining));
    return true;
}

/* Sends the request, to a new perf-runner if the last one is gone. */
static bool runner_submit(Runner *runner, const GByteArray *request, GError **error)
{
    if (runner->process > 0 && fd_send_all(runner->socket, request->data, request->len)) {
        return true;
    }
    runner_stop(runner, false);
    if (!runner_start(runner, error)) {
        return false;
    }
    fd_send_all(runner->socket, request->data,
                request->len); /* a failure shows as a missing reply */
    return true;
}

/* Reads once from each pipe, and returns how much that was. */
static size_t read_pipes(Runner *runner)
{
    const Job *job = runner->now.job;
    size_t total = 0;
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        const ssize_t length = read(runner->pipes[stream], runner->buffer, sizeof runner->buffer);
        if (length <= 0) {
            continue;
        }
        transcript_add(runner->now.transcript, stream, runner->buffer, (size_t)length);
        if (job->read_output != NULL) {
            job->read_output(job->context, stream, runner->buffer, (size_t)length);
        }
        total += (size_t)length;
    }
    return total;
}

static void cancel_job(Runner *runner)
{
    static const Request cancel = {.kind = REQUEST_CANCEL};
    fd_send_all(runner->socket, &cancel, sizeof cancel);
    runner->now.is_canceled = true;
}

/* Reads output until the reply comes. */
static void await_reply(Runner *runner)
{
    Progress *now = &runner->now;
    const Job *job = now->job;
    struct pollfd watched[] = {{runner->socket, POLLIN, 0},
                               {job->cancel_fd > 0 ? job->cancel_fd : -1, POLLIN, 0},
                               {job->release_fd > 0 ? job->release_fd : -1, POLLIN, 0},
                               {runner->pipes[STREAM_OUT], POLLIN, 0},
                               {runner->pipes[STREAM_ERR], POLLIN, 0}};
    for (bool napping = false; watched[0].revents == 0;) {
        if (poll(watched, napping ? 3 : 5, napping ? NAP_MS : -1) < 0) {
            continue;
        }
        if (watched[1].revents != 0) {
            cancel_job(runner);
            watched[1].fd = -1;
        }
        if (watched[2].revents != 0) {
            static const Request release = {.kind = REQUEST_RELEASE};
            fd_send_all(runner->socket, &release, sizeof release);
            watched[2].fd = -1;
        }
        napping = !napping && watched[0].revents == 0 && read_pipes(runner) < TRICKLE_BYTES;
    }
    /* The pipes' worth, and no more: a process that could not be ended might write forever. */
    for (int i = 0; i <= PIPE_BYTES / READ_BYTES && read_pipes(runner) > 0; i++) {
    }
    now->has_reply = TEMP_FAILURE_RETRY(recv(runner->socket, &now->reply, sizeof now->reply,
                                             MSG_WAITALL)) == sizeof now->reply;
}

static char *describe_signal(int number)
{
    const char *name = sigabbrev_np(number);
    if (name == NULL) {
        return g_strdup_printf("signal %d", number);
    }
    return g_strdup_printf("SIG%s (%s)", name,
                           number == SIGKILL ? "perhaps for lack of memory" : sigdescr_np(number));
}

static void describe_end(const Job *job, const Reply *reply, JobResult *result)
{
    if (reply->kind == REPLY_TIMED_OUT) {
        result->end = JOB_TIMED_OUT;
        result->ending =
            g_strdup_printf("timed out after %s", units_duration(job->timeout_ns).text);
        return;
    }
    const bool signaled = WIFSIGNALED(reply->code);
    result->end = signaled ? JOB_SIGNALED : JOB_EXITED;
    result->status = signaled ? WTERMSIG(reply->code) : WEXITSTATUS(reply->code);
    if (signaled) {
        g_autofree char *signal = describe_signal(result->status);
        result->ending = g_strdup_printf("was killed by %s", signal);
    } else if (result->status > 128 && result->status <= 128 + SIGSYS) {
        g_autofree char *signal = describe_signal(result->status - 128);
        result->ending = g_strdup_printf("exited with status %d, a shell's way to report %s",
                                         result->status, signal);
    } else {
        result->ending = g_strdup_printf("exited with status %d", result->status);
    }
}

static bool check_reply(const Job *job, const Reply *reply, GError **error)
{
    switch (reply->kind) {
    case REPLY_NO_FOLDER:
        return error_set(error, ERROR_FAILED, "cannot run a command in %s: %s", job->folder ?: ".",
                         g_strerror(reply->code));
    case REPLY_NO_CPUS:
        return error_set(error, ERROR_INPUT, "cannot pin a command to CPUs %s: none is available",
                         job->cpus);
    case REPLY_NO_PROCESS:
        return error_set(error, ERROR_FAILED, "cannot start a process: %s",
                         g_strerror(reply->code));
    default:
        return true;
    }
}

static void note_lacking_counters(Runner *runner, const Job *job, Usage *usage)
{
    if (job->counters == runner->lacking) {
        usage->counter_errno = runner->lacking_errno;
    } else if (usage->counter_errno != 0 && memchr(usage->counted, true, COUNTER_COUNT) == NULL) {
        runner->lacking = job->counters;
        runner->lacking_errno = usage->counter_errno;
    }
}

static bool is_stopped(const Runner *runner)
{
    return runner->now.has_reply && runner->now.reply.kind == REPLY_STOPPED;
}

bool runner_begin(Runner *runner, const Job *job, GError **error)
{
    if (job->cancel_fd > 0 && poll(&(struct pollfd){job->cancel_fd, POLLIN, 0}, 1, 0) > 0) {
        return error_set(error, ERROR_CANCELED, "canceled");
    }
    const bool counting = job->counters != NULL && job->counters != runner->lacking;
    g_autoptr(GByteArray) request = runner_request_new(job, runner->sandbox, counting, error);
    if (request == NULL || !runner_submit(runner, request, error)) {
        return false;
    }
    Arena *arena = arena_new();
    runner->now = (Progress){job, arena, .transcript = transcript_new(arena, job->log_fd)};
    if (job->on_start != NULL) {
        job->on_start(job->context, runner->process);
    }
    await_reply(runner);
    return true;
}

bool runner_give_turn(Runner *runner, uint64_t turn_ns)
{
    if (is_stopped(runner) && !runner->now.is_canceled) {
        const Request turn = {.kind = REQUEST_TURN, .timeout_ns = MAX(turn_ns, 1)};
        fd_send_all(runner->socket, &turn, sizeof turn);
        await_reply(runner);
    }
    return is_stopped(runner) && !runner->now.is_canceled;
}

uint64_t runner_job_ns(const Runner *runner)
{
    return runner->now.reply.usage.wall_ns;
}

bool runner_job_failed(const Runner *runner)
{
    const Progress *now = &runner->now;
    return now->has_reply && (now->reply.kind == REPLY_TIMED_OUT ||
                              (now->reply.kind == REPLY_ENDED && now->reply.code != 0));
}

bool runner_end(Runner *runner, JobResult *result, GError **error)
{
    while (is_stopped(runner)) {
        cancel_job(runner);
        await_reply(runner);
    }
    Progress *now = &runner->now;
    g_autofree char *tail = transcript_finish(now->transcript);
    arena_free(now->arena);
    const bool killed = !now->has_reply || (now->reply.kind == REPLY_CANCELED && !now->is_canceled);
    if (killed) {
        runner_stop(runner, true);
    }
    if (now->is_canceled) {
        return error_set(error, ERROR_CANCELED, "canceled");
    }
    if (killed) {
        return error_set(error, ERROR_FAILED, "perf-runner ended while it ran a command%s%s",
                         *tail != '\0' ? ":\n" : "", tail);
    }
    if (!check_reply(now->job, &now->reply, error)) {
        return false;
    }
    if (now->job->counters != NULL) {
        note_lacking_counters(runner, now->job, &now->reply.usage);
    }
    *result = (JobResult){.tail = g_steal_pointer(&tail), .usage = now->reply.usage};
    describe_end(now->job, &now->reply, result);
    return true;
}

bool runner_run(Runner *runner, const Job *job, JobResult *result, GError **error)
{
    return runner_begin(runner, job, error) && runner_end(runner, result, error);
}
