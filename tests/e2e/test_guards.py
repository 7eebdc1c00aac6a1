"""What a gain may cost: memory, CPU time, latency, set-up, other results, workloads and seeds."""

import json
import re
from unittest.mock import ANY

import pytest

from projects import Project, by_patch, outcomes

# Its patches change no function, so whether a profile explains their gain is chance.
ACCEPTED, HELD = ("accepted", ANY), ("investigate", "guard_failed")

# It mostly sleeps, and prints made-up figures, so that a busy host changes no verdict.
SOURCE = r"""#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double setting(const char *name, double usual)
{
    FILE *file = fopen(name, "r");
    if (file != NULL && (fscanf(file, "%lf", &usual) != 1 || fclose(file) != 0)) abort();
    return usual;
}

/* The product of a file for each patch, so that patches never conflict. */
static double factor(const char *name)
{
    double product = 1;
    for (char patch = 'a'; patch <= 'h'; patch++) {
        char path[64];
        snprintf(path, sizeof path, "%s-%c.cfg", name, patch);
        product *= setting(path, 1);
    }
    return product;
}

static void *spin(void *unused) { for (;;) {} }

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    const long seed = atol(getenv("PERFCTL_SEED") ?: "1");
    if (strcmp(mode, "prepare") == 0) return usleep(setting("prepare_ms", 0) * 1000);
    if (strcmp(mode, "serve") == 0) {
        usleep(setting("prepare_ms", 0) * 1000);
        return puts("ready") + fflush(stdout) + pause();
    }
    if (strcmp(mode, "xml") == 0) {
        FILE *out = fopen("out.xml", "w");
        fprintf(out, "<%g>", factor("xml_result"));
        return !printf("Average TPS: %f\n", 100 * factor("xml"));
    }
    if (strcmp(mode, "list") == 0) return !printf("%g\n", factor("list_result"));
    const size_t size = setting("mb", 0) * factor("memory") * 1e6;
    char *volatile memory = malloc(size + 1);
    memset(memory, 1, size);
    for (const double end = setting("cpu_ms", 0) * factor("cpu") * 1000; clock() < end;) {}
    if (setting("spins", 0)) pthread_create(&(pthread_t){0}, NULL, spin, NULL);
    usleep(setting("sleep_ms", 0) * 1000 / factor("speed"));
    const double speed = factor("speed") / (seed % 10 == 3 ? factor("slow") : 1);
    printf("Average TPS: %f\np99: %f ms\n", 100 * speed, 10 * factor("p99"));
    printf("BenchmarkA-2 1000 %f ns/op\nBenchmarkB-2 1000 %f ns/op\nBenchmarkC-2 1000 7 ns/op\n",
           400 / speed, 50 * factor("other"));
    return !printf("State: %ld\n", seed);
}
"""

CONFIG = r"""build: {command: gcc -pthread -o app app.c, binary: app}
benchmark:
  run: ./app
  fixed_duration: true
behavior:
  digest: 'State: (\w+)'
  sanitizers: false
hypotheses: {tunings: false, patches: patches}
"""


class App(Project):
    def configure(self, benchmark="", rest="", **files):
        self.write("app.c", SOURCE)
        self.write("perfctl.yaml", CONFIG.replace("behavior:", f"{benchmark}\nbehavior:") + rest)
        for name, value in files.items():
            self.write(name, str(value))
        (self.path / "patches").mkdir(exist_ok=True)
        self.commit()

    def change(self, name, speed=1.5, files=(), **factors):
        letter = name[0]
        for key, value in {"speed": speed, **factors}.items():
            self.write(f"{key}-{letter}.cfg", str(value))
        for key, value in dict(files).items():
            self.write(key, str(value))

    def offer(self, name, **changes):
        with self.patch(name):
            self.change(name, **changes)


@pytest.fixture
def app(shared_home, tmp_path):
    with App(shared_home, tmp_path / "app") as project:
        yield project


def metric(row, name, workload=None):
    return next(m for m in row["metrics"] if (m["name"], m["workload"]) == (name, workload))


