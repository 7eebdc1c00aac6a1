"""Profiles that runtimes and compilers write of themselves, against those tools' own figures."""

import json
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
