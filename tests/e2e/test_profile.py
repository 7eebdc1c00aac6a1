"""`perfctl profile`: every kind finds its planted cause, as root and as a plain user."""

import json
import os
import platform
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from planted import FOREVER, IS_ROOT, User, build, heaviest_stack, hottest, paranoia, stacks_in
from programs import perfctl, run, wait_for
from projects import is_alive, reachable_folder, read_process

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


@pytest.fixture(scope="module")
def top():
    with reachable_folder() as path:
        yield path


@pytest.fixture(scope="module")
def program(top):
    return build(top, "planted")


@pytest.fixture
def me(top):
    return User(Path(tempfile.mkdtemp(dir=top)))


@pytest.fixture
def plain(top):
    return User(Path(tempfile.mkdtemp(dir=top)), is_nobody=IS_ROOT)


@pytest.fixture
def root(me):
    if not IS_ROOT:
        pytest.skip("needs root")
    return me


@pytest.fixture(params=["root", "plain"])
def user(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def tracer(user):
    """A user who may trace a process that perfctl did not start."""
    if not user.is_root and YAMA.exists() and int(YAMA.read_text()) > 0:
        pytest.skip("needs kernel.yama.ptrace_scope=0")
    return user


def first_finding(report, cause=None):
    return next(f for f in report["findings"] if cause in (None, f["cause"]))


def test_cpu_finds_the_hot_function_and_its_callers(user, program):
    report = user.json("--frequency", "999", "--flamegraph", "cpu.svg", "--flamegraph-stacks",
                       "cpu.folded", "--keep", "--", program, "cpu", 200)
    assert (hottest(report), report["unit"], report["exit_status"]) == ("hash_block", "ns", 0)
    assert heaviest_stack(user.folder / "cpu.folded").endswith(";main;apply_block;hash_block")
    assert "hash_block" in (user.folder / "cpu.svg").read_text()
    again = json.loads(perfctl("analyze", "--json", user.folder / report["kept"]).stdout)
    assert again["functions"][0]["self"] == report["functions"][0]["self"]


def test_a_users_own_perf_settings_turn_no_stack_around(me, program, monkeypatch):
    (me.folder / "perfconfig").write_text("[call-graph]\norder = caller\n")
    monkeypatch.setenv("PERF_CONFIG", str(me.folder / "perfconfig"))
    me.profile("--frequency", "999", "--flamegraph-stacks", "s", "--", program, "cpu", 60)
    assert heaviest_stack(me.folder / "s").endswith(";main;apply_block;hash_block")


def test_cpu_of_a_running_process(user, program):
    with user.running(program, "cpu") as subject:
        report = user.json("--pid", subject.pid, "--duration", "400ms", "--frequency", "999")
    assert (hottest(report), report["ended"]) == ("hash_block", "duration")


def test_stacks_are_whole_behind_a_wrapper(me, program):
    """Each start has an even chance of the layout that misleads perf's unwinder."""
    line = f"for i in 1 2 3 4 5 6 7 8; do {program} lock 3; done"
    me.profile("--frequency", "4999", "--flamegraph-stacks", "all.folded", "--", "sh", "-c", line)
    stacks = [stack for stack in stacks_in(me.folder / "all.folded") if "parse_block" in stack]
    assert stacks and all("start_thread;serve;parse_block" in stack for stack in stacks)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_the_call_graph_suits_the_binary(me, top, program):
    framed = build(top, "framed", "-O0")
    bare_leaves = build(top, "bare-leaves", "-fno-omit-frame-pointer")
    for binary, method in [(framed, "fp"), (bare_leaves, "dwarf")]:
        report = me.json("--frequency", "999", "--flamegraph-stacks", "s", "--", binary, "cpu", 60)
        assert report["method"].endswith(f"--call-graph {method}")
        assert heaviest_stack(me.folder / "s").endswith(";main;apply_block;hash_block")


def test_stacks_that_are_cut_short_are_explained(me, program):
    deep = ["--frequency", "499", "--flamegraph-stacks", "s", "--", program, "deep", 100]
    assert "--call-graph dwarf,65528" in me.profile(*deep).stderr
    assert "stop short" not in me.profile("--call-graph", "dwarf,65528", *deep).stderr
    assert heaviest_stack(me.folder / "s").count(";descend") == 41


def test_unknown_frames_and_no_samples_are_explained(me, top, program):
    stripped = build(top, "stripped", "-s")
    assert f"{stripped}, which is stripped" in me.profile("--", stripped, "cpu", 100).stderr
    with me.running(program, "epoll") as subject:
        done = me.profile("--pid", subject.pid, "--duration", "50ms", status=1)
    assert "no samples" in done.stderr and "--kind offcpu" in done.stderr


def test_another_event(me, program):
    report = me.json("--event", "page-faults", "--frequency", "9999", "--", program, "heap", 300)
    assert report["unit"] != "ns" and "page-faults" in report["method"]


def test_kernel_frames_need_privileges(user):
    arguments = ["--kernel", "--frequency", "999", "--flamegraph-stacks", "s", "--", "dd",
                 "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20"]
    if user.is_root or paranoia() <= 1:
        user.profile(*arguments)
        assert not user.is_root or "syscall" in heaviest_stack(user.folder / "s").lower()
    else:
        assert "perf_event_paranoid=1" in user.profile(*arguments, status=1).stderr


def test_offcpu_finds_the_logging_lock(user, program):
    report = user.json("--kind", "offcpu", "--flamegraph-stacks", "s", "--", program, "lock", 60)
    lock = first_finding(report)
    assert (lock["function"], lock["cause"]) == ("write_log", "lock")
    assert "planted.c:" in lock["location"]
    assert hottest(report) == "write_log"
    assert ";serve;write_log;" in heaviest_stack(user.folder / "s")
    assert "tx worker" in [thread["name"] for thread in report["threads"]]
    # The main thread waits throughout.
    join = first_finding(report, "join")
    assert not join["stall"] and 0.5 < join["weight"] / report["duration_ns"] <= 1.01
    assert ("context switch" in report["method"]) == (user.is_root or paranoia() <= 1)


def test_offcpu_of_a_running_process(tracer, program):
    with tracer.running(program, "lock") as subject:
        report = tracer.json("--kind", "offcpu", "--pid", subject.pid, "--duration", "400ms")
    assert (first_finding(report)["function"], first_finding(report)["cause"]) == (
        "write_log", "lock")


def test_offcpu_keeps_preemption_apart(user, program):
    """Two busy programs share one core, and neither ever blocks."""
    core = min(os.sched_getaffinity(0))
    line = f"{program} cpu 200 & {program} cpu 200; wait"
    report = user.json("--kind", "offcpu", "--", "taskset", "-c", core, "sh", "-c", line)
    busy = [thread for thread in report["threads"] if thread["name"] == "planted"]
    assert len(busy) == 2
    assert all(thread["preempted"] > 50e6 and thread["active"] < thread["preempted"] / 2
               for thread in busy)


def test_polling_unwinds_frame_pointers_and_interrupts_no_call(plain, top):
    framed = build(top, "framed", "-O0")
    plain.profile("--kind", "offcpu", "--frequency", "99", "--flamegraph-stacks", "s", "--", framed,
                  "lock", 30)
    assert ";start_thread;serve;write_log;" in heaviest_stack(plain.folder / "s")
    # It exits with 9 if its epoll_wait ever returns.
    report = plain.json("--kind", "offcpu", "--frequency", "99", "--", framed, "epoll", 300)
    assert first_finding(report, "event")["function"] == "await_events"


def test_memory_finds_each_cost(user, program):
    done = user.profile("--kind", "memory", "--json", "--flamegraph", "heap.svg",
                        "--flamegraph-stacks", "heap.folded", "--", program, "heap", 100)
    report = json.loads(done.stdout)
    assert "heaptrack" not in done.stderr.replace("(heaptrack)", "")
    for cost, suffix, function, weight in [("allocations", "", "make_node", 10_000),
                                           ("bytes", "-bytes", "copy_buffer", 10_000_000),
                                           ("peak", "-peak", "build_index", 5_000_000),
                                           ("leaks", "-leaks", "forget_entry", 100_000)]:
        finding = first_finding(report, cost)
        assert (finding["function"], finding["weight"]) == (function, weight)
        assert heaviest_stack(user.folder / f"heap{suffix}.folded").endswith(function)
        assert (user.folder / f"heap{suffix}.svg").exists()
    totals = report["totals"]
    assert 10_201 <= totals["allocations"] < 10_210 and 10_101 <= totals["frees"] < 10_110
    assert 5_100_000 <= totals["peak_bytes"] < 5_300_000
    assert 100_000 <= totals["leaked_bytes"] < 110_000


def test_memory_of_a_running_process(tracer, program):
    with tracer.running(program, "heap") as subject:
        report = tracer.json("--kind", "memory", "--pid", subject.pid, "--duration", "300ms",
                             "--cost", "leaks")
        assert hottest(report) == "forget_entry"
        held = [os.readlink(fd) for fd in Path(f"/proc/{subject.pid}/fd").iterdir()]
        assert not any("heaptrack" in path for path in held)
        before = read_process(subject.pid, "statm")
        wait_for(lambda: read_process(subject.pid, "statm") != before, "it to allocate again")


def test_stacks_show_a_deadlock(tracer, program):
    with tracer.running(program, "deadlock") as subject:
        report = tracer.json("--kind", "stacks", "--pid", subject.pid, "--duration", "400ms")
    workers = [thread["tid"] for thread in report["threads"] if thread["tid"] != subject.pid]
    assert all(f"which {tid} holds" in report["deadlock"] for tid in workers) and len(workers) == 2
    locked = [f["stack"] for f in report["findings"] if f["cause"] == "lock"]
    assert sorted(s.split("take_both < ")[1].split()[0] for s in locked) == ["credit", "debit"]
    assert hottest(report) == "take_both"


def test_stacks_give_up_on_a_deadlocked_command(plain, program):
    done = plain.profile("--kind", "stacks", "--", program, "deadlock", 1)
    assert done.stdout.startswith("ready\nDeadlock: thread ") and "take_both" in done.stdout


def test_stacks_by_gdb(me, program):
    report = me.json("--kind", "stacks", "--gdb", "--duration", "300ms",
                     "--", program, "deadlock", 1)
    assert report["method"].startswith("gdb") and hottest(report) == "take_both"


@pytest.mark.parametrize("kind", ["cpu", "offcpu", "stacks", "counters"])
def test_ctrl_c_gives_the_report_so_far_and_spares_the_process(me, program, kind):
    if kind != "cpu" and not me.is_root and YAMA.exists() and int(YAMA.read_text()) > 0:
        pytest.skip("needs kernel.yama.ptrace_scope=0")
    with me.running(program, "cpu" if kind == "cpu" else "lock") as subject:
        with me.spawn(me.program, "profile", "--json", "--kind", kind, "--pid", subject.pid,
                      "--duration", "0", start_new_session=True,
                      env={**os.environ, "TMPDIR": str(me.folder)}) as profiler:
            wait_for(lambda: has_recorded(kind, me.folder, profiler.pid), "the recording")
            os.killpg(profiler.pid, signal.SIGINT)
            report = json.load(profiler.stdout)
    assert (profiler.returncode, report["ended"]) == (0, "interrupted")
    assert list(me.folder.iterdir()) == []


def has_recorded(kind, folder, pid):
    try:
        sizes = [path.stat().st_size for path in folder.glob("*/*")]
    except FileNotFoundError:  # a passing file of the profiler's
        return False
    if sizes:
        return sum(sizes) >= {"stacks": 3000, "counters": 0}.get(kind, 200_000)
    # Polling for sleepers leaves no file until its end.
    status = read_process(pid, "status").decode()
    return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0]) > 200


