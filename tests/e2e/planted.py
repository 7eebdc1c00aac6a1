"""A program with one planted cause for each kind of profile, and users to profile it as."""

import contextlib
import json
import os
import pwd
import shutil
import subprocess
from pathlib import Path

from programs import BIN, run

# apply_block does not begin with a call, since uftrace cannot patch such a function.
SOURCE = r"""#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

static volatile long sink;
static void *volatile escaped;
static long rounds;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

KEPT void hash_block(void) { for (int i = 0; i < 900000; i++) sink += i; }
KEPT void parse_block(void) { for (int i = 0; i < 100000; i++) sink -= i; }
KEPT void apply_block(void) { sink++; parse_block(); hash_block(); sink++; }
KEPT void descend(int depth)
{
    volatile char frame[512] = {0};
    depth > 0 ? descend(depth - 1) : hash_block();
    sink += frame[0];
}

KEPT void write_log(void)
{
    pthread_mutex_lock(&first);
    usleep(2000);
    pthread_mutex_unlock(&first);
    sink++;
}
KEPT void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "tx worker");
    for (long i = 0; i < rounds; i++) { parse_block(); write_log(); }
    return unused;
}
KEPT void *await_events(void *unused)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    exit(9);
    return unused;
}

KEPT void make_node(void) { free(escaped = malloc(16)); sink++; }
KEPT void copy_buffer(void) { free(escaped = malloc(100000)); sink++; }
KEPT void build_index(void) { free(escaped = malloc(5000000)); sink++; }
KEPT void forget_entry(void) { escaped = malloc(1000); sink++; }

KEPT void take_both(pthread_mutex_t *a, pthread_mutex_t *b)
{
    static volatile int holders;
    pthread_mutex_lock(a);
    for (__sync_fetch_and_add(&holders, 1); holders < 2;) usleep(100);
    pthread_mutex_lock(b);
    sink++;
}
KEPT void *debit(void *unused) { take_both(&first, &second); sink++; return unused; }
KEPT void *credit(void *unused) { take_both(&second, &first); sink++; return unused; }

/* planted MODE ROUNDS [STATUS] */
int main(int count, char **words)
{
    const char *mode = words[1];
    pthread_t threads[4], idle;
    int started = 0;
    rounds = atol(words[2]);
    puts("ready");
    fflush(stdout);
    if (!strcmp(mode, "lock")) {
        while (started < 4) pthread_create(&threads[started++], NULL, serve, NULL);
    } else if (!strcmp(mode, "deadlock")) {
        pthread_create(&threads[started++], NULL, debit, NULL);
        pthread_create(&threads[started++], NULL, credit, NULL);
    } else if (!strcmp(mode, "epoll")) {
        pthread_create(&idle, NULL, await_events, NULL);
        usleep(rounds * 1000);
    } else if (!strcmp(mode, "heap")) {
        for (long i = 0; i < rounds; i++) {
            for (int j = 0; j < 100; j++) make_node();
            copy_buffer();
            forget_entry();
            usleep(500);
        }
        build_index();
    } else {
        /* For this many milliseconds of CPU time. */
        while (clock() / 1000 < rounds) strcmp(mode, "deep") ? apply_block() : descend(40);
    }
    while (started > 0) pthread_join(threads[--started], NULL);
    return count > 3 ? atoi(words[3]) : 0;
}
"""

FOREVER = 100_000_000
IS_ROOT = os.geteuid() == 0


def paranoia():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def build(folder, name, *flags):
    if not (folder / name).exists():
        (folder / "planted.c").write_text(SOURCE)
        run("gcc", "-O2", "-g", "-pthread", *flags, "planted.c", "-o", name, cwd=folder)
    return folder / name


class User:
    """Runs perfctl and its subjects in a folder, as the suite's user or as `nobody`."""

    def __init__(self, folder, is_nobody=False):
        self.folder = folder
        self.program = BIN / "perfctl"
        self.options = {"cwd": folder}
        self.is_root = IS_ROOT and not is_nobody
        if is_nobody:
            nobody = pwd.getpwnam("nobody")
            self.options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            # The build may lie where `nobody` cannot go.
            self.program = folder.parent / "profiler"
            if not self.program.exists():
                shutil.copy(BIN / "perfctl", self.program)

    def profile(self, *arguments, env=None, **options):
        return run(self.program, "profile", *arguments, env={**os.environ, **(env or {})},
                   **self.options, **options)

    def json(self, *arguments, **options):
        return json.loads(self.profile("--json", *arguments, **options).stdout)

    def spawn(self, *command, **options):
        return subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, text=True, **self.options, **options)

    @contextlib.contextmanager
    def running(self, program, mode):
        """A subject, which must still be running freely at the end."""
        with self.spawn(program, mode, FOREVER) as process:
            try:
                assert process.stdout.readline() == "ready\n"
                yield process
                assert process.poll() is None
                for status in Path(f"/proc/{process.pid}/task").glob("*/status"):
                    fields = dict(line.split(":\t", 1) for line in status.read_text().splitlines())
                    assert fields["State"][0] in "RSD" and fields["TracerPid"] == "0"
            finally:
                process.kill()


def hottest(report):
    return report["functions"][0]["name"]


def stacks_in(path):
    """The weights of collapsed stacks."""
    lines = (line.rsplit(" ", 1) for line in path.read_text().splitlines())
    return {stack: float(weight) for stack, weight in lines}


def heaviest_stack(path):
    stacks = stacks_in(path)
    return max(stacks, key=stacks.get)
