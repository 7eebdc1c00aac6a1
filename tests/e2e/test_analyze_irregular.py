"""Recordings that uftrace's own reports get wrong, and recordings that are damaged or foreign."""

import os
import shutil
import struct

import pytest

from programs import perfctl
from recordings import (ENTRY, EVENT, EXIT, LOST, Forged, analyze, build, functions, record,
                        stacks)

MS = 1_000_000
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("setjmp", "stdlib", "sys/wait", "unistd"))


def figures(data, *options):
    return {stack: (node["calls"], node["total"], node["self"])
            for stack, node in stacks(data, *options).items()}


def refusal(data):
    return perfctl("analyze", data, status=2).stderr


@pytest.mark.parametrize("options", ["", "--no-libcall", "--no-event"])
def test_a_forked_child_starts_with_its_parents_stack_and_none_of_its_time(tmp_path, options):
    program = build(tmp_path, "app.c", HEADERS + """
        void step(void) { usleep(1000); }
        void spawn(void) { step(); if (fork() == 0) { step(); step(); exit(0); } wait(NULL); }
        void prepare(void) { usleep(50000); }
        int main(void) { prepare(); spawn(); }""")
    data = record(program, *options.split())
    parent, child = analyze(data)["threads"]
    assert child["pid"] == child["tid"] != parent["pid"]
    graph = stacks(data, "--pid", child["pid"])
    assert graph["main;spawn;step"]["calls"] == 2
    assert graph["main"]["calls"] == 1 and "main;prepare" not in graph
    assert 2 * MS <= graph["main"]["total"] == graph["main;spawn"]["total"]
    assert graph["main"]["total"] <= functions(parent)["spawn"]["total"]


def test_inherited_frames_are_named_by_their_exits_or_by_the_parent(tmp_path):
    forged = Forged(tmp_path / "data", ["main", "spawn", "fork", "step"])
    forged.note("FORK", 900, "pid=2 ppid=1")
    forged.task_event(7, 35, tid=2)
    forged.calls((10, ENTRY, 0, "main"), (20, ENTRY, 1, "spawn"), (30, ENTRY, 2, "fork"),
                 (40, EXIT, 2, "fork"), (50, EXIT, 1, "spawn"), (60, EXIT, 0, "main"))
    forged.calls((1000, EXIT, 2, "fork"), (1100, EXIT, 1, "spawn"), (1200, ENTRY, 1, "step"),
                 (1500, EXIT, 1, "step"), tid=2)
    forged.task_event(4, 2000, tid=2)
    assert figures(forged.folder, "--tid", 2) == {
        "main": (1, 1000, 600), "main;spawn": (1, 100, 100), "main;spawn;fork": (1, 0, 0),
        "main;step": (1, 300, 300)}


@pytest.mark.parametrize("options", ["", "--no-libcall"])
def test_exec_ends_the_old_programs_calls(tmp_path, options):
    build(tmp_path, "next.c", "void other(void) {}\nint main(void) { other(); }", "-no-pie")
    program = build(tmp_path, "app.c", HEADERS + """
        void step(void) { usleep(2000); }
        void replace(void) { step(); execl("./next", "next", NULL); }
        int main(void) { replace(); }""", "-no-pie")
    graph = stacks(record(program, *options.split()))
    assert graph["main"]["calls"] == 2
    assert graph["main;replace"]["total"] > graph["main;replace;step"]["total"] >= 2 * MS
    assert graph["main;other"]["calls"] == 1
    assert not [stack for stack in graph if "<" in stack]


def test_a_failed_exec_is_an_ordinary_call(tmp_path):
    program = build(tmp_path, "app.c", HEADERS + """
        void attempt(void) { execl("./missing", "missing", NULL); usleep(1000); }
        int main(void) { attempt(); attempt(); }""")
    graph = stacks(record(program))
    assert graph["main;attempt;execl"]["calls"] == graph["main;attempt;usleep"]["calls"] == 2
    assert graph["main;attempt;execl"]["total"] < graph["main"]["total"] - 2 * MS