@pytest.mark.parametrize("kind", ["cpu", "memory", "trace"])
def test_a_command_ends_with_its_duration(me, program, kind):
    mode = "heap" if kind == "memory" else "cpu"
    duration = "4s" if kind == "trace" else "1s"  # uftrace's own start is part of it
    report = me.json("--kind", kind, "--duration", duration, "--", program, mode, FOREVER)
    assert (report["ended"], report["exit_status"]) == ("duration", None)
    assert hottest(report) == {"heap": "make_node", "cpu": "hash_block"}[mode]
    assert not any(is_alive(thread["tid"]) for thread in report["threads"])


def test_a_recording_ends_at_its_size_limit(me, program):
    report = me.json("--kind", "memory", "--max-size", "100kB", "--", program, "heap", FOREVER)
    assert report["ended"] == "size" and "--max-size" in report["notes"][0]


@pytest.mark.parametrize("flags", [[], ["-pg", "-mfentry"]], ids=["plain", "instrumented"])
def test_trace_counts_calls(user, top, flags):
    if flags and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    binary = build(top, "hooked" if flags else "planted", *flags)
    report = user.json("--kind", "trace", "--", binary, "cpu", 100, 7, status=1)
    calls = {function["name"]: function["calls"] for function in report["functions"]}
    assert hottest(report) == "hash_block" and calls["hash_block"] == calls["apply_block"] > 0
    assert ("hooks" in report["method"], report["exit_status"]) == (bool(flags), 7)


