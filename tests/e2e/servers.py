"""A toy server, with enough of HTTP and of Redis's protocol for the real load generators."""

from projects import Project

SERVER_SOURCE = r"""#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define HOT __attribute__((noinline, noclone))

static const char *mode;
static volatile sig_atomic_t stopping;
static unsigned served;

static int is(const char *name)
{
    return strcmp(mode, name) == 0;
}

static void stop(int number)
{
    stopping = number;
}

HOT static void look_up(void)
{
    /* A set amount of CPU time, however busy the host is. */
    const clock_t end = clock() + 2000;
    while (clock() < end) {
        for (volatile int i = 0; i < 20000; i++) {
        }
    }
}

HOT static int answer(int client)
{
    char request[4096] = {0};
    if (read(client, request, sizeof request - 1) <= 0) {
        return 0;
    }
    const char *reply = "*2\r\n$0\r\n\r\n$0\r\n\r\n*2\r\n$0\r\n\r\n$0\r\n\r\n";
    if (strstr(request, "CONFIG") == NULL) {
        const int errs = ++served > 5 && is("errs");
        look_up();
        if (served > 5 && is("crashes")) {
            puts("out of slots");
            abort();
        }
        if (served % 5 == 0 && is("hangs-up")) {
            return 0;
        }
        stopping = stopping || strstr(request, "quit") != NULL;
        reply = *request != 'G' ? (errs ? "-ERR no room\r\n" : "+OK\r\n")
                : errs          ? "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n"
                                : "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    }
    return send(client, reply, strlen(reply), MSG_NOSIGNAL) > 0;
}

static int listen_on(int port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&address, sizeof address) != 0 || listen(listener, 64) != 0) {
        exit(9);
    }
    return listener;
}

int main(int argc, char **argv)
{
    mode = argc > 2 ? argv[2] : "";
    setvbuf(stdout, NULL, is("buffers") ? _IOFBF : _IOLBF, 0);
    puts("loading");
    if (is("refuses")) {
        fputs("no such data folder\n", stderr);
        return 3;
    }
    while (is("stalls")) {
        pause();
    }
    if (is("daemonizes") && daemon(1, 1) != 0) {
        return 9;
    }
    if (!is("has-no-handler")) {
        signal(SIGTERM, is("is-deaf") ? SIG_IGN : stop);
        signal(SIGINT, stop);
    }
    char *volatile cache = malloc(64 << 20);
    memset(cache, 1, 64 << 20);
    struct pollfd watched[64] = {{listen_on(atoi(argv[1])), POLLIN}};
    puts("Ready to accept");
    for (int count = 1; !stopping;) {
        if (poll(watched, count, 50) <= 0) {
            continue;
        }
        for (int i = count - 1; i > 0; i--) {
            if (watched[i].revents != 0 && !answer(watched[i].fd)) {
                close(watched[i].fd);
                watched[i] = watched[--count];
            }
        }
        if (watched[0].revents != 0) {
            watched[count++] = (struct pollfd){accept(watched[0].fd, NULL, NULL), POLLIN};
        }
    }
    if (is("crashes-at-the-end")) {
        abort();
    }
    printf("Served: %u\n", served);
    return 0;
}
"""

REDIS_LOAD = "redis-benchmark -h 127.0.0.1 -p {port} -c 1 -n 20 -t set"
WRK_LOAD = "wrk -t1 -c2 -d1s http://127.0.0.1:{port}/"


def server_config(run=REDIS_LOAD, metric="redis-benchmark", mode="", **service):
    keys = {"command": f"{{binary}} {{port}} {mode}", "ready": "Ready to accept", **service}
    return (
        "build: {command: cc -O2 -o server server.c, binary: server}\n"
        f"benchmark:\n  run: '{run}'\n  metric: {metric}\n  service:\n"
        + "".join(f"    {key}: '{value}'\n" for key, value in keys.items() if value)
        + "behavior: {digest: '^Ready|Served: \\d+', sanitizers: false}\n"
        "decision: {final_time: 1s}\nhypotheses: {patches: patches, tunings: false}\n")


class ToyServer(Project):
    """Each request costs it 2 ms, it holds 64 MB, and a clean stop prints how many it served."""

    def __init__(self, home, path):
        super().__init__(home, path)
        self.write("server.c", SERVER_SOURCE)
        self.write("perfctl.yaml", server_config())
        (self.path / "patches").mkdir()
        self.commit()

    def configure(self, *arguments, **keys):
        self.write("perfctl.yaml", server_config(*arguments, **keys))
