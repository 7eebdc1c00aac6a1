"""Profiles that runtimes and compilers write of themselves, against those tools' own figures."""

import json
import os
import re
from collections import Counter

import pytest

from programs import perfctl, run
from recordings import analyze, build, functions, record
from test_formats import assert_read_in_any_form, piped, stacks_of, summed

SCRIPT = """function hot(x) {
  for (let i = 0; i < 3e5; i++) x = Math.imul(x, 31) % 1000003 + i;
  return x;
}
const until = Date.now() + 250;
while (Date.now() < until) [1].forEach(x => { globalThis.kept = hot(x); });
"""

JAVA = """package shop;
public class Cart {
    static volatile Object kept;
    static class Line {
        static long cold(long x) {
            for (int i = 0; i < 100000; i++) x = x * 31 % 1000003 + i;
            return x;
        }
    }
    public static void main(String[] arguments) {
        Runnable work = () -> kept = Line.cold(1);
        for (long until = System.nanoTime() + 400000000; System.nanoTime() < until;) {
            work.run();
            kept = new byte[50000];
        }
    }
}
"""

NATIVE = """#include <time.h>
volatile unsigned long sink;
static inline unsigned long mix(unsigned long x) { return x * 31 % 1000003 + x / (x | 3); }
__attribute__((noinline)) void spin(int n) { while (n--) sink = mix(sink); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 5) spin(1000000); }
"""


def own_lines(report):
    return Counter({(row["name"], line["line"]): line["self"] for row in report["functions"]
                    for line in row["lines"] if line["self"]})


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    (folder / "my app.js").write_text(SCRIPT)
    run("node", "--cpu-prof", "--cpu-prof-name", "cpu", "my app.js", cwd=folder)
    return folder


def test_v8_samples_times_and_lines(node):
    theirs = json.loads((node / "cpu").read_text())
    names = {row["id"]: row["callFrame"]["functionName"] for row in theirs["nodes"]}
    counted = Counter(names[sample] for sample in theirs["samples"])
    report = analyze(node / "cpu", "--cost", "samples", cwd=node)
    assert summed(report) == len(theirs["samples"]) - counted["(idle)"]
    hot = functions(report)["hot"]
    assert (hot["self"], hot["file"], hot["line"]) == (counted["hot"], "my app.js", 1)
    assert "(anonymous my app.js:6)" in functions(report)
    assert own_lines(report).most_common(1)[0][0] == ("hot", 2)

    report = analyze(node / "cpu")
    between = sum(theirs["timeDeltas"][1:]) * 1000
    assert report["unit"] == "ns"
    assert summed(report) + summed(report, "idle") == pytest.approx(between, rel=0.05)
    assert_read_in_any_form(node / "cpu")


def test_v8_samples_in_a_trace(node):
    run("node", "--trace-event-categories", "v8,disabled-by-default-v8.cpu_profiler",
        "--cpu-prof", "--trace-event-file-pattern", "trace", "my app.js", cwd=node)
    events = json.loads((node / "trace").read_text())["traceEvents"]
    pieces = [event["args"]["data"].get("cpuProfile", {}) for event in events
              if event["name"] == "ProfileChunk"]
    report = analyze(node / "trace", "--cost", "samples")
    assert summed(report) + summed(report, "idle") == sum(
        len(piece.get("samples", [])) for piece in pieces)
    assert "hot" in functions(report)
    assert "hot" not in functions(analyze(node / "trace", "--cost", "events"))


def test_trace_events_of_uftrace_equal_its_recording(tmp_path):
    program = build(tmp_path, "app.c", """
        void leaf(void) {}
        void down(int n) { leaf(); if (n) down(n - 1); }
        int main(void) { for (int i = 0; i < 50; i++) down(i % 5); }""")
    data = record(program, "--no-event", "--no-libcall")
    (tmp_path / "trace").write_text(run("uftrace", "dump", "--chrome", "-d", data).stdout)
    assert stacks_of(tmp_path / "trace") == stacks_of(data)
    assert functions(analyze(tmp_path / "trace"))["leaf"]["calls"] == 150

    cut = piped((tmp_path / "trace").read_bytes()[:5000], "analyze", "-")
    assert b"cut short" in cut.stderr and b"down" in cut.stdout


def test_trace_events_of_clang_equal_its_own_sums(tmp_path):
    (tmp_path / "a.c").write_text("#include <stdio.h>\nint main(void) { puts(\"a\"); }")
    run("clang", "-c", "-ftime-trace", "-ftime-trace-granularity=0", "a.c", cwd=tmp_path)
    theirs = {event["name"].removeprefix("Total "): event["dur"] * 1000
              for event in json.loads((tmp_path / "a.json").read_text())["traceEvents"]
              if event["name"].startswith("Total ")}
    report = analyze(tmp_path / "a.json")
    assert summed(report) == pytest.approx(theirs["ExecuteCompiler"], abs=2000)
    assert functions(report)["Backend"]["total"] == pytest.approx(theirs["Backend"], abs=2000)


