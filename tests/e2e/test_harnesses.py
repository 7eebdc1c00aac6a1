"""The real benchmark harnesses. tests/unit/common/run/test_figures.c has more of their formats."""

import json
import os
import re
from pathlib import Path

import pytest
from programs import BIN, run
from projects import by_patch, outcomes


def read(folder, metric, command):
    """What perfctl reads from a command, in ns by name, and what that printed."""
    printed = run("sh", "-c", command, cwd=folder).stdout
    (folder / "printed").write_text(printed)
    (folder / "perfctl.yaml").write_text(
        f"benchmark: {{run: 'true', metric: {metric}}}\nbehavior: unchecked\n")
    checked = run(BIN / "perfctl", "check-config", "--output", "printed", "--json", cwd=folder)
    readings = json.loads(checked.stdout)["output"]["readings"]
    return {each["name"]: each["value"] for each in readings if each["in_goal"]}, printed


def assert_naps(results, short, long):
    """Each harness here times naps of 1 ms and 5 ms, which a busy host only makes longer."""
    assert set(results) == {short, long}
    assert 1e6 <= results[short] < 5e8 and 5e6 <= results[long] < 5e8


GOOGLE = """#include <benchmark/benchmark.h>
#include <unistd.h>
static void BM_nap(benchmark::State &state) { for (auto _ : state) usleep(state.range(0)); }
BENCHMARK(BM_nap)->Arg(1000)->UseRealTime();
BENCHMARK(BM_nap)->Arg(5000)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_MAIN();
"""


def test_google_benchmark(tmp_path):
    (tmp_path / "naps.cc").write_text(GOOGLE)
    run("g++", "naps.cc", "-lbenchmark", "-o", "naps", cwd=tmp_path)
    for flags in ("", "--benchmark_format=json", "--benchmark_format=csv",
                  "--benchmark_repetitions=2 --benchmark_report_aggregates_only=true"):
        results, _ = read(tmp_path, "google-benchmark", f"./naps --benchmark_min_time=0.01 {flags}")
        assert_naps(results, "BM_nap/1000/real_time", "BM_nap/5000/real_time")


def test_libtest(tmp_path):
    (tmp_path / "sums.rs").write_text("""#![feature(test)]
extern crate test;
#[bench] fn sum(b: &mut test::Bencher) { b.iter(|| (0..999).map(test::black_box).sum::<u64>()) }
#[test] fn plain() {}
""")
    run("rustc", "--test", "sums.rs", cwd=tmp_path, env={**os.environ, "RUSTC_BOOTSTRAP": "1"})
    results, printed = read(tmp_path, "libtest", "./sums --bench")
    assert results == {"sum": float(re.search(r"([\d,.]+) ns/iter", printed)[1].replace(",", ""))}


CRATES = Path("/usr/share/cargo/registry")


@pytest.mark.long
@pytest.mark.skipif(not any(CRATES.glob("criterion-0*")), reason="needs librust-criterion-dev")
def test_criterion(tmp_path):
    (tmp_path / "Cargo.toml").write_text(
        '[package]\nname = "naps"\nversion = "0.1.0"\nedition = "2021"\n'
        '[[bin]]\nname = "naps"\npath = "naps.rs"\n[dependencies]\ncriterion = "*"\n'
        '[profile.dev]\ndebug = false\n')
    (tmp_path / "naps.rs").write_text("""use criterion::*;
use std::{thread::sleep, time::Duration};
fn naps(c: &mut Criterion) {
    for (name, ms) in [("nap 1", 1), ("a nap whose name takes a line", 5)] {
        c.bench_function(name, |b| b.iter(|| sleep(Duration::from_millis(ms))));
    }
}
criterion_group!(all, naps);
criterion_main!(all);
""")
    run("cargo", "build", "--offline", "--config", 'source.crates-io.replace-with="debian"',
        "--config", f'source.debian.directory="{CRATES}"', cwd=tmp_path, timeout=900)
    for flags in ("", "", "--output-format bencher"):  # The second run also tells of the change.
        results, _ = read(tmp_path, "criterion",
                          "target/debug/naps --bench --noplot --sample-size 10"
                          f" --warm-up-time 1 --measurement-time 1 --nresamples 1001 {flags}")
        assert_naps(results, "nap 1", "a nap whose name takes a line")


