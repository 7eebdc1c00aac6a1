"""Runs that take turns. The program spends set CPU times, so that a busy host changes little."""

import json
import os
import signal
import subprocess

import pytest

from programs import BIN, perfctl, run, wait_for
from projects import by_patch, outcomes, reachable_folder, read_process

TPS = ("--metric", "TPS: ([0-9.]+)")
TURNS = ("--pairing", "interleaved")

PROGRAM = r"""#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SCALE 1.0

static double ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static FILE *diary;

static void *compute(void *length)
{
    double noted = 0;
    for (double end = ms(CLOCK_THREAD_CPUTIME_ID) + SCALE * atof(length), now;
         (now = ms(CLOCK_THREAD_CPUTIME_ID)) < end;) {
        if (diary != NULL && now > noted + 1) {
            fprintf(diary, "at %d %f\n", getpgrp(), ms(CLOCK_MONOTONIC));
            noted = now;
        }
    }
    return NULL;
}

static void *doze(void *length)
{
    usleep(1000 * atoi(length));
    return NULL;
}

/* Takes pairs of a word and a number of milliseconds. */
int main(int argc, char **argv)
{
    const double start = ms(CLOCK_MONOTONIC);
    pthread_t thread = 0;
    for (char **word = argv + 1; *word != NULL; word += 2) {
        if (!strcmp(*word, "diary")) {
            setlinebuf(diary = fopen(word[1], "a"));
            fprintf(diary, "place %d %p,%p\n", getpgrp(), (void *)&thread, (void *)printf);
        }
        if (!strcmp(*word, "compute")) compute(word[1]);
        if (!strcmp(*word, "spin")) for (double end = ms(CLOCK_MONOTONIC) + atoi(word[1]);
                                         ms(CLOCK_MONOTONIC) < end;) {}
        if (!strcmp(*word, "sleep")) doze(word[1]);
        if (!strcmp(*word, "thread")) pthread_create(&thread, NULL, compute, word[1]);
        if (!strcmp(*word, "timer")) pthread_create(&thread, NULL, doze, word[1]);
        if (!strcmp(*word, "touchy")) signal(SIGCONT, _exit);
        if (!strcmp(*word, "hold")) memset(malloc(atoi(word[1]) << 20), 1, atoi(word[1]) << 20);
    }
    if (thread != 0) pthread_join(thread, NULL);
    printf("Average TPS: %f\n", 1e3 / (ms(CLOCK_MONOTONIC) - start));
}
"""


@pytest.fixture(scope="module")
def programs():
    with reachable_folder() as folder:
        (folder / "app.c").write_text(PROGRAM)
        run("cc", "-pthread", "app.c", "-o", "app", cwd=folder)
        run("cp", BIN / "perfctl", BIN / "perf-runner", folder)
        yield folder


@pytest.fixture(autouse=True)
def private_host(programs, tmp_path, monkeypatch):
    monkeypatch.setenv("PERFCTL_HOST_LOCK", str(tmp_path / "host.lock"))
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)


def compare(*arguments):
    return json.loads(perfctl("compare", "--json", *arguments).stdout)


def read_diary(word):
    """The rest of each line with that word, by process group, in the order that they began."""
    groups = {}
    for line in open("diary"):
        if line.startswith(word):
            groups.setdefault(line.split()[1], []).append(line.split()[2])
    return list(groups.values())


def test_whole_trees_take_turns_and_never_run_at_once():
    line = "app diary diary thread 60 compute 60 & app diary diary compute 60; wait"
    result = compare(line, line, "--runs", "1", "--no-warm-up", *TURNS)
    assert result["pairing"] == "interleaved" and "The runs were interleaved." in result["notes"]
    sides = read_diary("at")[-2:]
    moments = sorted((float(at), side) for side in (0, 1) for at in sides[side])
    changes = sum(before[1] != after[1] for before, after in zip(moments, moments[1:]))
    turns = result["commands"][0]["runs"][0]["wall_ns"] / 4e6
    assert len(moments) > 250 and 3 <= changes <= min(4 * turns, len(moments) / 3)


@pytest.mark.skipif(run("setarch", "-R", "true", status=None).returncode != 0,
                    reason="this host forbids fixed addresses")