def test_jfr_equals_jfr_print(tmp_path):
    (tmp_path / "Cart.java").write_text(JAVA)
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", "Cart.java", cwd=tmp_path)
    run("java", "-XX:TieredStopAtLevel=1",
        "-XX:StartFlightRecording=filename=r.jfr,settings=profile,jdk.ExecutionSample#period=2ms",
        "shop.Cart", cwd=tmp_path)
    recording = tmp_path / "r.jfr"
    printed = run("jfr", "print", "--json", "--stack-depth", "64", "--events",
                  "ExecutionSample,ObjectAllocationSample", recording).stdout
    lines, allocated = Counter(), 0
    for event in json.loads(printed)["recording"]["events"]:
        allocated += event["values"].get("weight", 0)
        if event["type"] == "jdk.ExecutionSample":
            top = next(frame for frame in event["values"]["stackTrace"]["frames"]
                       if not frame["method"]["hidden"])
            name = f"{top['method']['type']['name']}/{top['method']['name']}".replace("/", ".")
            lines[name, top["lineNumber"]] += 1

    report = analyze(recording)
    assert report["unit"] == "samples" and summed(report) == lines.total()
    assert own_lines(report) == {place: count for place, count in lines.items() if place[1] > 0}
    assert functions(report)["shop.Cart$Line.cold"]["file"] == "shop/Cart.java"
    assert (report["threads"][0]["name"], report["threads"][0]["role"]) == ("main", "main")
    assert "shop.Cart.main;shop.Cart.lambda$main$0;shop.Cart$Line.cold()" in stacks_of(recording)
    assert summed(analyze(recording, "--cost", "bytes")) == allocated
    assert "no events for the cost 'cpu'" in perfctl("analyze", recording, "--cost", "cpu",
                                                     status=2).stderr
    assert_read_in_any_form(recording, is_text=False)

    whole = recording.read_bytes()
    assert b"cut short" in piped(whole[:-1], "analyze", "-", status=2).stderr
    joined = piped(whole * 2 + whole[:500], "analyze", "-", "--json", "--top", "0")
    assert summed(json.loads(joined.stdout)) == 2 * lines.total() and b"cut short" in joined.stderr


def test_gperftools_equals_its_pprof(tmp_path):
    native = build(tmp_path, "app.c", NATIVE, compiler=["gcc", "-O2", "-g"])
    path = tmp_path / "cpu"
    run(native, env={**os.environ, "LD_PRELOAD": "libprofiler.so.0", "CPUPROFILE": str(path),
                     "CPUPROFILE_FREQUENCY": "200"})
    said = run("google-pprof", "--text", native, path).stdout
    theirs = {name: (int(own), int(total)) for own, total, name in
              re.findall(r"(?m)^ *(\d+) +\S+ +\S+ +(\d+) +\S+ (spin|mix)\b", said)}
    report = analyze(path, "--cost", "samples", cwd=tmp_path)
    assert f"Total: {summed(report):.0f} samples" in said and "spin" in theirs
    assert theirs == {name: (row["self"], row["total"]) for name, row in functions(report).items()
                      if name in theirs}
    assert functions(report)["main"]["total"] >= theirs["spin"][1]
    assert own_lines(report)["mix", 3] == theirs["mix"][0]
    assert summed(analyze(path)) == summed(report) * 5_000_000
    assert_read_in_any_form(path, is_text=False)
    assert b"cut short" in piped(path.read_bytes()[:100], "analyze", "-", status=2).stderr


def test_addresses_that_samply_leaves_get_their_names(tmp_path):
    """In this program, addresses in memory are not offsets in the file."""
    native = build(tmp_path, "app.c", NATIVE, "-Wl,--section-start=.text=0x50000", compiler=["gcc"])
    start = int(re.search(r"(\w+) T spin", run("nm", native).stdout)[1], 16)
    thread = {"stringArray": [hex(start)], "resourceTable": {"lib": [0]},
              "funcTable": {"name": [0], "resource": [0]}, "stackTable": {"frame": [0]},
              "frameTable": {"func": [0], "address": [start]},
              "samples": {"stack": [0, 0], "threadCPUDelta": [700, 50]}}
    library = {"path": str(native)}
    profile = {"meta": {"sampleUnits": {"threadCPUDelta": "\u00b5s"}}, "libs": [library],
               "threads": [thread]}
    path = tmp_path / "profile.json"
    path.write_text(json.dumps(profile))
    assert stacks_of(path) == {"spin": 2} and stacks_of(path, "--cost", "cpu") == {"spin": 750_000}

    library["codeId"] = "0123abcd"
    path.write_text(json.dumps(profile))
    assert stacks_of(path) == {"[app]": 2}
