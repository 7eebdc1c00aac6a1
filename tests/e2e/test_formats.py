"""Other tools' profiles: perfctl's figures must be those of each tool's own report."""

import csv
import gzip
import json
import os
import re
import subprocess
import zlib

import pytest

from programs import BIN, perfctl, run
from recordings import analyze, functions, record

PROGRAM = r"""
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <pthread.h>
#include <string>
#include <unistd.h>
#include <vector>
#define KEEP __attribute__((noinline))
void *volatile kept;
volatile unsigned long sink;
KEEP void spin(long n) { while (n--) sink = sink + n; }
KEEP void churn() { for (int i = 0; i < 5000; i++) free(kept = malloc(32)); }
KEEP void leak() { for (int i = 0; i < 50; i++) kept = new char[1000]; }
KEEP void hoard() { std::vector<std::string> v; while (v.size() < 100) v.emplace_back(10000, 'x'); }
int odd(int);
KEEP int even(int n) { spin(10); return n ? odd(n - 1) + 1 : 0; }
KEEP int odd(int n) { return n ? even(n - 1) * 3 : 1; }
KEEP void little() { spin(1000); sink = 1; }
KEEP void much() { spin(9000); sink = 2; }
KEEP void wait_forever() { puts("ready"); fflush(stdout); for (;;) pause(); }
void *worker(void *mode) {
    pthread_setname_np(pthread_self(), "tx worker 1");
    churn();
    if (mode && *(char *)mode == 'w') wait_forever();
    if (mode) spin(200000000);
    return 0;
}
int main(int, char **argv) {
    pthread_t thread;
    pthread_create(&thread, 0, worker, argv[1]);
    pthread_join(thread, 0);
    leak(), hoard(), little(), much(), sink = even(100);
    kept = dlopen("libz.so.1", RTLD_NOW);
}
"""

