#include "command.h"

#include "events.h"
#include "memory.h"
#include "reaper.h"
#include "threads.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    LOOK_INTERVAL_NS = 2000000,
    PAUSE_PER_LOOK = 20, /* times as long as the look took, at least */
    WAKING_INTERVAL_NS = 500000,
    STOPPING_INTERVAL_NS = 50000,
};

/* The child shares this memory until its exec. */
typedef struct {
    const Command *command;
    int pin_errno;
    int exec_errno;
} Launch;

/* The kernel puts libraries and large allocations below the stack's limit, but never within 128 MB.
 * A host may refuse either change, and then addresses stay as they would be. */
static void fix_addresses(uint64_t stack_room)
{
    static const rlim_t LEAST_GAP = 128 << 20;
    struct rlimit stack;
    if (personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) >= 0 && stack_room > 0 &&
        getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur != RLIM_INFINITY) {
        stack.rlim_cur = MAX(stack.rlim_cur, LEAST_GAP) + stack_room;
        setrlimit(RLIMIT_STACK, &stack);
    }
}

static int become_command(void *data)
{
    Launch *launch = data;
    const Request *request = launch->command->request;
    if (request->pinned && sched_setaffinity(0, sizeof request->cpus, &request->cpus) != 0) {
        launch->pin_errno = errno;
        return 126;
    }
    if (request->manner.fixes_addresses) {
        fix_addresses(request->manner.stack_room);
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

typedef struct {
    const Setting *setting;
    Threads threads; /* its group is the command's own process */
    Reply reply;
    uint64_t origin_ns; /* when the command would have started, had it never been stopped */
    uint64_t timeout_ns;
    uint64_t stops; /* of any thread */
    bool is_released;
} Run;

/* The time that the command has had. */
static uint64_t own_ns(const Run *run)
{
    return monotonic_ns() - run->origin_ns;
}

/* False if the socket has closed, or has a request of another kind. */
static bool receive_request(RequestKind kind, Request *request)
{
    return recv(RUNNER_SOCKET, request, sizeof *request, MSG_WAITALL) == sizeof *request &&
           request->kind == kind;
}

static bool end_as(Run *run, ReplyKind kind)
{
    run->reply.kind = kind;
    return false;
}

/* Waits until the command has had `until_ns`, or something happens. False once it is over. */
static bool await_event(Run *run, uint64_t until_ns)
{
    const Setting *setting = run->setting;
    struct pollfd watched[] = {
        {setting->child_fd, POLLIN, 0}, {RUNNER_SOCKET, POLLIN, 0}, {setting->stop_fd, POLLIN, 0}};
    until_ns = MIN(until_ns, run->timeout_ns);
    const uint64_t now_ns = own_ns(run);
    const uint64_t left_ns = until_ns - MIN(now_ns, until_ns);
    const struct timespec left = {(time_t)(left_ns / 1000000000), (long)(left_ns % 1000000000)};
    ppoll(watched, 3, until_ns == UINT64_MAX ? NULL : &left, NULL);
    struct signalfd_siginfo info;
    if (read(setting->child_fd, &info, sizeof info) > 0 &&
        reaper_collect(run->threads.group, &run->reply.code, &run->reply.usage)) {
        return end_as(run, REPLY_ENDED);
    }
    if (watched[2].revents != 0 ||
        (watched[1].revents != 0 && !receive_request(REQUEST_RELEASE, &(Request){0}))) {
        return end_as(run, REPLY_CANCELED);
    }
    run->is_released = run->is_released || watched[1].revents != 0;
    return own_ns(run) < run->timeout_ns || end_as(run, REPLY_TIMED_OUT);
}

static bool run_until(Run *run, uint64_t until_ns)
{
    bool lives = true;
    while (lives && own_ns(run) < until_ns) {
        lives = await_event(run, until_ns);
    }
    return lives;
}

static void run_with_looks(Run *run)
{
    Conduct *conduct = &run->reply.usage.conduct;
    for (uint64_t pause_ns = LOOK_INTERVAL_NS; run_until(run, own_ns(run) + pause_ns);) {
        const uint64_t start_ns = thread_cpu_ns();
        conduct->looks++;
        conduct->idle_looks += threads_all_wait(&run->threads);
        conduct->timer_looks += threads_await_timer(&run->threads);
        pause_ns = MAX(LOOK_INTERVAL_NS, PAUSE_PER_LOOK * (thread_cpu_ns() - start_ns));
    }
}

/* A timer or a disk would go on while the command is stopped, so its turn lasts until a wait is
 * over. A system call that it is in when it is stopped counts to the end, too. */
static bool stop(Run *run)
{
    bool lives = true;
    while (lives && threads_all_wait(&run->threads)) {
        run->reply.usage.conduct.idle_looks++;
        lives = await_event(run, own_ns(run) + WAKING_INTERVAL_NS);
    }
    while (lives) {
        threads_signal(&run->threads, SIGSTOP);
        lives = await_event(run, own_ns(run) + STOPPING_INTERVAL_NS);
        if (lives && threads_all_wait(&run->threads)) {
            break;
        }
    }
    return lives;
}

/* Tells how long the command has run, and returns how long its next turn is. 0 cancels it. */
static uint64_t await_turn(const Setting *setting, uint64_t wall_ns)
{
    const Reply stopped = {REPLY_STOPPED, .usage.wall_ns = wall_ns};
    struct pollfd watched[] = {{RUNNER_SOCKET, POLLIN, 0}, {setting->stop_fd, POLLIN, 0}};
    Request request;
    return send(RUNNER_SOCKET, &stopped, sizeof stopped, MSG_NOSIGNAL) == sizeof stopped &&
                   TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && watched[1].revents == 0 &&
                   receive_request(REQUEST_TURN, &request)
               ? request.timeout_ns
               : 0;
}

static void run_in_turns(Run *run, uint64_t until_ns)
{
    while (run_until(run, until_ns) && stop(run)) {
        const uint64_t wall_ns = own_ns(run);
        run->stops += run->threads.count;
        run->reply.usage.conduct.looks++;
        run->reply.usage.conduct.clock_looks += threads_read_clock(&run->threads);
        const uint64_t turn_ns = await_turn(run->setting, wall_ns);
        const uint64_t stopped_ns = own_ns(run) - wall_ns;
        run->origin_ns += stopped_ns;
        run->reply.usage.stopped_ns += stopped_ns;
        threads_signal(&run->threads, SIGCONT);
        if (turn_ns == 0) {
            run->reply.kind = REPLY_CANCELED;
            return;
        }
        until_ns = wall_ns + turn_ns;
    }
}

/* Waits for what the command left behind. The reply's code becomes that of the last to end. */
static void linger(const Setting *setting, Reply *reply)
{
    struct pollfd watched[] = {
        {setting->child_fd, POLLIN, 0}, {RUNNER_SOCKET, POLLIN, 0}, {setting->stop_fd, POLLIN, 0}};
    while (true) {
        struct signalfd_siginfo info;
        while (read(setting->child_fd, &info, sizeof info) > 0) {
        }
        reaper_collect(0, &reply->code, &reply->usage);
        if (!reaper_has_children()) {
            return;
        }
        if (watched[1].revents != 0 || watched[2].revents != 0) {
            const bool is_released =
                watched[2].revents == 0 && receive_request(REQUEST_RELEASE, &(Request){0});
            reply->kind = is_released ? REPLY_ENDED : REPLY_CANCELED;
            return;
        }
        poll(watched, 3, -1);
    }
}

static void see_through(Run *run, const Request *request, uint64_t first_turn_ns)
{
    if (request->manner.takes_turns) {
        run_in_turns(run, first_turn_ns);
    } else if (request->manner.is_looked_at) {
        run_with_looks(run);
    } else {
        run_until(run, UINT64_MAX);
    }
    run->reply.usage.wall_ns = own_ns(run);
    if (request->lingers && !run->is_released && run->reply.kind == REPLY_ENDED &&
        run->reply.code == 0) {
        linger(run->setting, &run->reply);
    }
}

static Reply run_and_time(const Command *command, const Setting *setting)
{
    const Request *request = command->request;
    const uint64_t first_turn_ns = request->manner.takes_turns ? await_turn(setting, 0) : 1;
    if (first_turn_ns == 0) {
        return (Reply){.kind = REPLY_CANCELED};
    }
    struct timeval today;
    gettimeofday(&today, NULL);
    Run run = {setting,
               {.is_confined = setting->is_confined, .conduct = &run.reply.usage.conduct},
               {.usage.started_at_us = today.tv_sec * 1000000 + today.tv_usec},
               .timeout_ns = request->timeout_ns ?: UINT64_MAX};
    if (request->manner.takes_turns || request->manner.is_looked_at) {
        run.threads.family = family_start();
    }
    Launch launch = {.command = command};
    MemorySampler *sampler = request->sums_memory ? memory_sampler_start() : NULL;

    run.origin_ns = monotonic_ns();
    run.threads.group = launch_start(&launch);
    if (run.threads.group < 0) {
        run.reply = (Reply){.kind = REPLY_NO_PROCESS, .code = errno};
    } else {
        see_through(&run, request, first_turn_ns);
    }

    memory_sampler_stop(sampler, &run.reply.usage);
    free(run.threads.family.all);
    reaper_end_all(run.reply.kind != REPLY_ENDED, &run.reply.usage);
    run.reply.usage.voluntary_switches -= MIN(run.stops, run.reply.usage.voluntary_switches);
    if (launch.exec_errno != 0) {
        dprintf(STDERR_FILENO, "%s: %s\n", command->argv[0], strerror(launch.exec_errno));
    }
    return launch.pin_errno == 0 ? run.reply
                                 : (Reply){.kind = REPLY_NO_CPUS, .code = launch.pin_errno};
}

Reply command_run(const Command *command, const Setting *setting)
{
    if (chdir(command->folder) != 0) {
        return (Reply){.kind = REPLY_NO_FOLDER, .code = errno};
    }
    /* The last command may have left the shared pipes non-blocking. */
    fcntl(STDOUT_FILENO, F_SETFL, 0);
    fcntl(STDERR_FILENO, F_SETFL, 0);
    if (!command->request->counting) {
        return run_and_time(command, setting);
    }
    const Events events = events_open(command->request->events);
    Reply reply = run_and_time(command, setting);
    events_close(&events, &reply.usage);
    return reply;
}