def test_a_gain_may_not_cost_memory_or_latency_and_limits_count_from_the_baseline(app):
    app.configure(mb=30, sleep_ms=20)
    app.offer("a-memory", memory=4)
    app.offer("b-p99", p99=3)
    app.offer("c-share", p99=1.21)
    app.offer("d-second-share", p99=1.21)
    session = app.start()
    assert outcomes(session) == {"a-memory": HELD, "b-p99": HELD, "c-share": ACCEPTED,
                                 "d-second-share": HELD}
    patches = by_patch(session)
    assert metric(patches["b-p99"], "p99") == {
        "workload": None, "name": "p99", "unit": "ns", "better": "lower", "before": 10e6,
        "after": 30e6, "change_pct": pytest.approx(200), "change_low_pct": pytest.approx(200),
        "change_high_pct": pytest.approx(200), "guard": "p99", "limit_pct": 25, "outcome": "over",
        "doubt": "The metric `p99` goes 10.0 ms -> 30.0 ms (+200.0%), which is over its limit of "
                 "25% (`guards.p99`)."}
    assert metric(patches["a-memory"], "memory")["after"] == pytest.approx(121e6, rel=0.03)
    assert "+46.4% with the accepted patches" in patches["d-second-share"]["detail"]
    message = " ".join(app.git("log", "-1", "--format=%B", patches["c-share"]["commit"]).split())
    assert "p99 10.0 ms -> 12.1 ms (+21.0%)" in message
    assert [m["name"] for m in session["metrics"]] == ["p99", "cpu", "memory"]
    assert metric(session, "p99")["after"] == pytest.approx(12.1e6)
    assert re.search(r"p99 +10.0 ms +12.1 ms +\+21.0%", app.perfctl("report").stdout)
    assert "| p99 " in app.perfctl("report", "--markdown").stdout

    # A person's word sets a new level, and the final figure does not undo it.
    app.perfctl("hypothesis", "accept", str(patches["b-p99"]["number"]))
    app.offer("e-free")
    app.perfctl("hypothesis", "add", "--patch", "patches/e-free.patch")
    session = app.json("resume", "--target-gain", "200%")
    assert [outcomes(session)[name] for name in ("b-p99", "e-free")] == [ACCEPTED] * 2


@pytest.mark.long
def test_a_waiver_is_only_for_the_limits_that_its_patch_broke(app):
    app.configure(mb=10, sleep_ms=20)
    app.offer("a-share", p99=1.245)
    app.offer("b-memory", memory=4, p99=1.009)  # too little to hold it, but the sum is over
    held = by_patch(app.start())["b-memory"]
    app.perfctl("hypothesis", "accept", str(held["number"]))
    session = app.json("resume", "--target-gain", "100%", status=3)
    assert outcomes(session) == {"a-share": ACCEPTED, "b-memory": ACCEPTED}
    assert [metric(session, name)["outcome"] for name in ("p99", "memory")] == ["over"] * 2
    assert "`p99`" in session["detail"] and "`memory`" not in session["detail"]


@pytest.mark.parametrize("figure", ["wall", r"sec:\s+([0-9.]+)"], ids=["wall", "pattern"])
def test_p99_is_guarded_whatever_the_metric(app, figure):
    report = "     99%%   %d.00ms\nRequests/sec: 500.00\n"
    app.configure(f"  metric: '{figure}'", report=report % 10)
    app.replace("perfctl.yaml", "./app\n  fixed_duration: true", "cat report; ./app | grep State")
    app.commit()
    app.write("report", report % 30)
    app.commit()
    result = app.json("compare", "--revs", "HEAD~", "HEAD", "--fail-if-slower", "500%", status=3)
    p99 = metric(result, "p99")
    assert (p99["before"], p99["after"], p99["outcome"]) == (10e6, 30e6, "over")


def test_a_limit_of_ones_own_rejects_and_trifles_and_guards_that_are_off_pass(app):
    app.configure(rest="guards: {p99: 100%, cpu: off}\n", mb=1, cpu_ms=2)
    app.offer("a-p99", p99=3)
    app.offer("b-little", memory=4, p99=1.9, cpu=10)
    session = app.start()
    assert outcomes(session) == {"a-p99": ("rejected", "guard_failed"), "b-little": ACCEPTED}
    assert metric(by_patch(session)["b-little"], "cpu")["outcome"] == "off"


def test_cpu_time_is_for_the_same_work(app):
    app.configure(cpu_ms=15)
    app.replace("perfctl.yaml", "run: ./app", "run: ./app & sleep 0.15; wait")
    app.commit()
    app.offer("a-spins", speed=1.2, cpu=3)
    app.offer("b-does-twice-the-work", speed=2, cpu=2)
    assert outcomes(app.start()) == {"a-spins": HELD, "b-does-twice-the-work": ACCEPTED}


@pytest.mark.long
def test_a_second_thread_that_spins_is_held(app):
    app.configure(sleep_ms=200)
    app.offer("a-spins", files={"spins": 1})
    session = app.start()
    assert outcomes(session) == {"a-spins": HELD}
    assert metric(by_patch(session)["a-spins"], "cpu")["outcome"] == "over"


def test_with_cpu_time_as_the_goal_the_metric_is_guarded(app):
    app.configure("  goal: cpu", "decision: {final_time: 1s}\n", cpu_ms=20)
    app.replace("perfctl.yaml", "  fixed_duration: true\n", "")
    app.commit()
    app.offer("a-trades", speed=0.8, cpu=0.3)
    app.offer("b-saves", speed=1, cpu=0.3)
    assert outcomes(app.start()) == {"a-trades": HELD, "b-saves": ACCEPTED}