GO_PROGRAM = """package main
import ("os"; "runtime"; "runtime/pprof"; "syscall")
var kept [][]byte
func mix(x uint64) uint64 { return x*6364136223846793005 + x>>7 + x/(x|3) }
//go:noinline
func hot() (x uint64) {
    var used syscall.Rusage
    for ; used.Utime.Nano() < 3e8; syscall.Getrusage(0, &used) {
        for i := 0; i < 1000000; i++ { x = mix(x) + 1 }
    }
    return
}
//go:noinline
func cold() { for i := 0; i < 100; i++ { kept = append(kept, make([]byte, 65536)) } }
func main() {
    runtime.MemProfileRate = 1
    cpu, _ := os.Create("cpu")
    pprof.StartCPUProfile(cpu)
    println(hot())
    cold()
    pprof.StopCPUProfile()
    runtime.GC()
    heap, _ := os.Create("heap")
    pprof.WriteHeapProfile(heap)
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    (folder / "app.cc").write_text(PROGRAM)
    run("g++", "-O1", "-g", "app.cc", "-o", "my app", "-pthread", cwd=folder)
    return folder / "my app"


def summed(report, key="self"):
    return sum(row[key] for row in report["functions"])


def piped(data, *arguments, status=0):
    done = subprocess.run([BIN / "perfctl", *arguments], input=data, capture_output=True)
    assert done.returncode == status, done.stderr
    return done


def stacks_of(path, *options):
    lines = perfctl("flame", path, "--flamegraph-stacks", "-", *options).stdout.splitlines()
    return {stack: float(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def assert_read_in_any_form(path, is_text=True):
    data = path.read_bytes()
    forms = [gzip.compress(data), gzip.compress(data[:99]) + gzip.compress(data[99:])]
    if is_text:
        windows = data.replace(b"\n", b"\r\n")
        forms += [b"\xef\xbb\xbf" + windows, gzip.compress(windows)]
        wide = gzip.compress(windows.decode().encode("utf-16"))
        assert b"iconv -f UTF-16 -t UTF-8" in piped(wide, "analyze", "-", status=2).stderr
    command = ["flame", "-", "--flamegraph-stacks", "-"]
    expected = piped(data, *command).stdout
    assert expected.decode() == perfctl("flame", path, *command[2:]).stdout
    for form in forms:
        assert piped(form, *command).stdout == expected


@pytest.fixture(scope="module")
def heap(program):
    run("heaptrack", "-o", program.parent / "heap", program)
    return next(program.parent.glob("heap.*"))


@pytest.mark.parametrize("cost, theirs, planted", [
    ("allocations", "allocations", "churn"), ("peak", "peak", "hoard"),
    ("leaks", "leaked", "leak"), ("temporary", "temporary", "churn")])
def test_heaptrack_costs_equal_those_of_heaptrack_print(heap, cost, theirs, planted, tmp_path):
    run("heaptrack_print", "-f", heap, "--flamegraph-cost-type", theirs, "-F", tmp_path / "folded",
        "-p0", "-a0", "-T0")
    lines = (tmp_path / "folded").read_text().splitlines()
    report = analyze(heap, "--cost", cost)
    assert summed(report) == sum(int(line.rsplit(" ", 1)[1]) for line in lines)
    assert report["functions"][0]["name"] == planted
    assert report["functions"][0]["total"] == sum(
        int(line.rsplit(" ", 1)[1]) for line in lines if f"{planted}()" in line)


def test_heaptrack_totals(heap, tmp_path):
    said = run("heaptrack_print", "-f", heap, "-p0", "-a0", "-T0").stdout
    report = analyze(heap, "--cost", "bytes")
    totals = report["totals"]
    assert f"calls to allocation functions: {totals['allocations']} " in said
    assert f"peak heap memory consumption: {totals['peak_bytes'] / 1e6:.2f}M" in said
    assert f"total memory leaked: {totals['leaked_bytes'] / 1e3:.2f}K" in said
    assert 5100 <= totals["frees"] <= totals["allocations"] - 50
    assert report["unit"] == "bytes" and summed(report) == totals["allocated_bytes"]
    assert functions(report)["churn"]["self"] == 5000 * 32

    perfctl("analyze", heap, "--cost", "peak", "--output", tmp_path / "report.md")
    markdown = (tmp_path / "report.md").read_text()
    assert f"{totals['frees']:,} frees" in markdown and "| hoard |" in markdown
    refused = perfctl("analyze", heap, "--cost", "time", status=2).stderr
    assert "allocations, bytes, peak, leaks, temporary" in refused

    plain = tmp_path / "plain"
    plain.write_text(run("zstd" if heap.suffix == ".zst" else "gzip", "-dc", heap).stdout)
    assert_read_in_any_form(plain)
    plain.write_bytes(plain.read_bytes()[:-9000])
    assert "stops early" in analyze(plain)["warnings"][0]


@pytest.mark.parametrize("options", [
    [], ["--cache-sim=yes", "--dump-instr=yes", "--collect-jumps=yes"],
    ["--compress-strings=no", "--compress-pos=no", "--separate-callers=2"]])
def test_callgrind_costs_equal_those_of_callgrind_annotate(program, options, tmp_path):
    out = tmp_path / "out"
    run("valgrind", "--tool=callgrind", f"--callgrind-out-file={out}", *options, program)
    events = re.search(r"^events: (.*)", out.read_text(), re.M)[1].split()
    totals = re.search(r"^totals: (.*)", out.read_text(), re.M)[1].split()
    report = analyze(out)
    assert report["unit"] == "instructions" and report["warnings"] == []
    assert report["totals"] == dict(zip(events, map(int, totals)))
    assert summed(report) == int(totals[0])
    assert summed(analyze(out, "--cost", events[-1])) == int(totals[-1])

    ours = functions(report)
    for key, inclusive in (("self", "no"), ("total", "yes")):
        said = run("callgrind_annotate", "--auto=no", "--threshold=100", "--show=Ir",
                   f"--inclusive={inclusive}", out, cwd="/").stdout
        for name in ["spin", "churn", "leak", "much", "little"] + ["even"] * (key == "self"):
            costs = re.findall(rf"^ *([\d,]+) .*app\.cc:{name}\(.*my app\]$", said, re.M)
            assert ours[name][key] == sum(int(cost.replace(",", "")) for cost in costs), name
    assert (ours["even"]["calls"], ours["odd"]["calls"], ours["spin"]["calls"]) == (51, 50, 53)
    spins = {stack.split(";")[-2]: cost for stack, cost in stacks_of(out).items()
             if stack.endswith("spin(long)")}
    assert spins["much()"] / spins["little()"] == pytest.approx(9, rel=0.01)
    if not options:
        assert_read_in_any_form(out)


@pytest.fixture(scope="module")
def waiting(program):
    with subprocess.Popen([program, "wait"], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            probe = run("eu-stack", "-p", process.pid, status=None)
            if "not permitted" in probe.stderr:
                pytest.skip("this user may not attach to processes")
            yield process.pid
        finally:
            process.kill()


def test_backtraces_are_counted(waiting, tmp_path):
    every = "thread apply all bt"
    dumps = {
        "gdb": run("gdb", "-nx", "-batch", "-ex", every, "-ex", f"{every} full", "-ex",
                   "set width 50", "-ex", every, "-p", waiting).stdout,
        "eu-stack": "".join(run("eu-stack", "-p", waiting, *options).stdout
                            for options in ([], ["-r"], ["-a", "-b", "-i", "-m", "-s"])),
    }
    for tool, text in dumps.items():
        (tmp_path / tool).write_text(text)
        main, worker = analyze(tmp_path / tool)["threads"]
        assert (main["tid"], main["pid"], worker["pid"]) == (waiting,) * 3
        assert main["active"] == worker["active"] == 3
        assert functions(analyze(tmp_path / tool))["wait_forever"]["total"] == 3
        assert functions(main)["main"]["total"] == 3
        if tool == "gdb":
            (tmp_path / "colored").write_text(re.sub(r"0x\w+|main", "\x1b[34m\\g<0>\x1b[m", text))
            assert stacks_of(tmp_path / "colored") == stacks_of(tmp_path / tool)
            assert (main["name"], worker["name"]) == ("my app", "tx worker 1")
        assert_read_in_any_form(tmp_path / tool)


def test_perf_data_equals_perf_report(program, tmp_path):
    data = tmp_path / "my perf.data"
    recorded = run("perf", "record", "-N", "-o", data, "-e", "cpu-clock:u", "-F", "499",
                   "--call-graph", "dwarf,1024", "--user-callchains", program, "spin", status=None)
    if recorded.returncode != 0:
        pytest.skip(f"perf cannot sample here: {recorded.stderr}")
    said = run("perf", "report", "-i", data, "--stdio", "--no-children", "-g", "none",
               "-F", "period,sym").stdout
    report = analyze(data)
    assert summed(report) == int(re.search(r"Event count \(approx.\): (\d+)", said)[1])
    assert functions(report)["spin"]["self"] == int(re.search(r"(\d+) +\[.\] spin", said)[1])
    assert "tx worker 1" in [thread["name"] for thread in report["threads"]]
    assert functions(report)["spin"]["file"].endswith("app.cc")
    assert_read_in_any_form(data, is_text=False)

    cut = piped(data.read_bytes()[:200], "analyze", "-", status=2)
    assert b"damaged or cut short" in cut.stderr


def pprof_top(path, *options):
    """Each function's flat and cumulative values, as `go tool pprof` gives them."""
    said = run("go", "tool", "pprof", "-symbolize=none", "-top", "-nodefraction=0", *options,
               path).stdout
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \(.*inline\))?$", said,
                      re.M)
    assert rows, said
    return {name: (int(flat), int(total)) for flat, total, name in rows if int(total)}


