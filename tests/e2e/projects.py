"""Homes, repositories and a toy program for tests of whole sessions."""

import contextlib
import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from programs import BIN, run, wait_for


@contextlib.contextmanager
def reachable_folder():
    with tempfile.TemporaryDirectory(prefix="sessions-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


def read_process(pid, part):
    try:
        return Path(f"/proc/{pid}/{part}").read_bytes()
    except OSError:
        return b""


def is_alive(pid):
    status = read_process(pid, "stat")
    return bool(status) and status.rsplit(b") ", 1)[1][:1] != b"Z"


def find_process(is_it):
    return next((int(name) for name in os.listdir("/proc") if name.isdigit() and is_it(name)), 0)


def host_pid(stat):
    """The id here of the process whose /proc/PID/stat in a sandbox was this; 0 if it has ended."""
    def identity(pid, stat):
        return pid, stat.rsplit(b") ", 1)[-1].split()[19:20]

    def is_it(name):
        ids = re.search(rb"^NSpid:.*\t(\d+)$", read_process(name, "status"), re.M)
        return ids and identity(ids[1], read_process(name, "stat")) == wanted

    wanted = identity(stat.split()[0].encode(), stat.encode())
    return find_process(is_it)


# LeakSanitizer can overlook a thread that is still alive, and then reports the one block that
# GLib's slice allocator keeps for it. It happens in controllers that have run many threads.
LIVE_THREADS_CACHE = re.compile(
    r"==\d+==ERROR: LeakSanitizer.*\n\nDirect leak.*\n.*calloc.*\n.* g_malloc0 .*\n\n"
    r"SUMMARY: AddressSanitizer: (2032 byte\(s\) leaked in 1|4064 byte\(s\) leaked in 2) alloc.*")


class Home:
    """A PERFCTL_HOME with a host lock of its own. Leaving it shuts its controller down."""

    def __init__(self, folder, program=BIN / "perfctl", **options):
        self.path = folder / "home"
        self.program = program
        self.options = options
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("PERFCTL_", "GIT_"))}
        self.env.update(PERFCTL_HOME=str(self.path), PERFCTL_HOST_LOCK=str(folder / "host.lock"),
                        GIT_CONFIG_GLOBAL="/dev/null", PERFCTL_SAMPLES="400")

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.perfctl("shutdown")
        for log in self.path.glob("logs/*.log"):
            text = LIVE_THREADS_CACHE.sub("", log.read_text(errors="replace"))
            assert "Sanitizer" not in text and "runtime error:" not in text, f"{log}:\n{text}"
            assert "CRITICAL" not in text, f"{log}:\n{text}"

    def perfctl(self, *arguments, env=None, **options):
        return run(self.program, *arguments, env={**self.env, **(env or {})},
                   **self.options, **options)

    def spawn(self, *arguments, env=None, stdin=subprocess.DEVNULL, **options):
        return subprocess.Popen([self.program, *arguments], env={**self.env, **(env or {})},
                                stdin=stdin, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, text=True, **self.options, **options)

    def json(self, *arguments, **options):
        return json.loads(self.perfctl(*arguments, "--json", **options).stdout)

    def sql(self, query):
        return self.json("sql", query)

    def processes(self):
        """The command lines of all that was started for this home, by process id."""
        mark = f"PERFCTL_HOME={self.path}\0".encode()
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()
                and mark in read_process(name, "environ")}
        with contextlib.suppress(OSError, ValueError):
            pids.add(int((self.path / "postgres/data/postmaster.pid").read_text().split("\n")[0]))
        return {pid: read_process(pid, "cmdline").replace(b"\0", b" ").decode(errors="replace")
                for pid in pids if is_alive(pid)}

    def pid_of(self, words):
        """The one process of this home whose command line holds these words."""
        def find():
            found = [pid for pid, line in self.processes().items() if words in line]
            return found[0] if len(found) == 1 else None
        return wait_for(find, f"one process with '{words}'")