@pytest.mark.parametrize("setup", [
    "prepare: ./app prepare",
    pytest.param("service: {command: ./app serve, ready: ready}", marks=pytest.mark.long)])
def test_work_that_only_moves_into_the_set_up_is_no_gain(app, setup):
    app.configure(f"  {setup}", sleep_ms=120)
    app.offer("a-moved", speed=4, files={"prepare_ms": 90})
    app.offer("b-saved", speed=4, files={"prepare_ms": 8})
    session = app.start()
    assert outcomes(session) == {"a-moved": HELD, "b-saved": ACCEPTED}
    assert "`prepare`" in by_patch(session)["a-moved"]["detail"]


def test_the_other_results_of_a_suite_must_not_get_worse(app):
    app.configure("  metric: go\n  goal: BenchmarkA")
    app.offer("a-trades", other=1.1)
    app.offer("b-fair", other=1.01)
    session = app.start()
    assert outcomes(session) == {"a-trades": HELD, "b-fair": ACCEPTED}
    changes = {m["name"]: round(m["change_high_pct"])
               for m in by_patch(session)["b-fair"]["metrics"] if m["guard"] == "workloads"}
    assert changes == {"BenchmarkA": -33, "BenchmarkB": 1, "BenchmarkC": 0}


WORKLOADS = """  files: [out.xml]
workloads:
  xml: {run: ./app xml}
  list: {run: ./app list > list.txt, metric: wall}
"""


def test_workloads_must_stay_as_fast_and_give_the_same_results(app):
    app.configure()
    app.replace("perfctl.yaml", "hypotheses:", WORKLOADS + "hypotheses:")
    app.commit()
    app.offer("a-slows", xml=0.9)
    app.offer("b-changes-a-file", xml_result=2)
    app.offer("c-changes-its-output", list_result=2)
    app.offer("d-fair", xml=0.99)
    session = app.start()
    wrong = ("rejected", "behavior_changed")
    assert outcomes(session) == {"a-slows": HELD, "b-changes-a-file": wrong,
                                 "c-changes-its-output": wrong, "d-fair": ACCEPTED}
    assert "`xml`: out.xml differs" in by_patch(session)["b-changes-a-file"]["detail"]
    assert metric(session, "throughput", "xml")["change_pct"] == pytest.approx(-1)
    assert not [note for note in session["notes"] if "behavior`" in note]


def test_a_workload_that_fails_stops_the_session_before_any_trial(app):
    app.configure(rest="workloads: {broken: {run: exit 7}}\n")
    assert "The workload `broken` failed on the baseline" in app.start(status=1)["detail"]
    assert re.search("in the workload `broken`, .*status 7",
                     app.perfctl("check-config", "--run", status=1).stderr)


@pytest.mark.parametrize("workloads, outcome", [
    ("{silent: {run: ./app xml}, same: {run: ./app again}}", ("investigate", "hard_coded")),
    ("{other: {run: ./app | tr 1 2}}", ACCEPTED)], ids=["none", "one"])
def test_only_a_workload_with_its_own_results_vouches_for_a_tenfold_gain(app, workloads, outcome):
    app.configure(rest=f"workloads: {workloads}\n")
    app.offer("a-leaps", speed=20)
    assert app.json("check-config", "--run")["run"]["tps"] == 100
    assert outcomes(app.start()) == {"a-leaps": outcome}


def test_a_patch_that_is_slow_on_one_seed_in_ten_is_held(app):
    app.configure("  env: {INPUT: '{seed}'}")
    app.offer("a-slow", slow=9)
    app.offer("b-fair")
    session = app.start()
    slow = by_patch(session)["a-slow"]
    seeds = {run["seed"] for run in app.rows("runs", session, f"hypothesis = {slow['number']}")}
    assert outcomes(session)["b-fair"] == ACCEPTED
    if any(seed % 10 == 3 for seed in seeds):  # all but once in 200 times
        assert (slow["status"], slow["reason"]) == ("investigate", "slow_inputs")
        assert re.search(r"seed \d{9}3 it is 6.00 times slower", slow["detail"])
    else:
        assert len(seeds) >= 50


def test_compare_of_revisions_applies_the_guards(app):
    app.configure(rest="workloads: {xml: {run: ./app xml}}\n")
    app.change("a", p99=3, xml=0.5)
    app.commit()
    command = ("compare", "--revs", "HEAD~", "HEAD")
    failed = app.perfctl(*command, "--fail-if-slower", "2%", "--export-json", "../c.json", status=3)
    assert "of the workload `xml` goes 100/s -> 50.0/s" in failed.stdout
    result = json.loads((app.path / "../c.json").read_text())
    assert (result["verdict"], metric(result, "p99")["outcome"]) == ("faster", "over")
    assert metric(app.json(*command), "p99")["change_pct"] == pytest.approx(200)