def test_longjmp_leaves_time_with_the_frames_that_it_skips(tmp_path):
    program = build(tmp_path, "app.c", HEADERS + """
        jmp_buf back;
        void inner(void) { usleep(3000); longjmp(back, 1); }
        void outer(void) { inner(); }
        void after(void) {}
        int main(void) { if (!setjmp(back)) outer(); after(); }""")
    graph = stacks(record(program))
    assert graph["main;outer"]["total"] >= graph["main;outer;inner"]["total"] >= 3 * MS
    assert graph["main;_setjmp"]["calls"] == 2
    assert graph["main;_setjmp"]["total"] + graph["main;outer"]["total"] < graph["main"]["total"]
    assert graph["main;after"]["calls"] == 1


def test_stacks_deeper_than_the_depth_field(tmp_path):
    program = build(tmp_path, "app.c", """
        void leaf(void) {}
        void dive(int n) { n ? dive(n - 1) : leaf(); leaf(); }
        int main(void) { dive(2999); }""")
    data = record(program, "--no-libcall", "--max-stack", "4000")
    found = functions(analyze(data))
    assert {name: f["calls"] for name, f in found.items()} == {
        "main": 1, "dive": 3000, "leaf": 3001}
    assert found["dive"]["total"] + found["main"]["self"] <= found["main"]["total"]
    assert max(stack.count(";") for stack in stacks(data)) == 3001
    lines = perfctl("analyze", data, "--graph").stdout.splitlines()[2:]
    assert [line.split()[-3:] for line in lines] == [
        ["1", "*", "main"], ["3,000", "*", "dive"], ["3,001", "*", "leaf"]]
    assert "--max-stack" not in perfctl("analyze", data).stderr


def test_stacks_that_uftrace_cut_get_a_warning(tmp_path):
    program = build(tmp_path, "app.c", """
        void dive(int n) { if (n) dive(n - 1); }
        int main(void) { dive(1500); }""")
    data = record(program, "--no-libcall")
    assert "limit of 1,024 calls" in perfctl("analyze", data).stderr


def test_lost_records_are_counted_and_their_time_is_set_apart(tmp_path):
    forged = Forged(tmp_path / "data", ["main", "a", "b", "c"])
    forged.off_cpu(300, 400)
    data = forged.calls((100, ENTRY, 0, "main"), (200, ENTRY, 1, "a"), (0, LOST, 77, 1234),
                        (700, ENTRY, 3, "c"), (750, EXIT, 3, "c"), (800, EXIT, 2, "b"),
                        (900, EXIT, 1, "a"), (1000, EXIT, 0, "main"))
    assert figures(data) == {
        "main": (1, 900, 200), "main;a": (1, 700, 100), "main;a;<lost records>": (1, 500, 400),
        "main;a;b": (1, 100, 50), "main;a;b;c": (1, 50, 50)}
    assert analyze(data)["lost_records"] == 1234
    assert "lost 1234 records" in perfctl("analyze", data).stderr


def test_preemption_drops_no_frame_and_time_off_the_cpu_is_kept_apart(tmp_path):
    forged = Forged(tmp_path / "data", ["main", "a", "b"])
    forged.off_cpu(10, 50)
    forged.off_cpu(210, 300, preempted=True)
    forged.off_cpu(410, 415)
    forged.off_cpu(600, 800)
    data = forged.calls((100, ENTRY, 0, "main"), (200, ENTRY, 1, "a"),
                        (350, EVENT, 9, 100001, struct.pack("<H14x", 9)), (400, ENTRY, 2, "b"),
                        (420, EXIT, 2, "b"), (500, EXIT, 1, "a"), (1000, EXIT, 0, "main"))
    assert figures(data) == {
        "main": (1, 900, 400), "main;a": (1, 300, 190), "main;a;b": (1, 20, 15)}
    thread = analyze(data)["threads"][0]
    assert (thread["active"], thread["idle"], thread["preempted"]) == (605, 205, 90)
    assert figures(data, "--min-time", "20ns")["main;a;b"] == (1, 20, 20)
    assert figures(data, "--min-time", "21ns") == {"main": (1, 900, 400), "main;a": (1, 300, 210)}


