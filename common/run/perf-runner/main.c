/* perf-runner: runs commands for runner.c, one at a time. It is a program of its own, with only
 * libc, because a child's peak memory starts from its parent's size.
 *
 * It is two processes, both subreapers, so that either can end a command's tree when the other is
 * killed: a guard, which only waits, and its child, which serves. It also holds sandboxes open
 * (confine.h). */
#include "confine.h"
#include "memory.h"
#include "reaper.h"
#include "run/process/runner_protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* One command, from its start until its whole tree is gone. */
typedef struct {
    const Request *request;
    const char *folder;
    const char *program;
    char **argv;
    char **env;
} Command;

/* Counts events in the next command's whole tree, from its exec on. */
typedef struct {
    int fds[COUNTER_COUNT];
    int open_errno;
} Events;

/* The event sits on this process, where it stays off. A child's copy turns on at exec, and adds
 * its count to ours at exit. */
static int event_open(const CounterEvent *event, bool user_only)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = event->type,
        .config = event->config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = user_only,
        .exclude_hv = user_only,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Call before starting the command. Events that the host lacks are left out. */
static Events events_open(const CounterEvent *wanted)
{
    Events events = {0};
    bool user_only = false;
    for (int i = 0; i < COUNTER_COUNT; i++) {
        events.fds[i] = event_open(&wanted[i], user_only);
        if (events.fds[i] < 0 && !user_only && (errno == EACCES || errno == EPERM)) {
            user_only = true;
            events.fds[i] = event_open(&wanted[i], user_only);
        }
        if (events.fds[i] < 0) {
            events.open_errno = errno;
        }
    }
    return events;
}

/* Call once the tree is reaped. Fills in the counters of `usage`. */
static void events_close(const Events *events, Usage *usage)
{
    usage->counter_errno = events->open_errno;
    for (int i = 0; i < COUNTER_COUNT; i++) {
        struct {
            uint64_t value, enabled_ns, running_ns;
        } count;
        if (events->fds[i] < 0) {
            continue;
        }
        if (read(events->fds[i], &count, sizeof count) == sizeof count && count.running_ns > 0) {
            const double scale = (double)count.enabled_ns / (double)count.running_ns;
            usage->counted[i] = true;
            usage->counters[i] = (uint64_t)((double)count.value * scale);
        }
        close(events->fds[i]);
    }
    /* Some hypervisors offer counters that never count. */
    for (int i = COUNTER_CYCLES; i <= COUNTER_INSTRUCTIONS; i++) {
        if (usage->counted[i] && usage->counters[i] == 0) {
            for (int other = 0; other < COUNTER_COUNT; other++) {
                usage->counted[other] = usage->counted[other] && usage->counters[other] > 0;
            }
            usage->counter_errno = ENOENT;
        }
    }
}

/* The child shares this memory until its exec. */
typedef struct {
    const Command *command;
    int pin_errno;
    int exec_errno;
} Launch;

