"""perf.data, which perfctl reads by itself: its stacks and lines must be those that perf finds."""

import collections
import os
import re
import struct
import subprocess

import pytest

from programs import perfctl, run
from recordings import analyze, build, functions, stacks

SOURCE = r"""#include <csignal>
#include <cstdlib>
#include <ctime>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>
#define KEEP __attribute__((noinline))
volatile unsigned long sink;
namespace { struct Mixer { static inline __attribute__((always_inline)) void mix(int n) {
    for (int i = 0; i < n; i++) sink = sink * 3 + i; // inlined
} }; }
KEEP void hot(const std::vector<int> &counts) {
    Mixer::mix(counts[0]); // calls mix
    for (int i = 0; i < counts[1]; i++) sink = sink / (i | 1) + 7; // own
}
KEEP void work(clock_t ms) {
    const std::vector<int> counts{200000, 50000};
    for (clock_t end = clock() + ms * 1000; clock() < end;) hot(counts); // calls hot
}
void on_signal(int) { work(20); sink = 1; }
KEEP void signaled() { signal(SIGUSR1, on_signal); raise(SIGUSR1); sink = 2; }
KEEP void child() { work(20); _exit(0); }
int main() {
    if (fork() == 0) child();
    wait(0), signaled(), work(60);
}
"""
MIX = "(anonymous namespace)::Mixer::mix"


def line_of(comment):
    return next(i for i, line in enumerate(SOURCE.split("\n"), 1) if line.endswith(comment))


def sample(folder, *options, compiler=("g++",), output="perf.data"):
    """A shell starts the program, so that its process has had other mappings before."""
    build(folder, "app.cc", SOURCE, "-O2", "-g", compiler=compiler)
    with open(folder / "perf.data", "wb") if output == "-" else open(os.devnull, "wb") as out:
        done = subprocess.run(["perf", "record", "-N", "-o", output, "-e", "cpu-clock:u", "-F",
                               "4999", *options, "--", "sh", "-c", "exec ./app"],
                              cwd=folder, stdout=out, stderr=subprocess.PIPE)
    if done.returncode != 0:
        pytest.skip(f"perf cannot sample here: {done.stderr}")
    return folder / "perf.data"


def own_lines(report):
    found = collections.Counter()
    for function in report["functions"]:
        for line in function["lines"]:
            if line["file"] == "app.cc" and line["self"]:
                found[line["line"]] += line["self"]
    return found


def test_lines_and_functions_equal_perf_reports(tmp_path):
    data = sample(tmp_path)
    said = run("perf", "report", "-i", data, "--stdio", "--dsos", "app", "-F", "period,srcline")
    theirs = collections.Counter()
    for period, line in re.findall(r"(\d+) +app\.cc:(\d+)", said.stdout):
        theirs[int(line)] += int(period)
    report = analyze(data, "--no-inline", cwd=tmp_path)
    assert own_lines(report) == theirs and theirs[line_of("inlined")] > 0
    said = run("perf", "report", "-i", data, "--stdio", "-F", "period,sym").stdout
    assert functions(report)["hot"]["self"] == int(re.search(r"(\d+) +\[.\] hot", said)[1])

    build(tmp_path, "app.cc", SOURCE, "-O1", compiler=["g++"])
    report = analyze(data, env={**os.environ, "HOME": str(tmp_path)})
    assert report["functions"][0]["name"] == "[app]" and "was rebuilt" in report["warnings"][0]


@pytest.mark.parametrize("compiler, options, output", [
    (["g++"], ["-z"], "perf.data"), (["clang++", "-gsplit-dwarf"], [], "-")])
def test_stacks_are_unwound_with_their_inlined_frames(tmp_path, compiler, options, output):
    data = sample(tmp_path, "--call-graph", "dwarf,16384", "--user-callchains", "-m", "256",
                  *options, compiler=compiler, output=output)
    found = "\n".join(stacks(data))
    for callers in ("main", "main;child", "main;signaled;.*;on_signal"):
        assert re.search(rf"^_start;.*;{callers};work;hot;{re.escape(MIX)}$", found, re.M), found
    ours = functions(analyze(data, cwd=tmp_path))
    assert not any("operator[]" in name for name in ours), "a library's stays with its caller"
    assert (ours[MIX]["file"], ours[MIX]["lines"][0]["line"]) == ("app.cc", line_of("inlined"))
    for caller, comment, callee in (("hot", "calls mix", MIX), ("work", "calls hot", "hot")):
        [line] = [line for line in ours[caller]["lines"] if line["line"] == line_of(comment)]
        assert line["total"] - line["self"] == pytest.approx(ours[callee]["total"], rel=0.1)

    text = perfctl("analyze", data, "--function", "hot", cwd=tmp_path).stdout
    assert re.search(rf"\d% +[\d.]+% +{line_of('own')} +for \(int i = 0; i < counts", text), text
    assert text.endswith(f"{line_of('own') + 1}  }}\n"), "it ends where the function does"
    text = perfctl("analyze", data, cwd=tmp_path).stdout
    assert re.search(rf"Hottest lines\n.*% +app\.cc:{line_of('inlined')} .*for \(int", text, re.S)


def test_separate_symbols_are_found_and_a_cut_file_gives_its_start(tmp_path):
    data = sample(tmp_path)
    whole = analyze(data, cwd=tmp_path)
    run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd=tmp_path)
    assert own_lines(analyze(data, cwd=tmp_path)) == own_lines(whole)

    start, size = struct.unpack_from("QQ", data.read_bytes(), 40)  # of the samples
    data.write_bytes(data.read_bytes()[:start + size * 3 // 4])
    part = analyze(data, cwd=tmp_path)
    assert "cut short" in part["warnings"][0] and part["cost"] == "cpu-clock:u"
    assert 0 < own_lines(part).total() < own_lines(whole).total()