def test_payloads_without_rules_are_skipped_by_finding_the_next_record(tmp_path):
    data = Forged(tmp_path / "data", ["main", "a"]).calls(
        (100, ENTRY, 0, "main", b"\xff" * 24), (200, ENTRY, 1, "a"), (300, EXIT, 1, "a", b"\0" * 8),
        (500, EXIT, 0, "main"))
    assert figures(data) == {"main": (1, 400, 300), "main;a": (1, 100, 100)}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    program = build(tmp_path_factory.mktemp("whole"), "app.c", """
        void step(void) {}
        int main(void) { for (int i = 0; i < 100000; i++) step(); }""")
    return record(program, "--no-libcall")


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "copy")


@pytest.mark.parametrize("extra", [0, 7])
def test_a_truncated_recording_gives_what_is_there(copy, extra):
    os.truncate(next(copy.glob("[0-9]*.dat")), 16 + 32 * 40000 + extra)
    ours = analyze(copy)
    assert functions(ours)["step"]["calls"] == 40000
    assert "truncated" in ours["warnings"][0]


def test_a_thread_that_ends_with_its_process_is_no_sign_of_truncation(tmp_path):
    forged = Forged(tmp_path / "data", ["main", "serve"])
    forged.calls((10, ENTRY, 0, "main"), (900, EXIT, 0, "main"))
    for tid, end in (2, 950), (3, 800):
        forged.calls((100, ENTRY, 0, "serve"), tid=tid)
        forged.task_event(4, end, tid)
    ours = analyze(forged.folder)
    assert [thread["active"] for thread in ours["threads"]] == [890, 850, 700]
    assert [warning[:8] for warning in ours["warnings"]] == ["thread 3"]


def test_reading_stops_at_garbage(copy):
    with open(next(copy.glob("[0-9]*.dat")), "r+b") as file:
        file.seek(16 + 32 * 500)
        file.write(b"\xff" * 64)
    ours = analyze(copy)
    assert functions(ours)["step"]["calls"] == 500
    assert "is damaged at byte 16,016" in ours["warnings"][0]


def test_missing_symbols_come_from_the_binary_or_are_shown_as_addresses(copy):
    (copy / "app.sym").unlink()
    assert functions(analyze(copy))["step"]["calls"] == 100000
    (copy / "task.txt").unlink()
    ours = analyze(copy)
    assert all(name.startswith("<") for name in functions(ours))
    assert "no symbols" in ours["warnings"][0]
    assert "task.txt is missing" in ours["warnings"][1]


def test_a_truncated_file_of_context_switches_gets_a_warning(tmp_path):
    forged = Forged(tmp_path / "data", ["main"])
    forged.calls((10, ENTRY, 0, "main"), (900, EXIT, 0, "main"))
    forged.off_cpu(100, 200)
    os.truncate(forged.folder / "perf-cpu0.dat", 20)
    warning, = analyze(forged.folder)["warnings"]
    assert "perf-cpuN.dat file is truncated" in warning


def test_each_wrong_folder_gets_its_own_message(tmp_path, copy):
    folder = tmp_path / "folder"
    assert "No such file" in refusal(folder)
    folder.mkdir()
    assert "the folder is empty" in refusal(folder)
    (folder / "notes.txt").write_text("hello\n")
    assert "not a uftrace recording" in refusal(folder)
    assert "not a profile" in refusal(folder / "notes.txt")
    (folder / "info").write_text("some other program's information, long enough for a header\n")
    assert "not a uftrace recording" in refusal(folder)
    for file in copy.glob("[0-9]*.dat"):
        file.unlink()
    assert "no instrumented calls" in refusal(copy)
    (copy / "info").unlink()
    assert "Wait for uftrace to finish" in refusal(copy)