def our_top(path, *options):
    return {row["name"]: (row["self"], row["total"])
            for row in analyze(path, *options)["functions"] if row["total"]}


def test_go_profiles_equal_go_tool_pprof(tmp_path):
    (tmp_path / "main.go").write_text(GO_PROGRAM)
    run("go", "run", "main.go", cwd=tmp_path, env={**os.environ, "GOCACHE": str(tmp_path / "go")})
    cpu, heap = tmp_path / "cpu", tmp_path / "heap"
    assert our_top(cpu) == pprof_top(cpu, "-unit=ns")
    assert our_top(cpu, "--cost", "samples") == pprof_top(cpu, "-sample_index=samples")
    assert "runtime.main;main.main;main.hot;main.mix" in stacks_of(cpu)
    assert our_top(heap) == pprof_top(heap, "-unit=B")
    assert (our_top(heap, "--cost", "alloc_objects")
            == pprof_top(heap, "-sample_index=alloc_objects"))
    report = analyze(heap)
    assert (report["unit"], report["cost"]) == ("bytes", "inuse_space")
    assert report["functions"][0]["name"] == "main.cold"
    assert analyze(heap, "--cost", "inuse_objects")["unit"] == "allocations"

    (tmp_path / "plain").write_bytes(gzip.decompress(cpu.read_bytes()))
    assert_read_in_any_form(tmp_path / "plain", is_text=False)
    cut = piped(gzip.decompress(cpu.read_bytes())[:-3], "analyze", "-", status=2)
    assert b"cut short" in cut.stderr