def test_trace_sees_deep_calls_whatever_uftrace_settings_are_inherited(me):
    source, binary = me.folder / "deep.c", me.folder / "deep"
    source.write_text("""
        void leaf(void) {}
        void dive(int n) { n ? dive(n - 1) : leaf(); }
        int main(void) { dive(2999); }""")
    subprocess.run(["gcc", "-pg", "-o", binary, source], check=True)
    inherited = {"UFTRACE_FILTER": "leaf", "UFTRACE_THRESHOLD": "9000000000"}
    report = me.json("--kind", "trace", "--min-time", "0", "--", binary, env=inherited)
    assert {function["name"]: function["calls"] for function in report["functions"]} == {
        "main": 1, "dive": 3000, "leaf": 1}


def compiled(me, source, *flags):
    subprocess.run(["gcc", "-xc", "-g", "-o", me.folder / "app", "-", *flags], input=source,
                   text=True, check=True)
    return me.folder / "app"


JUMPS = """
    #include <setjmp.h>
    jmp_buf back;
    void jumper(void) { PREFIXlongjmp((void *)back, 1); }
    void after(void) {}
    int main(void) { if (!PREFIXsetjmp((void *)back)) jumper(); after(); }"""


SWITCHES = r"""
    #include <stdlib.h>
    void *stack[8192], *of_main, *of_task;
    void swap(void **save, void *load);
    asm(".text; swap: push %rbp; push %rbx; mov %rsp, (%rdi);"
        "mov %rsi, %rsp; pop %rbx; pop %rbp; ret");
    void jumper(void) { swap(&of_task, of_main); }
    void task(void) { jumper(); }
    void after(void) {}
    int main(void) { stack[8002] = task; swap(&of_main, stack + 8000); after(); exit(0); }"""


