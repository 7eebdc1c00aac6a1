"""Goals that are no throughput, in sessions, compare, track and bisect."""

import json
import shlex

import pytest
from dashboards import Site
from programs import BIN, run
from projects import by_patch, outcomes

CONFIG = """
benchmark:
  run: sh bench.sh
  {}
behavior: {{digest: '^answer.*'}}
hypotheses: {{patches: patches, tunings: false}}
"""


def prints(project, figures, settings):
    """A benchmark that prints what its file `figures` says."""
    project.write("bench.sh", "echo answer 42; cat figures\n")
    project.write("figures", figures + "\n")
    project.write("perfctl.yaml", CONFIG.format("\n  ".join([*settings, "fixed_duration: true"])))
    return project.commit()


def compare(old, new, *options, status=0):
    commands = [f"printf '%s\\n' {shlex.quote(text)}" for text in (old, new)]
    return run(BIN / "perfctl", "compare", *commands, *options, status=status)


def test_compare_goes_by_the_unit():
    metric = ["--metric", r"time: ([0-9.]+)"]
    slower = compare("time: 900 us", "time: 1.2 ms", *metric, "--fail-if-slower", "2%", status=3)
    assert "lower by 25.0%" in slower.stdout and "900 us" in slower.stdout
    assert "1,200 us" in slower.stdout
    assert "cannot be compared" in compare("time: 9 ms", "time: 9 MB", *metric, status=1).stderr
    cost = compare("misses 8", "misses 4", "--metric", r"misses (\d+)", "--better", "lower",
                   "--json")
    assert json.loads(cost.stdout)["gain_pct"] == pytest.approx(100)


def test_a_session_speaks_the_users_unit(project):
    prints(project, "took 412 ns/op", [r"metric: 'took ([0-9.]+)'"])
    project.edit_patch("1-slower", "figures", "412 ns/op", "2.06 us/op")
    project.edit_patch("2-other", "figures", "412 ns/op", "58 B/op")
    project.edit_patch("3-faster", "figures", "412 ns/op", "58 ns/op")
    session = project.start("--target-gain", "300%", status=0)
    assert outcomes(session) == {"1-slower": ("rejected", "slower"),
                                 "2-other": ("rejected", "run_failed"),
                                 "3-faster": ("accepted", "faster")}
    assert session["baseline_tps"] == pytest.approx(1e9 / 412)
    assert (session["unit"], session["better"]) == ("ns/op", "lower")
    change = "412 ns/op -> 58.0 ns/op"
    assert change in project.git("log", "--format=%s", session["branch"])
    assert change in project.perfctl("report", "--markdown").stdout
    number = by_patch(session)["3-faster"]["number"]
    site, page = Site(project.home), f"/sessions/{session['session']}"
    for text in (project.perfctl("status").stdout, project.perfctl("report").stdout,
                 project.perfctl("hypothesis", "show", str(number)).stdout,
                 site.get(page).text, site.get(f"{page}/hypotheses/{number}").text):
        assert "412 ns/op" in text and "58.0 ns/op" in text and "TPS" not in text


SUITE = "BenchmarkFind-2 \t 9\t 400 ns/op\nBenchmarkSort-2 \t 9\t 100 ns/op"


def test_compare_gives_each_result_an_interval_and_the_limit():
    traded = SUITE.replace("400", "100").replace("Sort-2 \t 9\t 100", "Sort-2 \t 9\t 150")
    options = ["--metric", "go", "--goal", "*Find", "--json"]
    result = json.loads(compare(SUITE, traded, *options).stdout)
    assert result["gain_pct"] == pytest.approx(300)
    assert {each["name"]: (each["before"], each["after"], round(each["change_low_pct"]))
            for each in result["metrics"]} == {"BenchmarkFind": (400, 100, -75),
                                               "BenchmarkSort": (100, 150, 50)}
    assert result["pairs"] > 8, "two results share the error rate"
    refused = compare(SUITE, traded, "--metric", "go", "--fail-if-slower", "10%", status=3)
    assert "BenchmarkSort: The metric changes by +50.0%" in refused.stdout
    compare(SUITE, traded, "--metric", "go", "--fail-if-slower", "60%")