@contextlib.contextmanager
def stranger_home(folder):
    """For root: a home of the user nobody."""
    user = pwd.getpwnam("nobody")
    # Not in a temporary folder, where a program of this name alarms malware scanners.
    with tempfile.TemporaryDirectory(dir="/var/lib", prefix="sessions-") as programs:
        os.chmod(programs, 0o755)
        for name in ("perfctl", "perf-agent", "perf-runner"):
            shutil.copy(BIN / name, programs)
        with Home(folder, Path(programs) / "perfctl", user=user.pw_uid, group=user.pw_gid,
                  extra_groups=[]) as home:
            home.env.update(HOME=str(folder), PATH="/usr/bin:/bin")
            yield home


def give_away(home, folder):
    """To the home's user, if that is another."""
    if "user" in home.options:
        run("chown", "-R", f"{home.options['user']}:{home.options['group']}", folder)


class Project:
    """A git repository, and perfctl run inside it. Leaving it cancels what it left running."""

    def __init__(self, home, path, subfolder="."):
        self.home = home
        self.top = path
        self.path = path / subfolder
        self.path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main", self.top)

    def __enter__(self):
        return self

    def __exit__(self, kind, *failure):
        if kind is not None or self.home.path.exists():
            self.perfctl("cancel", status=None)

    def git(self, *arguments, **options):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@perfctl.invalid",
                    "-c", "protocol.file.allow=always", "-c", "safe.directory=*"]
        return run("git", *identity, *arguments, cwd=self.path, env=self.home.env, **options).stdout

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if "releases" in self.home.program.parts:  # a release does not know this key
            text = text.replace("  sanitizers: false\n", "")
        path.write_text(text)

    def replace(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text, f"no '{old}' in {name}"
        self.write(name, text.replace(old, new, 1))

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Change")
        return self.git("rev-parse", "HEAD").strip()

    @contextlib.contextmanager
    def patch(self, name, message=""):
        """Saves what the block changes as patches/NAME.patch, and undoes it."""
        path = self.path / "patches" / f"{name}.patch"
        (self.top / ".git/info").mkdir(exist_ok=True)
        (self.top / ".git/info/exclude").write_text("patches/\n")
        yield path
        self.git("add", "--all")
        diff = self.git("diff", "--cached", "--binary")
        self.git("reset", "--quiet", "--hard")
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"{message}\n\n{diff}" if message else diff)

    def share(self, folder):
        """Lets commands write there for real, so that they can count runs or talk to the test."""
        text = (self.path / "perfctl.yaml").read_text()
        if "\nsandbox:" not in text:
            text += "sandbox:\n  writable: []\n"
        self.write("perfctl.yaml", text.replace(
            "writable: [", f"writable: [{json.dumps(str(folder))}, ", 1))
        self.commit()

    def edit_patch(self, name, file, old, new, message=""):
        with self.patch(name, message) as path:
            self.replace(file, old, new)
        return path

    def move_label_out_of(self, file):
        """Lets patches change a C file that printed the figure, where no clock checks that."""
        self.write("label.h", '#define LABEL "Average TPS: "\n')
        self.replace(file, "\n\n", '\n#include "label.h"\n')
        self.replace(file, '"Average TPS: ', 'LABEL "')
        self.commit()

    def perfctl(self, *arguments, **options):
        return self.home.perfctl(*arguments, cwd=self.path, **options)

    def spawn(self, *arguments, **options):
        return self.home.spawn(*arguments, cwd=self.path, **options)

    def json(self, *arguments, **options):
        return self.home.json(*arguments, cwd=self.path, **options)

    def start(self, *arguments, status=3, **options):
        """A whole session. Without arguments, its target is out of reach."""
        return self.json("start", *(arguments or ["--target-gain", "100000%"]), status=status,
                         **options)

    def rows(self, view, session, where="true", order="1"):
        return self.home.sql(f"SELECT * FROM perfctl.{view} WHERE session = '{session['session']}'"
                             f" AND {where} ORDER BY {order}")


def by_patch(session):
    """The hypotheses that have patches, by the patch's name without its suffix."""
    return {Path(h["patch"]).stem: h for h in session["hypotheses"] if h["patch"]}


def outcomes(session):
    return {name: (h["status"], h["reason"]) for name, h in by_patch(session).items()}