def test_trace_follows_longjmp(me):
    me.profile("--kind", "trace", "--flamegraph-stacks", "stacks", "--",
               compiled(me, JUMPS.replace("PREFIX", "")))
    assert [stack for stack in stacks_in(me.folder / "stacks") if "after" in stack] == [
        "main;after"]


@pytest.mark.parametrize("flags", ["-O0", "-pg -no-pie -fno-pie", "-finstrument-functions"])
@pytest.mark.parametrize("kind", ["builtin", "library", "assembly"])
def test_trace_refuses_the_false_stacks_of_other_jumps(me, kind, flags):
    flags = flags.split()
    source = {"builtin": JUMPS.replace("PREFIX", "__builtin_"), "assembly": SWITCHES,
              "library": "void own_longjmp(void *, int);"
                         + JUMPS.replace("PREFIXl", "own_l").replace("PREFIX", "")}[kind]
    if kind == "library":
        library = compiled(me, "#include <setjmp.h>\n"
                           "void own_longjmp(void *to, int n) { longjmp(to, n); }", "-shared")
        flags += ["-xnone", library.rename(me.folder / "libown.so")]
    done = me.profile("--kind", "trace", "--", compiled(me, source, *flags), status=2)
    assert "main calls after, but it is recorded under jumper" in done.stderr