def test_a_goal_picks_a_result_and_the_others_must_stay(project):
    prints(project, SUITE, ["metric: go", "goal: BenchmarkFnd"])
    refusal = project.perfctl("start", "--target-gain", "50%", status=None)
    assert refusal.returncode in (1, 2)
    assert "it has BenchmarkFind, BenchmarkSort" in refusal.stdout + refusal.stderr
    prints(project, SUITE, ["metric: go", "goal: BenchmarkFind"])
    project.edit_patch("1-drops", "figures", SUITE, "BenchmarkFind-2 \t 9\t 10 ns/op")
    project.edit_patch("2-faster", "figures", "400", "200")
    session = project.start("--target-gain", "50%", status=0)
    assert outcomes(session) == {"1-drops": ("rejected", "run_failed"),
                                 "2-faster": ("accepted", "faster")}
    assert "no longer gives the result BenchmarkSort" in by_patch(session)["1-drops"]["detail"]
    assert (session["goal"], session["improvement_pct"]) == ("BenchmarkFind", pytest.approx(100))


def test_history_knows_that_a_longer_time_is_slower(project):
    good = prints(project, "took 900 us", [r"metric: 'took ([0-9.]+)'"])
    project.write("figures", "took 1.8 ms\n")
    slow = project.commit()
    last = project.commit()
    compared = project.perfctl("compare", "--revs", good, slow, "--fail-if-slower", "2%", status=3)
    assert "1,800 us" in compared.stdout
    tracked = project.perfctl("track", "--pairs", "8", good, slow).stdout
    assert "-50.0%" in tracked and "1,800 us" in tracked
    assert project.json("bisect", good, last)["commit"] == slow


def test_a_latency_can_be_the_goal(project):
    prints(project, "rate 900/s, p99: 12 ms", [r"metric: 'rate (\d+)'", "goal: p99"])
    project.edit_patch("1-busier", "figures", "900/s, p99: 12", "1800/s, p99: 24")
    project.edit_patch("2-steadier", "figures", "12 ms", "3000 us")
    session = project.start("--target-gain", "50%", status=0)
    assert outcomes(session) == {"1-busier": ("rejected", "slower"),
                                 "2-steadier": ("accepted", "faster")}
    assert "12.0 ms -> 3.00 ms" in project.git("log", "--format=%s", session["branch"])


def test_memory_can_be_the_goal(project):
    project.write("bench.sh", "dd if=/dev/zero of=/dev/null bs=24M count=1\nsleep 0.1\n"
                  "echo answer 42; echo Average TPS: 10\n")
    project.write("perfctl.yaml", CONFIG.format("goal: memory"))
    project.commit()
    project.edit_patch("lean", "bench.sh", "24M", "8M")
    session = project.start("--target-gain", "50%", status=0)
    assert outcomes(session) == {"lean": ("accepted", "faster")}
    assert (session["goal"], session["unit"]) == ("memory", "MB")
    assert 24e6 < 1 / session["baseline_tps"] < 40e6


def test_cpu_time_counts_for_each_operation_of_a_harness():
    work = "i=0; while [ $i -lt 3000 ]; do i=$((i+1)); done; echo BenchmarkX 1 {} ns/op"
    compared = run(BIN / "perfctl", "compare", work.format(1000), work.format(10), "--metric", "go",
                   "--goal", "cpu", "--json")
    assert json.loads(compared.stdout)["gain_pct"] > 1000


def test_a_history_outlives_a_result_that_is_not_its_goal(project):
    first = prints(project, SUITE, ["metric: go", "goal: BenchmarkFind"])
    project.write("figures", "BenchmarkFind-2 \t 9\t 200 ns/op\n")
    assert "+100.0%" in project.perfctl("track", "--pairs", "8", first, project.commit()).stdout