TOY_SOURCE = r"""#include "costs.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define HOT __attribute__((noinline, noclone))

static inline __attribute__((always_inline)) double now_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static double spent_ms;

/* Burns a set amount of CPU time, however busy the host is. */
static inline __attribute__((always_inline)) void spend(double ms)
{
    const double end = now_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
    while (now_ms(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int i = 0; i < 20000; i++) {
        }
    }
    spent_ms += ms;
}

HOT static unsigned parse(unsigned state)
{
    spend(24);
    return state * 31 + 1;
}

/* The three stages are far enough apart
 * for their patches
 * to have separate
 * contexts.
 */

HOT static unsigned check(unsigned state)
{
    spend(12);
    return state * 31 + 2;
}

HOT static unsigned store(unsigned state)
{
    spend(STORE_MS);
    return state * 31 + 3;
}

int main(void)
{
    /* set-up */
    const unsigned state = store(check(parse(7)));
    printf("Average TPS: %.1f\n", 1000 / (spent_ms / 1e3));
    printf("State: %x\n", state);
    return 0;
}
"""

# It hard-codes the compiler and its flags, and misses the dependency on costs.h.
TOY_MAKEFILE = """CC = gcc
CFLAGS = -O2 -g

toy: toy.o
\t$(CC) $(CFLAGS) -o toy toy.o

toy.o: toy.c
\t$(CC) $(CFLAGS) -c toy.c
"""

TOY_CONFIG = r"""build:
  command: make
  binary: toy
benchmark:
  run: "{binary}"
  transactions: 1000
behavior:
  digest: 'State: (\w+)'
  sanitizers: false
hypotheses:
  tunings: false
  patches: patches
"""


class Toy(Project):
    """A program of 40 ms that prints a TPS free of noise, so that verdicts are certain: 25,000,
    of which parse takes 60%, check 30% and store 10%."""

    def __init__(self, home, path, subfolder="."):
        super().__init__(home, path, subfolder)
        self.write("toy.c", TOY_SOURCE)
        self.write("costs.h", "#define STORE_MS 4\n")
        self.write("Makefile", TOY_MAKEFILE)
        self.write("perfctl.yaml", TOY_CONFIG)
        (self.path / "patches").mkdir()
        self.commit()

    def configure(self, old, new):
        self.replace("perfctl.yaml", old, new)
        self.commit()

    def exempt_from_clock(self):
        """For gains of a few milliseconds, which a busy host's wall clock may contradict."""
        self.configure("benchmark:", "benchmark:\n  fixed_duration: true")
        self.move_label_out_of("toy.c")

    def speed_up_parse(self, name="parse", message=""):
        """+100%."""
        return self.edit_patch(name, "toy.c", "spend(24)", "spend(4)", message)

    def speed_up_check(self, name="check", message=""):
        """+33% alone, and +100% after parse."""
        return self.edit_patch(name, "toy.c", "spend(12)", "spend(2)", message)


class Latch:
    """Holds the toy's next run that is not the baseline's, until it is opened."""

    def __init__(self, toy, folder):
        self.name = f"latch-{os.urandom(4).hex()}"
        self.seen = set()
        self.closed = folder / "closed"
        self.closed.write_text("closed")
        self.code = (f'FILE *latch = fopen("{self.closed}", "r"); if (latch) {{'
                     f' FILE *name = fopen("/proc/self/comm", "w");'
                     f' fputs("{self.name}", name); fclose(name);'
                     f' while (lseek(fileno(latch), 0, SEEK_END) > 0) usleep(5000); }}')
        toy.configure("transactions: 1000", "transactions: 1000\n  timeout: 5m")
        toy.edit_patch("check", "toy.c", "spend(12);", self.code + " spend(2);")

    def await_run(self):
        """The id of the process that waits."""
        def waits(pid):
            return (read_process(pid, "comm") == f"{self.name}\n".encode()
                    and int(pid) not in self.seen)
        pid = wait_for(lambda: find_process(waits), "a held run")
        self.seen.add(pid)
        return pid

    def open(self):
        self.closed.write_text("")
        self.closed.unlink()