@pytest.mark.parametrize("hooks", ["-pg", "-finstrument-functions"])
def test_trace_takes_an_exit_from_deep_inside_for_no_jump(me, hooks):
    app = compiled(me, """
        #include <signal.h>
        #include <stdlib.h>
        #define KEPT __attribute__((noipa))
        volatile int sink;
        KEPT void handler() { sink++; }
        KEPT void leaf(void) { sink++; }
        KEPT __attribute__((no_instrument_function)) void hidden(void) { leaf(); }
        static inline void apply(void (*function)(void)) { function(); }
        KEPT void quit(void) { hidden(); apply(leaf); raise(SIGUSR1); exit(0); }
        int main(void) { signal(SIGUSR1, handler); handler(); leaf(); quit(); }""", "-O2", hooks)
    me.profile("--kind", "trace", "--min-time", "0", "--flamegraph-stacks", "stacks", "--", app)
    assert {"main;quit;leaf", "main;quit;handler"} <= set(stacks_in(me.folder / "stacks"))


def test_trace_refuses_coroutines(me):
    app = compiled(me, "#include <ucontext.h>\nucontext_t a; int main() { swapcontext(&a, &a); }")
    assert "switches between stacks" in me.profile("--kind", "trace", "--", app, status=2).stderr


DAEMON = """
    #include <stdlib.h>
    #include <time.h>
    #include <unistd.h>
    void burn(long ms) {
        for (clock_t start = clock(); clock() - start < ms * 1000;)
            for (volatile int i = 0; i < 999999; i++) {}
    }
    void setup(void) { free(malloc(1)); burn(50); }
    void serve(long ms) { burn(ms); usleep(200000); }
    int main(int count, char **words) {
        setup();
        if (daemon(1, 0) || fork()) return 0;
        serve(atol(words[1]));
    }"""


@pytest.mark.parametrize("kind", ["cpu", "offcpu", "stacks", "trace"])
def test_a_daemon_is_recorded_until_it_ends(me, kind):
    report = me.json("--kind", kind, "--flamegraph-stacks", "stacks", "--", compiled(me, DAEMON),
                     1000)
    assert (report["ended"], report["exit_status"]) == ("exited", 0)
    assert any(";main;serve" in f";{stack}" for stack in stacks_in(me.folder / "stacks"))


def test_a_daemon_ends_with_the_duration(me):
    report = me.json("--duration", "2s", "--", compiled(me, DAEMON), 60000)
    assert report["ended"] == "duration" and len(report["threads"]) > 1
    assert not any(is_alive(thread["tid"]) for thread in report["threads"])


def test_every_daemon_gets_its_time_to_end_even_in_a_group_of_its_own(me):
    daemon = "trap 'sleep $1; touch ended-$1; exit' TERM; touch began-$1; while :; do :; done"
    (me.folder / "daemon").write_text(daemon)
    report = me.json("--duration", "3s", "--", "bash", "-c",
                     "set -m; sh daemon 0 & sh daemon 1 & sh daemon 0.1 &")
    assert report["ended"] == "duration"
    assert ({path.name.replace("began", "ended") for path in me.folder.glob("began-*")}
            == {path.name for path in me.folder.glob("ended-*")} != set())