static int become_command(void *data)
{
    Launch *launch = data;
    const Request *request = launch->command->request;
    if (request->pinned && sched_setaffinity(0, sizeof request->cpus, &request->cpus) != 0) {
        launch->pin_errno = errno;
        return 126;
    }
    if (request->join_streams) {
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
    setpgid(0, 0); /* a script's `kill 0` must not reach us */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(launch->command->program, launch->command->argv, launch->command->env);
    launch->exec_errno = errno;
    return errno == ENOENT ? 127 : 126;
}

/* As vfork, whose cost is the least and does not grow with the parent. */
static pid_t launch_start(Launch *launch)
{
    /* Room for execvpe to copy the longest argument list, for a script without "#!". */
    static _Alignas(16) char stack[4 << 20];
    return clone(become_command, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
}

/* Takes the request that came while a command ran. Any but a release cancels that. */
static bool receive_release(void)
{
    Request request;
    return recv(RUNNER_SOCKET, &request, sizeof request, MSG_WAITALL) == sizeof request &&
           request.kind == REQUEST_RELEASE;
}

/* Returns whether a release came meanwhile. */
static bool await_end(pid_t child, uint64_t deadline, int child_fd, int stop_fd, Reply *reply)
{
    struct pollfd watched[] = {
        {child_fd, POLLIN, 0}, {RUNNER_SOCKET, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    bool released = false;
    reply->kind = REPLY_TIMED_OUT;
    for (uint64_t now = 0; (now = monotonic_ns()) < deadline;) {
        const struct timespec left = {(time_t)((deadline - now) / 1000000000),
                                      (long)((deadline - now) % 1000000000)};
        ppoll(watched, 3, deadline == UINT64_MAX ? NULL : &left, NULL);
        struct signalfd_siginfo info;
        if (read(child_fd, &info, sizeof info) > 0 &&
            reaper_collect(child, &reply->code, &reply->usage)) {
            reply->kind = REPLY_ENDED;
            break;
        }
        if (watched[2].revents != 0 || (watched[1].revents != 0 && !receive_release())) {
            reply->kind = REPLY_CANCELED;
            break;
        }
        released = released || watched[1].revents != 0;
    }
    return released;
}

/* Waits for what the command left behind. The reply's code becomes that of the last to end. */
static void linger(int child_fd, int stop_fd, Reply *reply)
{
    struct pollfd watched[] = {
        {child_fd, POLLIN, 0}, {RUNNER_SOCKET, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    while (true) {
        struct signalfd_siginfo info;
        while (read(child_fd, &info, sizeof info) > 0) {
        }
        reaper_collect(0, &reply->code, &reply->usage);
        if (!reaper_has_children()) {
            return;
        }
        if (watched[1].revents != 0 || watched[2].revents != 0) {
            reply->kind =
                watched[2].revents == 0 && receive_release() ? REPLY_ENDED : REPLY_CANCELED;
            return;
        }
        poll(watched, 3, -1);
    }
}

static Reply run_and_time(const Command *command, int child_fd, int stop_fd)
{
    struct timeval today;
    gettimeofday(&today, NULL);
    Reply reply = {.usage.started_at_us = today.tv_sec * 1000000 + today.tv_usec};
    Launch launch = {.command = command};
    const uint64_t timeout = command->request->timeout_ns;
    MemorySampler *sampler = command->request->sums_memory ? memory_sampler_start() : NULL;

    const uint64_t start = monotonic_ns();
    const pid_t child = launch_start(&launch);
    if (child < 0) {
        reply = (Reply){.kind = REPLY_NO_PROCESS, .code = errno};
        memory_sampler_stop(sampler, &reply.usage);
        return reply;
    }
    const bool endless = timeout == 0 || timeout > UINT64_MAX - start;
    const bool released =
        await_end(child, endless ? UINT64_MAX : start + timeout, child_fd, stop_fd, &reply);
    reply.usage.wall_ns = monotonic_ns() - start;
    if (command->request->lingers && !released && reply.kind == REPLY_ENDED && reply.code == 0) {
        linger(child_fd, stop_fd, &reply);
    }

    memory_sampler_stop(sampler, &reply.usage);
    reaper_end_all(reply.kind != REPLY_ENDED, &reply.usage);
    if (launch.exec_errno != 0) {
        dprintf(STDERR_FILENO, "%s: %s\n", command->argv[0], strerror(launch.exec_errno));
    }
    return launch.pin_errno == 0 ? reply : (Reply){.kind = REPLY_NO_CPUS, .code = launch.pin_errno};
}

/* Anything on RUNNER_SOCKET, its closing too, cancels the command, and is left there unread.
 * So does `stop_fd`. `child_fd` is a signalfd for SIGCHLD. */
static Reply command_run(const Command *command, int child_fd, int stop_fd)
{
    if (chdir(command->folder) != 0) {
        return (Reply){.kind = REPLY_NO_FOLDER, .code = errno};
    }
    /* The last command may have left the shared pipes non-blocking. */
    fcntl(STDOUT_FILENO, F_SETFL, 0);
    fcntl(STDERR_FILENO, F_SETFL, 0);
    if (!command->request->counting) {
        return run_and_time(command, child_fd, stop_fd);
    }
    const Events events = events_open(command->request->events);
    Reply reply = run_and_time(command, child_fd, stop_fd);
    events_close(&events, &reply.usage);
    return reply;
}

static bool receive(void *data, size_t size)
{
    for (char *next = data; size > 0;) {
        const ssize_t length = TEMP_FAILURE_RETRY(recv(RUNNER_SOCKET, next, size, MSG_WAITALL));
        if (length <= 0) {
            return false;
        }
        next += length;
        size -= (size_t)length;
    }
    return true;
}

/* Points `list` at the next `count` strings, and returns what follows them. */
static char *take_strings(char *text, char **list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        list[i] = text;
        text += strlen(text) + 1;
    }
    return text;
}

static bool serve_run(const Request *request, int child_fd, int stop_fd)
{
    char *text = malloc(request->text_size);
    char **lists = calloc(request->argument_count + request->variable_count + 2, sizeof *lists);
    bool served = text != NULL && lists != NULL && receive(text, request->text_size);
    if (served) {
        char *paths[2];
        char **env = lists + request->argument_count + 1;
        char *rest = take_strings(take_strings(text, paths, 2), lists, request->argument_count);
        take_strings(rest, env, request->variable_count);
        const Reply reply =
            command_run(&(Command){request, paths[0], paths[1], lists, env}, child_fd, stop_fd);
        served = send(RUNNER_SOCKET, &reply, sizeof reply, MSG_NOSIGNAL) == sizeof reply;
    }
    free(lists);
    free(text);
    return served;
}

/* Blocks the signals, which end with 0, and returns a descriptor that they make readable. */
static int watch_signals(const int *numbers)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (; *numbers != 0; numbers++) {
        sigaddset(&signals, *numbers);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* `guard` is 0 from within a sandbox, which sees no process outside. */
static int serve(pid_t guard, int child_fd)
{
    const int stop_fd = watch_signals((const int[]){SIGTERM, SIGINT, SIGHUP, SIGPIPE, 0});
    if (stop_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != guard) {
        return EXIT_FAILURE;
    }
    struct pollfd watched[] = {{RUNNER_SOCKET, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    Request request;
    while (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && watched[1].revents == 0 &&
           receive(&request, sizeof request)) {
        if (request.kind == REQUEST_RUN && !serve_run(&request, child_fd, stop_fd)) {
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], HOLDER_VERSION) == 0) {
        return confine_hold(RUNNER_SOCKET);
    }
    Joining joining;
    if (argc != 2 || strcmp(argv[1], RUNNER_VERSION) != 0 || getsid(0) != getpid() ||
        fcntl(RUNNER_SOCKET, F_SETFD, FD_CLOEXEC) != 0 || !receive(&joining, sizeof joining)) {
        fputs("perf-runner serves the perfctl and perf-agent of its own version\n", stderr);
        return 2;
    }
    const pid_t guard = joining.process == 0 ? getpid() : 0;
    const int child_fd = watch_signals((const int[]){SIGCHLD, 0});
    const pid_t server =
        child_fd >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? confine_fork(&joining) : -1;
    if (server < 0) {
        perror("perf-runner");
        return EXIT_FAILURE;
    }
    if (server == 0) {
        return serve(guard, child_fd);
    }
    TEMP_FAILURE_RETRY(waitpid(server, NULL, 0));
    reaper_end_all(true, &(Usage){0});
    return EXIT_SUCCESS;
}