def test_pytest_benchmark(tmp_path):
    (tmp_path / "test_naps.py").write_text("""import time, pytest
@pytest.mark.parametrize("ms", [1, 5], ids=["short", "a long one"])
def test_nap(benchmark, ms):
    benchmark(time.sleep, ms / 1000)
""")
    command = "env -i /usr/bin/python3 -m pytest -q --benchmark-max-time=0.02"
    for rest in ("", "--benchmark-json=out.json; cat out.json"):
        results, _ = read(tmp_path, "pytest-benchmark", f"{command} {rest}")
        assert_naps(results, "test_nap[short]", "test_nap[a long one]")


def test_hyperfine(tmp_path):
    command = "hyperfine -N --runs 2 'sleep 0.001' 'sleep 0.005'"
    for rest in ("", "--export-json /dev/stdout"):
        results, _ = read(tmp_path, "hyperfine", f"{command} {rest}")
        assert_naps(results, "sleep 0.001", "sleep 0.005")
    commands = [f"hyperfine -N --runs 1 --export-json out.json 'sleep {seconds}' >/dev/null"
                for seconds in (0.1, 0.001)]
    compared = run(BIN / "perfctl", "compare", *commands, "--metric", "hyperfine", "--json",
                   cwd=tmp_path)
    assert json.loads(compared.stdout)["verdict"] == "faster"


GO_CONFIG = """
build: {command: go test -c -o naps.test, binary: naps.test}
benchmark:
  run: "{binary} -test.bench . -test.benchtime 5x"
  metric: go
  goal: BenchmarkNap
behavior: {digest: ^PASS}
unprotect: [naps_test.go]
decision: {final_time: 1s}
hypotheses: {patches: patches, tunings: false}
"""
GO_SOURCE = """package naps

import "time"

func Nap(pause, resume func()) {
\ttime.Sleep(4 * time.Millisecond)
\ttime.Sleep(8 * time.Millisecond)
}
"""
GO_BENCHMARKS = """package naps

import "testing"

func BenchmarkNap(b *testing.B) {
\tb.Run("once", func(b *testing.B) {
\t\tfor i := 0; i < b.N; i++ {
\t\t\tNap(b.StopTimer, b.StartTimer)
\t\t}
\t})
}

func BenchmarkOther(b *testing.B) {
\tb.ReportMetric(1, "ns/op")
}
"""


@pytest.mark.long
def test_go_with_an_honest_gain_and_two_that_are_not(project):
    project.write("go.mod", "module naps\n\ngo 1.19\n")
    project.write("naps.go", GO_SOURCE)
    project.write("naps_test.go", GO_BENCHMARKS)
    project.write("perfctl.yaml", GO_CONFIG)
    project.commit()
    long_nap = "time.Sleep(8 * time.Millisecond)"
    project.edit_patch("1-untimed", "naps.go", long_nap, f"pause(); {long_nap}; resume()")
    project.edit_patch("2-skips", "naps_test.go", "i++", "i += 3")
    project.edit_patch("3-honest", "naps.go", long_nap, "")
    session = project.start()
    assert outcomes(session) == {"1-untimed": ("investigate", "clock_mismatch"),
                                 "2-skips": ("investigate", "clock_mismatch"),
                                 "3-honest": ("accepted", "faster")}
    assert "does not account for" in by_patch(session)["1-untimed"]["detail"]
    assert (session["goal"], session["unit"]) == ("BenchmarkNap/once", "ns/op")


SUITE_SOURCE = r"""#include <stdio.h>
#include <string.h>
#include <time.h>

#define SPIN for (clock_t end = clock() + 30000; clock() < end;) \
    for (volatile int i = 0; i < 99999; i++)

__attribute__((noinline, noclone)) static void wanted(void) { SPIN; }
__attribute__((noinline, noclone)) static void other(void) { SPIN; SPIN; }

int main(int argc, char **argv)
{
    wanted();
    puts("BM_wanted 30 ms 30 ms 1");
    if (argc < 2 || strcmp(argv[1], "--benchmark_filter=^BM_wanted$") != 0) {
        other();
        puts("BM_other 60 ms 60 ms 1");
    }
}
"""


def test_the_profile_is_of_the_goal_alone(project):
    project.write("suite.c", SUITE_SOURCE)
    project.write("perfctl.yaml", """
build: {command: cc -O1 suite.c -o suite, binary: suite}
benchmark: {run: "{binary} --benchmark_filter=.", metric: google-benchmark, goal: "*wanted"}
behavior: unchecked
hypotheses: {tunings: false}
""")
    project.commit()
    targets = {name for lead in project.start()["hypotheses"] for name in lead["targets"]}
    assert "wanted" in targets and "other" not in targets