@pytest.mark.parametrize("offset, value, message", [
    (8, 5, "version 5, newer"), (8, 3, "version 3, older"), (14, 2, "little-endian"),
    (16, 0x66, "kernel"), (17, 0x0b, "estimated"),
])
def test_other_kinds_of_recording_are_refused(copy, offset, value, message):
    info = bytearray((copy / "info").read_bytes())
    info[offset] = value
    (copy / "info").write_bytes(info)
    assert message in refusal(copy)


def test_a_program_without_instrumentation(tmp_path):
    program = build(tmp_path, "app.c", HEADERS + "int main(void) { usleep(1); }", compiler=["gcc"])
    assert "no instrumented calls" in refusal(record(program, "--force", "--no-libcall"))
    assert "only library calls" in analyze(record(program, "--force"))["warnings"][0]


def test_a_time_filter_that_leaves_nothing(whole):
    assert "Lower the time filter" in perfctl("analyze", whole, "--min-time", "1h", status=2).stderr


def test_a_tree_past_the_limit_is_refused(tmp_path):
    """Each of these entries implies a thousand new frames above it."""
    forged = Forged(tmp_path / "data", ["f"])
    pairs = [((2 * i + 1, ENTRY, 1023, "f"), (2 * i + 2, ENTRY, 0, "f")) for i in range(20000)]
    data = forged.calls(*(fields for pair in pairs for fields in pair))
    assert "limit of 10,000,000" in perfctl("analyze", data, "--min-time", "1s", status=2).stderr


def test_paths_with_spaces_keep_their_symbols(tmp_path):
    folder = tmp_path / "my project"
    for name in "one", "two":
        build(folder, f"{name}.c", f"static void {name}_step(void) {{}}\n"
              f"void {name}(void) {{ {name}_step(); }}", "-shared", "-fPIC", output=f"lib{name}.so")
    # It renames its process, since uftrace 0.13 may wait for ever for a short-lived one with a
    # space in its name: it then misreads the state in /proc/PID/stat.
    program = build(folder, "my app.c", HEADERS + """#include <sys/prctl.h>
        void one(void), two(void);
        int main(void) { prctl(PR_SET_NAME, "app"); one(); two(); usleep(1); }""",
                    "-L.", "-lone", "-ltwo", "-Wl,-rpath,$ORIGIN")
    ours = analyze(record(program, "--no-libcall"), cwd=folder)
    assert {name: f["file"] for name, f in functions(ours).items()} == {
        "main": "my app.c", "one": "one.c", "one_step": "one.c", "two": "two.c",
        "two_step": "two.c"}
    assert ours["warnings"] == []
    assert "main;usleep" in stacks(record(program))


def test_lines_never_come_from_another_build(tmp_path):
    text = "void step(void) {}\nint main(void) { step(); }"
    program = build(tmp_path, "app.c", text)
    plain, with_lines = record(program), record(program, "--srcline", name="lines.data")
    build(tmp_path, "app.c", "\n\n\n" + text + "\nint changed;")
    assert functions(analyze(plain))["step"]["line"] is None
    assert functions(analyze(with_lines))["step"]["line"] == 1


@pytest.mark.parametrize("source", ["../src/app.c", "{top}/src/app.c", "here.c"])
def test_files_of_a_build_that_maps_its_prefix_start_from_its_top(tmp_path, source):
    (tmp_path / "src").mkdir()
    program = build(tmp_path / "out", source.format(top=tmp_path), "int main(void) {}",
                    f"-ffile-prefix-map={tmp_path}=.")
    expected = "out/here.c" if source == "here.c" else "src/app.c"
    assert functions(analyze(record(program)))["main"]["file"] == expected


def test_a_lambda_has_a_file_and_a_line(tmp_path):
    program = build(tmp_path, "app.cc", "int main() {\nauto step = [] {};\nstep(); }")
    step = functions(analyze(record(program), cwd=tmp_path))["main::{lambda()#1}::operator()"]
    assert (step["file"], step["line"]) == ("app.cc", 2)