def test_written_pprof_is_read_by_go_tool_pprof(heap, tmp_path):
    stacks = tmp_path / "stacks"
    stacks.write_bytes(b"main;a (b);<[u8; 32] as H>::f 7\nmain;a (b) 2\nmain;\xff 0.5\nmain 0.5\n")
    out = tmp_path / "out.pb.gz"
    done = perfctl("flame", stacks, "--pprof", out, "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["pprof"] == str(out)
    assert not (tmp_path / "flamegraph.svg").exists()
    theirs = pprof_top(out)
    assert theirs["main"][1] == 10 and theirs["a (b)"] == (2, 9)
    assert theirs["<[u8; 32] as H>::f"] == (7, 7)

    perfctl("flame", heap, "--cost", "leaks", "--pprof", out)
    assert pprof_top(out, "-unit=B")["leak()"] == (50000, 50000)
    assert stacks_of(out) == stacks_of(heap, "--cost", "leaks")


def test_pprof_threads_need_only_names(tmp_path):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    texts = [b"", b"samples", b"count", b"thread", b"reader", b"main", b"writer"]
    samples = [field(2, bytes([16, count]) + field(3, bytes([8, 3, 16, name])))
               for name, count in [(4, 1), (5, 2), (6, 4), (4, 8)]]
    path = tmp_path / "named.pb"
    path.write_bytes(b"".join([field(1, bytes([8, 1, 16, 2])), *samples,
                               *(field(6, text) for text in texts)]))
    assert [(thread["name"], thread["role"] == "main", thread["active"])
            for thread in analyze(path)["threads"]] == [
        ("main", True, 2), ("reader", False, 9), ("writer", False, 4)]


def test_a_trace_keeps_its_threads_and_calls_in_pprof(program, tmp_path):
    traced = tmp_path / "traced"
    run("g++", "-O1", "-g", "-pg", program.parent / "app.cc", "-o", traced, "-pthread")
    data = record(traced, "--no-libcall")
    out = tmp_path / "out.pb.gz"
    perfctl("flame", data, "--pprof", out)
    before, after = analyze(data), analyze(out)
    figures = ("name", "calls", "self", "total", "idle", "line")
    assert ([[row[key] for key in figures] for row in before["functions"]]
            == [[row[key] for key in figures] for row in after["functions"]])
    assert ([(thread["tid"], thread["name"], thread["active"]) for thread in before["threads"]]
            == [(thread["tid"], thread["name"], thread["active"]) for thread in after["threads"]])
    assert pprof_top(out, "-sample_index=calls")["spin"] == (53, 53)
    assert "churn" in pprof_top(out, "-unit=ns", "-tagfocus=thread=tx worker 1")


LEAF = 'leaf, "q" (2)'


def tracy_entries():
    """Grouped by zone, as Tracy writes them. The first leaf starts with its tx."""
    rows = []
    for name, offset, length in ((LEAF, 0, 30), (LEAF, 40, 20), ("tx", 0, 100)):
        rows += [(name, "src/my z.cpp", 4, 1000 * turn + offset + thread, length, thread)
                 for thread in (1, 2) for turn in range(50)]
    return rows + [(LEAF, "src/my z.cpp", 4, 900000, 5, 2)]


def test_tracy_entries_nest_by_their_times(tmp_path):
    header = "name,src_file,src_line,ns_since_start,exec_time_ns,thread,value"
    export = tmp_path / "unwrapped.csv"
    lines = [",".join(map(str, row)) + ",id 7,8,9,10,11" for row in tracy_entries()]
    export.write_text("\n".join([header, *lines, "tx,z.cpp,4,950000,-1,1,"]) + "\n")
    expected = {"tx": 5000, f"tx;{LEAF}": 5000, LEAF: 5}
    assert stacks_of(export) == expected
    report = analyze(export)
    assert [(thread["tid"], thread["active"]) for thread in report["threads"]] == [
        (1, 5000), (2, 5005)]
    leaf = functions(report)[LEAF]
    assert (leaf["calls"], leaf["file"], leaf["line"]) == (201, "src/my z.cpp", 4)
    assert ["never ended" in warning for warning in report["warnings"]] == [True]
    assert_read_in_any_form(export)

    for options in ({"delimiter": ";"}, {"quoting": csv.QUOTE_ALL}, {"delimiter": "\t"}):
        with open(export, "w", newline="") as saved:
            csv.writer(saved, **options).writerows([header.split(","), *tracy_entries()])
        assert stacks_of(export) == expected


@pytest.mark.parametrize("tx_ns", [10000, 5000], ids=["total", "self"])
def test_tracy_zones_are_flat(tx_ns, tmp_path):
    export = tmp_path / "zones.csv"
    export.write_text(
        "name,src_file,src_line,total_ns,total_perc,counts,mean_ns,min_ns,max_ns,std_ns,more\n"
        f"tx,z.cpp,5,{tx_ns},2.18,100,100,100,100,-nan,7\n"
        f"{LEAF},z.cpp,4,5005,1.1,201,24,5,30,5.1,7\nTotal,,9,15005,3,301,1,1,1,1,1\n")
    report = analyze(export)
    assert {row["name"]: (row["self"], row["calls"]) for row in report["functions"]} == {
        "tx": (tx_ns, 100), LEAF: (5005, 201)}
    assert "-u" in report["warnings"][1] and "line 4" in report["warnings"][0]


@pytest.mark.parametrize("content", [
    b"Dear reader\n", b"\x7fELF\2\1\1\0" * 9, b"a,b,c\n1,2,3\n", b'{"rows": []}\n',
    gzip.compress(b"<html>\n", mtime=0), b"\n\nnothing here\n"])
def test_unknown_input_is_refused_with_the_formats(content):
    said = piped(content, "analyze", "-", status=2).stderr.decode()
    for name in ("uftrace", "perf.data", "perf script", "collapsed", "heaptrack", "pprof",
                 "callgrind", "gdb", "Tracy"):
        assert name in said


def test_damaged_compression_is_never_taken_for_a_whole_profile():
    stacks = {f"main;f{number}": number for number in range(1, 3000)}
    packed = gzip.compress("".join(f"{stack} {n}\n" for stack, n in stacks.items()).encode())
    cut = json.loads(piped(packed[:-8], "analyze", "-", "--json").stdout)
    assert "cut short" in cut["warnings"][0]
    wrong_sum = packed[:-8] + b"\0\0\0\0" + packed[-4:]
    assert b"gzip data is damaged" in piped(wrong_sum, "analyze", "-", status=2).stderr


@pytest.mark.parametrize("start, filler, complaint", [
    (b"a;b 1\n", b"x", b"longer than the limit"),
    (b"a 7 1.0: cycles:\n", b"\t 1 f (/a)\n", b"deeper than the limit"),
    pytest.param(b"\n\4\b\1\x10\2", b"2\0", b"larger than the limit", marks=pytest.mark.long)],
    ids=["line", "stack", "whole"])
def test_a_decompression_bomb_is_refused(start, filler, complaint):
    packer = zlib.compressobj(wbits=31)
    member = packer.compress(filler * (8_000_000 // len(filler))) + packer.flush()
    bomb = gzip.compress(start) + member * 500
    assert complaint in piped(bomb, "analyze", "-", status=2).stderr