def test_a_pair_shares_its_addresses_and_the_next_has_new_ones():
    compare("app diary diary compute 10", "app diary diary compute 10", "--runs", "4", *TURNS)
    places = [run[0].split(",") for run in read_diary("place")][-8:]
    assert places[0::2] == places[1::2]
    assert all(len({place[part] for place in places}) >= 3 for part in (0, 1))


@pytest.mark.parametrize("metric", [(), TPS], ids=["wall", "printed"])
def test_the_ratio_is_true_and_the_level_is_that_of_runs_alone(metric):
    result = compare("app compute 100", "app compute 80", "--runs", "11", *TURNS, *metric)
    assert result["pairing"] == "interleaved" and 20 < result["gain_pct"] < 30
    for each in result["commands"][0]["runs"]:
        assert 0.7 < (each["metric"] or each["runs_per_second"]) * each["wall_ns"] / 1e9 < 1.4


def test_a_plain_user_can_interleave_more_than_two(programs):
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with reachable_folder() as folder:
        folder.chmod(0o777)
        done = run(programs / "perfctl", "compare", "--json", "--runs", "3", *TURNS,
                   "app compute 100", "app compute 100", "app compute 20", cwd=folder,
                   env={**os.environ, "PERFCTL_HOST_LOCK": str(folder / "lock")}, **user)
    result = json.loads(done.stdout)
    assert result["pairing"] == "interleaved" and result["gain_pct"] > 100


def test_processes_that_end_while_they_are_looked_at_do_not_stop_the_turns():
    brief = f"for i in $(seq 40); do app {'timer 9999 ' * 100} timer 0; done"
    result = compare(brief, brief, "--runs", "4", *TURNS)
    assert result["pairing"] == "interleaved", result["notes"]


def test_a_wait_counts_in_full_even_in_turns():
    result = compare("app compute 30 sleep 300", "app compute 30", "--runs", "2", *TURNS)
    assert result["pairing"] == "interleaved" and result["gain_pct"] > 100


@pytest.mark.parametrize("candidate, options, why", [
    ("app compute 40 sleep 30", (), "a run waits"),
    ("app timer 400 compute 40", (), "a run waits"),
    ("app timer 30 compute 40", (), "a thread that waits for a timer"),
    ("app hold 30 compute 40", (), "unlike amounts of memory"),
    ("app compute 40 > out", (), "writes out"),
    ("app compute 40", ("--prepare", "true", *TURNS), "--prepare"),
    ("app compute 40", ("--no-warm-up",), "no warm-up"),
    ("app compute 40", ("--pairing", "Sequential"), "asked for"),
    ("setsid -w app compute 40; true", TURNS, "cannot safely be stopped"),
    ("app touchy 0 compute 100", TURNS, "failed while it took turns"),
])
def test_what_turns_would_wrong_runs_back_to_back(candidate, options, why):
    result = compare("app compute 40", candidate, "--runs", "2", *options)
    assert result["pairing"] == "sequential" and result["pairs"] == 2
    assert why in result["notes"][0]


def test_a_side_that_spins_on_the_clock_gains_nothing_from_being_stopped():
    result = compare("app compute 100", "app spin 40 compute 60", "--runs", "8")
    assert result["pairing"] == "sequential"


def test_an_unknown_pairing_is_named():
    refusal = perfctl("compare", "true", "true", "--pairing", "interleave", status=2).stderr
    assert "--pairing takes auto, interleaved or sequential" in refusal


def descendants(pid):
    children = run("ps", "-o", "pid=", "--ppid", pid, status=None).stdout.split()
    return [each for child in children for each in [int(child), *descendants(child)]]


def state(pid):
    return (read_process(pid, "stat") or b") X").decode().rpartition(") ")[2][:1]


@pytest.mark.parametrize("runners_too", [False, True])
def test_nothing_stays_stopped_whatever_is_killed(runners_too):
    line = "trap '' HUP; app compute 400 & app compute 400; wait"
    command = subprocess.Popen([BIN / "perfctl", "compare", line, line, "--no-warm-up", *TURNS])
    try:
        wait_for(lambda: "T" in map(state, descendants(command.pid)), "a stopped side")
        command.send_signal(signal.SIGSTOP)
        tree = descendants(command.pid)
        for pid in tree if runners_too else []:
            if b"perf-runner" in (read_process(pid, "comm") or b""):
                subprocess.run(["kill", "-9", str(pid)])
    finally:
        command.kill()
        command.wait()
    wait_for(lambda: {state(pid) for pid in tree} <= {"X", "Z"}, "the end of every process")