@pytest.mark.parametrize("work, ended", [(300, "exited"), (60000, "duration")])
def test_processes_from_before_an_exec_are_neither_awaited_nor_ended(me, work, ended):
    line = 'sleep 600 > /dev/null 2>&1 & echo $! > bystander; exec "$@"'
    done = run("sh", "-c", line, "sh", me.program, "profile", "--json", "--duration",
               "2s" if ended == "duration" else "100s", "--", compiled(me, DAEMON), work,
               **me.options)
    bystander = int((me.folder / "bystander").read_text())
    assert is_alive(bystander)
    os.kill(bystander, signal.SIGKILL)
    assert json.loads(done.stdout)["ended"] == ended


def test_memory_says_that_it_misses_a_daemon(me):
    done = me.profile("--kind", "memory", "--", compiled(me, DAEMON), 500, status=None)
    assert "whose work this kind cannot see" in done.stderr


def test_the_commands_streams_and_status(me):
    line = "cat; echo aside >&2; i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; exit 7"
    arguments = ["--frequency", "999", "--", "sh", "-c", line]
    done = me.profile(*arguments, input="given\n", status=1)
    assert done.stdout.startswith("given\n") and "Functions of" in done.stdout
    assert "aside\n" in done.stderr and "sh exited with status 7" in done.stderr
    done = me.profile("--json", *arguments, input="given\n", status=1)
    assert json.loads(done.stdout)["exit_status"] == 7 and "given\n" in done.stderr


@pytest.mark.parametrize("kind", ["cpu", "offcpu", "memory", "stacks", "counters"])
def test_another_users_process_is_refused(root, plain, program, kind):
    with root.running(program, "epoll") as subject:
        done = plain.profile("--kind", kind, "--pid", subject.pid, status=1)
    assert "another user's" in done.stderr and "as root" in done.stderr


@pytest.mark.parametrize("arguments, words", [
    ([], "--pid N, or a command"),
    (["--pid", "1", "--", "true"], "--pid N, or a command"),
    (["--pid", "2147483647"], "no running process"),
    (["--kind", "ofcpu", "--", "true"], "did you mean `offcpu`"),
    (["--kind", "memory", "--frequency", "9", "--", "true"], "is for --kind cpu or"),
    (["--kind", "memory", "--cost", "speed", "--", "true"], "allocations, bytes, peak, leaks"),
    (["--kind", "memory", "--", "sh", "-c", "true"], "is a wrapper"),
    (["--kind", "trace", "--pid", "2147483647"], "cannot attach"),
    (["--kind", "counters", "--flamegraph", "f.svg", "--", "true"], "records no stacks"),
    (["--frequency", "0", "--", "true"], "from 1 to"),
    (["--duration", "5", "--", "true"], "--duration"),
    (["--event", "no-such-event", "--", "touch", "ran"], "no-such-event"),
    (["--flamegraph", "absent/f.svg", "--", "touch", "ran"], "cannot write absent/f.svg"),
    (["--", "no-such-program"], "no such program"),
])
def test_bad_usage_runs_nothing(me, arguments, words):
    assert words in me.profile(*arguments, status=2).stderr
    assert list(me.folder.iterdir()) == []


def test_a_missing_tool_is_named(me):
    done = me.profile("--", "true", env={"PERF": "/no/perf"}, status=1)
    assert "PERF is set to /no/perf" in done.stderr and "--kind stacks" in done.stderr


def test_perf_ends_when_perfctl_is_killed(me, program):
    def watchers():
        return [pid for pid in os.listdir("/proc") if pid.isdigit() and is_alive(pid)
                and f"-o\0{me.folder}".encode() in read_process(pid, "cmdline")]
    with me.running(program, "lock") as subject:
        with me.spawn(me.program, "profile", "--pid", subject.pid, stderr=subprocess.DEVNULL,
                      env={**os.environ, "TMPDIR": str(me.folder)}) as profiler:
            wait_for(watchers, "perf")
            profiler.kill()
        wait_for(lambda: not watchers(), "perf to end")
