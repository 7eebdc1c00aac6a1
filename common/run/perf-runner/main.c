/* perf-runner: runs commands for runner.c, one at a time. It is a program of its own, with only
 * libc, because a child's peak memory starts from its parent's size.
 *
 * It is two processes, both subreapers, so that either can end a command's tree when the other is
 * killed: a guard, which only waits, and its child, which serves. It also holds sandboxes open
 * (confine.h). */
#include "command.h"
#include "confine.h"
#include "reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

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

static bool serve_run(const Request *request, const Setting *setting)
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
            command_run(&(Command){request, paths[0], paths[1], lists, env}, setting);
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
    const Setting setting = {child_fd, stop_fd, .is_confined = guard == 0};
    Request request;
    while (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && watched[1].revents == 0 &&
           receive(&request, sizeof request)) {
        if (request.kind == REQUEST_RUN && !serve_run(&request, &setting)) {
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