CONFIG = """build: {command: cc -pthread app.c -o app, binary: app}
benchmark:
  prepare: cp {binary} /tmp/pairing-own
  run: '{binary} compute 50 && cmp {binary} /tmp/pairing-own && sh result.sh {seed} > out'
  metric: wall
behavior: {files: [out], sanitizers: false}
decision: {pairing: interleaved, final_time: 1s}
hypotheses: {patches: patches, tunings: false}
guards: {cpu: off}
"""


def test_each_side_of_a_session_has_its_own_sandbox_and_is_checked(project):
    project.write("perfctl.yaml", CONFIG)
    project.write("app.c", PROGRAM)
    project.write("result.sh", "echo $1\n")
    (project.path / "patches").mkdir()
    project.commit()
    project.edit_patch("half", "app.c", "SCALE 1.0", "SCALE 0.3")
    project.edit_patch("wrong", "app.c", "pthread_t thread = 0;",
                       "pthread_t thread = 0; signal(SIGCONT, (void (*)(int))abort);")
    session = project.start()
    assert outcomes(session)["half"] == ("accepted", "faster")
    assert "The runs were interleaved." in by_patch(session)["half"]["detail"]
    assert "failed while it took turns" in by_patch(session)["wrong"]["detail"]
    pairings = {row["purpose"]: row["pairing"] for row in project.rows(
        "comparisons", session, f"hypothesis = {by_patch(session)['half']['number']}")}
    assert pairings == {"compare": "interleaved", "final": "interleaved"}
    seeds = [row["seed"] for row in project.rows("runs", session, "purpose = 'final'", "run")]
    assert seeds[0::2] == seeds[1::2] and len(set(seeds)) > 5


def test_pairs_from_before_turns_were_given_up_do_not_count():
    late = "echo >>n; test $(wc -l <n) -gt 5 && exec app touchy 0 compute 100; app compute 10"
    result = compare("app compute 40", late, "--runs", "4", *TURNS)
    assert result["pairing"] == "sequential" and result["pairs"] == 4
    assert min(each["wall_ns"] for each in result["commands"][1]["runs"]) > 100e6
    assert "turns were given up later" in [
        each["set_aside"] for each in result["commands"][1]["runs_set_aside"]]
    assert sum("turns were given up later" in note for note in result["notes"]) == 1


def write_series(project, options):
    project.write("perfctl.yaml", "build: {command: cc -pthread app.c -o app, binary: app}\n"
                  f"benchmark: {{run: '{{binary}} {options}', metric: wall}}\n"
                  "behavior: unchecked\ndecision: {pairing: interleaved}\n")
    project.write("app.c", PROGRAM)
    return project.commit()


@pytest.mark.long
def test_track_and_bisect_say_how_they_measured(project):
    good = write_series(project, "compute 30")
    project.replace("app.c", "SCALE 1.0", "SCALE 1.5")
    slow = project.commit()
    tracked = project.perfctl("track", "--pairs", "8", good, slow)
    assert "The runs were interleaved. Each pair ran fresh layouts" in tracked.stderr
    rows = project.json("history")
    assert [(row["pairing"], row["pairs"]) for row in rows] == [("interleaved", 8)] * 2
    assert rows[1]["ratio"] == pytest.approx(1 / 1.5, abs=0.07)
    found = project.json("bisect", good, slow)
    assert found["commit"] == slow
    assert found["pairing"] == found["steps"][0]["pairing"] == "interleaved"


@pytest.mark.long
def test_a_session_counts_pairs_of_one_kind(project):
    write_series(project, "$(test $(({seed} % 6)) = 0 && echo touchy 0) compute 30")
    row, = project.json("track", "--pairs", "30")
    runs = project.rows("runs", row, "set_aside IS NULL")
    assert [each["pairing"] for each in runs] == [row["pairing"]] * 60
    for each in project.rows("runs", row, "set_aside = 'turns were given up later'"):
        assert (each["pairing"], each["counted"], each["pair_id"]) == ("interleaved", False, None)
