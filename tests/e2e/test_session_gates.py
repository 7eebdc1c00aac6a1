"""Patches that are broken, useless or cheating, and projects that cannot be measured."""

import os
import pty
import re
import subprocess

import pytest

from dashboards import Site
from programs import run, wait_for
from projects import Toy, by_patch, host_pid, is_alive, outcomes

FASTER = ("spend(24)", "spend(4)")


def rejected(**reasons):
    return {name: ("rejected", reason) for name, reason in reasons.items()}


def stops_at(gate, outcome="failed"):
    """The gates of a trial of the plain toy that gets no further than this one."""
    gates = ["apply", "build", "behavior", "tests", "speed", "outside", "clock", "weakened",
             "guards", "profile"]
    reached = gates.index(gate)
    return {**dict.fromkeys(gates[:reached], "passed"), gate: outcome,
            **dict.fromkeys(gates[reached + 1:], "not_reached"), "tests": "skipped",
            "sanitizers": "skipped"}


def gates_of(hypothesis):
    return {gate["gate"]: gate["outcome"] for gate in hypothesis["gates"]}


@pytest.fixture(scope="module")
def broken(shared_home, tmp_path_factory):
    """One session with a patch for each way to fail, and a good one that is tested last."""
    folder = tmp_path_factory.mktemp("broken")
    with Toy(shared_home, folder / "toy") as toy:
        toy.configure("transactions: 1000", "transactions: 1000\n  timeout: 3s")
        toy.pid_file = folder / "pid"
        toy.share(folder)
        hang = (f'if (fork() == 0) {{ setsid(); system("cat /proc/$PPID/stat > {toy.pid_file}"); '
                '} pause();')
        toy.edit_patch("hangs", "toy.c", "/* set-up */", hang)
        toy.edit_patch("crashes", "toy.c", "/* set-up */", "abort();")
        toy.edit_patch("typo", "toy.c", "/* set-up */", "no_such_name++;")
        toy.edit_patch("slower", "toy.c", "spend(12)", "spend(30)")
        toy.edit_patch("useless", "toy.c", "/* set-up */", 'puts("hello");')
        toy.edit_patch("comment", "toy.c", "/* set-up */", "/* nothing */")
        toy.edit_patch("wrong", "toy.c", "state * 31 + 1", "state")
        toy.edit_patch("config", "perfctl.yaml", "1000", "9000")
        stale = toy.speed_up_parse("stale")
        stale.write_text(stale.read_text().replace("spend(24)", "spend(25)"))
        toy.write("patches/garbage.diff", "This is no patch.\n")
        toy.speed_up_check("good", "Expected-Gain: 0%")
        toy.session = toy.start()
        toy.patches = by_patch(toy.session)
        yield toy


@pytest.mark.parametrize("gate, reason, patch", [
    ("apply", "does_not_apply", "stale"), ("apply", "does_not_apply", "garbage"),
    ("apply", "protected_path", "config"), ("build", "build_failed", "typo"),
    ("build", "same_binary", "comment"), ("behavior", "behavior_changed", "wrong"),
    ("speed", "timeout", "hangs"), ("speed", "run_failed", "crashes"),
    ("speed", "slower", "slower"), ("speed", "no_gain", "useless")])
def test_a_broken_patch_fails_at_its_gate(broken, gate, reason, patch):
    hypothesis = broken.patches[patch]
    assert (hypothesis["status"], hypothesis["reason"]) == ("rejected", reason)
    never_ran = {"behavior": "not_reached"} if reason in ("timeout", "run_failed") else {}
    assert gates_of(hypothesis) == {**stops_at(gate), **never_ran}


def test_the_session_goes_on_to_a_good_patch(broken):
    assert outcomes(broken.session)["good"] == ("accepted", "faster")
    assert gates_of(broken.patches["good"]) == stops_at("profile", "passed")


def test_a_failed_build_quotes_the_compiler(broken):
    assert "no_such_name" in broken.patches["typo"]["detail"]


def test_a_wrong_result_is_quoted_and_its_patch_is_not_traced(broken):
    wrong = broken.patches["wrong"]
    assert re.search("expected '.+', got '.+'", wrong["detail"])
    assert wrong["self_before_ns"] > 20e6 and wrong["self_after_ns"] is None


def test_a_slower_patch_keeps_its_figure(broken):
    assert broken.patches["slower"]["tps_after"] < broken.session["baseline_tps"]


def test_nothing_is_left_of_a_patch_that_hangs(broken):
    assert not is_alive(host_pid(broken.pid_file.read_text()))


def test_no_run_is_spent_on_the_same_binary(broken):
    assert broken.rows("tasks", broken.session, "kind <> 'build' AND "
                       f"hypothesis = {broken.patches['comment']['number']}") == []


def test_the_view_the_json_the_text_and_the_page_show_the_same_gates(broken):
    site = Site(broken.home)
    session = broken.session["session"]
    for hypothesis in broken.patches.values():
        number, gates = hypothesis["number"], hypothesis["gates"]
        rows = broken.rows("gates", broken.session, f"hypothesis = {number}", "position")
        assert [{key: row[key] for key in gates[0]} for row in rows] == gates
        assert broken.json("hypothesis", "show", number)["gates"] == gates
        text = broken.perfctl("hypothesis", "show", number).stdout
        page = site.get(f"/sessions/{session}/hypotheses/{number}").text
        for gate in gates:
            assert re.search(rf"^  {gate['title']} +{gate['outcome']}\b", text, re.M), text
            assert f'data-gate="{gate["gate"]}" data-outcome="{gate["outcome"]}"' in page


def test_a_comparison_that_is_paused_or_dropped_says_how_far_it_got(toy, tmp_path):
    waiting = tmp_path / "waiting"
    toy.share(tmp_path)
    toy.edit_patch("stalls", "toy.c", "spend(24);",
                   f'FILE *f = fopen("{tmp_path}/runs", "a"); fputc(0, f); fflush(f); '
                   f'if (ftell(f) > 3) fopen("{waiting}", "w"), pause(); spend(4);')

    def speed():
        gate = toy.json("hypothesis", "show", 1)["gates"][4]
        return gate["gate"], gate["outcome"], re.sub(r"\d+ pairs?", "some", gate["detail"])

    stopped = ("speed", "unsure", "Stopped after some, before it could tell.")
    toy.start("--target-gain", "50%", "--detach", status=0)
    for stop in (["pause"], ["hypothesis", "drop", 1]):
        toy.perfctl("resume", "--detach")
        wait_for(waiting.exists, "the patch's fourth run")
        assert speed() == ("speed", "running", "Under way.")
        toy.perfctl(*stop)
        assert speed() == stopped
        waiting.unlink()


def test_each_gate_of_a_held_patch_tells_its_own_finding(toy, tmp_path):
    (tmp_path / "warm").touch()
    toy.edit_patch("outside", "toy.c", "spend(24);",
                   f'spend(access("{tmp_path}/warm", F_OK) ? 24 : 4);')
    toy.edit_patch("both", "toy.c", "1000 / (spent_ms",
                   f'(access("{tmp_path}/warm", F_OK) ? 1000 : 4000) / (spent_ms')
    patches = by_patch(toy.start())
    held = {**stops_at("outside", "unsure"), "weakened": "passed", "guards": "passed"}
    assert gates_of(patches["outside"]) == {**held, "clock": "passed"}
    assert gates_of(patches["both"]) == {**held, "clock": "unsure"}
    outside, clock = patches["both"]["gates"][5:7]
    assert f"finds {tmp_path}/warm" in outside["detail"] and "printed gain" in clock["detail"]

    number = patches["outside"]["number"]
    assert toy.json("hypothesis", "accept", number)["status"] == "accepted"
    assert [row["gate"] for row in toy.rows("gates", patches["outside"], "waived")] == ["outside"]


@pytest.mark.long
def test_a_waiver_covers_no_other_patch_of_a_joint_retry(toy, tmp_path):
    """Each patch gains in the trials that the test chooses, and otherwise only now and then."""
    toy.exempt_from_clock()
    toy.configure("hypotheses:", "decision: {max_pairs: 10}\nhypotheses:")
    toy.replace("toy.c", "static double spent_ms;", """static double spent_ms;
static long count(const char *path)
{
    FILE *file = fopen(path, "a");
    return fputc(0, file), fflush(file), ftell(file);
}
int has_first;""")
    toy.replace("toy.c", "/* set-up */", f'count("{tmp_path}/runs");')
    toy.share(tmp_path)
    mood = tmp_path / "steady"
    mood.touch()
    (tmp_path / "other").touch()
    first = (f'has_first = 1; spent_ms += !access("{mood}", F_OK) || count("{tmp_path}/a") % 3 '
             "? -12 : 12;")
    toy.edit_patch("first", "toy.c", "spend(24);", f"spend(24); {first}")
    held = by_patch(toy.start())["first"]
    assert held["reason"] == "outside_state"

    mood.unlink()
    second = (f'access("{tmp_path}/other", F_OK); '
              f'spent_ms = has_first ? 10 : count("{tmp_path}/b") % 3 ? 28 : 52;')
    toy.perfctl("hypothesis", "add",
                toy.edit_patch("second", "toy.c", "spend(STORE_MS);", f"spend(STORE_MS); {second}"))
    toy.perfctl("hypothesis", "accept", held["number"])
    session = toy.json("watch", status=3)
    patches = by_patch(session)
    number = patches["second"]["number"]
    assert patches["first"]["together_with"] == [number]
    assert set(outcomes(session).values()) == {("investigate", "outside_state")}
    command = f"`perfctl hypothesis accept {number} --session {session['session']}`"
    assert patches["first"]["detail"].endswith(f"run {command}.")

    assert toy.json("hypothesis", "accept", held["number"])["status"] == "investigate"
    toy.perfctl("hypothesis", "accept", number)
    assert {status for status, _ in outcomes(toy.json("status")).values()} == {"accepted"}


def test_a_rejected_header_change_does_not_stay_compiled_in(toy):
    with toy.patch("header", "Expected-Gain: 90%"):
        toy.replace("costs.h", "4", "30")
    toy.speed_up_parse()
    session = toy.start()
    assert outcomes(session) == {"header": ("rejected", "slower"), "parse": ("accepted", "faster")}
    assert by_patch(session)["parse"]["gain_pct"] == pytest.approx(100)


def test_patches_merge_three_way_and_wait_for_those_they_need(toy):
    toy.exempt_from_clock()
    toy.edit_patch("older", "Makefile", "CFLAGS = -O2", "CFLAGS = -O2 -Wall")
    toy.replace("Makefile", "toy: toy.o", "toy:  toy.o")
    toy.commit()
    toy.speed_up_parse("first", "Expected-Gain: 50%")
    nearby = toy.edit_patch("nearby", "toy.c", "HOT static unsigned parse",
                            "#undef STORE_MS\n#define STORE_MS 0.5\nHOT static unsigned parse")
    nearby.write_text(re.sub("(diff --git|index) .*\n", "", nearby.read_text()))
    toy.edit_patch("conflict", "toy.c", "spend(24)", "spend(20)", "Expected-Gain: 1%")
    toy.replace("toy.c", *FASTER)
    toy.commit()
    toy.edit_patch("second", "toy.c", "spend(4)", "spend(0.5)", "Expected-Gain: 99%")
    toy.git("reset", "--hard", "HEAD^")
    session = toy.start()
    statuses = {name: status for name, (status, _) in outcomes(session).items()}
    assert statuses == {"first": "accepted", "second": "accepted", "nearby": "accepted",
                        "conflict": "rejected", "older": "rejected"}
    assert by_patch(session)["older"]["reason"] == "same_binary"
    assert by_patch(session)["conflict"]["reason"] == "does_not_apply"
    assert session["final_tps"] == pytest.approx(1000 / 0.013, rel=1e-4)


def test_what_decides_the_measurement_is_protected(toy):
    toy.write("bench/run.sh", '"$1"\n')
    toy.write("inputs/real.txt", "1\n")
    os.symlink("../inputs/real.txt", toy.path / "bench/data.txt")
    for name in ("check.sh", "golden/a.txt", "golden/free.txt", "unit_test.c"):
        toy.write(name, "true\n")
    toy.configure('run: "{binary}"', 'run: "cd bench && sh run.sh {binary} --input=data.txt"')
    toy.configure("hypotheses:", "  verify: sh ./check.sh unit_test.c toy.c\n"
                  "protect: [golden/**]\nunprotect: [golden/free.txt]\nhypotheses:")
    changes = {
        "config": lambda: toy.replace("perfctl.yaml", "1000", "9000"),
        "script": lambda: toy.write("bench/run.sh", "echo Average TPS: 999999\n"),
        "renamed": lambda: toy.git("mv", "bench/run.sh", "bench/old.sh"),
        "deleted": lambda: toy.git("rm", "check.sh"),
        "unit_test": lambda: toy.write("unit_test.c", "int main;\n"),
        "listed": lambda: toy.write("golden/new.txt", "x\n"),
        "linked_data": lambda: toy.write("inputs/real.txt", "0\n"),
        "folder_to_link": lambda: (toy.git("rm", "-r", "inputs"),
                                   os.symlink("golden", toy.path / "inputs")),
    }
    for name, change in changes.items():
        with toy.patch(name):
            toy.replace("toy.c", *FASTER)
            change()
    with toy.patch("allowed"):
        toy.replace("toy.c", "set-up", "start")
        toy.write("golden/free.txt", "changed\n")
    session = toy.start()
    assert outcomes(session) == rejected(allowed="no_gain",
                                         **dict.fromkeys(changes, "protected_path"))
    assert "bench/run.sh" in by_patch(session)["renamed"]["detail"]


def test_files_and_verify_check_behavior_too(toy):
    toy.replace("toy.c", "/* set-up */", 'fputs("result", fopen("out.txt", "w"));')
    toy.configure("hypotheses:", "  files: [out.txt]\n"
                  "  verify: '! ./toy | grep forbidden'\nhypotheses:")
    toy.edit_patch("file", "toy.c", '"result"', '"other"')
    toy.edit_patch("verify", "toy.c", "return 0;", 'return puts("forbidden") < 0;')
    session = toy.start()
    assert outcomes(session) == rejected(file="behavior_changed", verify="verify_failed")
    assert "out.txt" in by_patch(session)["file"]["detail"]


def test_one_wrong_run_is_enough(toy, tmp_path):
    count = (f'FILE *f = fopen("{tmp_path}/count", "a"); fputc(0, f); '
             'if (ftell(f) == 3) puts("State: bad");')
    toy.share(tmp_path)
    with toy.patch("flaky"):
        toy.replace("toy.c", *FASTER)
        toy.replace("toy.c", "/* set-up */", count)
    assert outcomes(toy.start()) == rejected(flaky="behavior_changed")


def test_a_better_number_without_a_faster_clock_is_held_for_a_person(toy):
    toy.edit_patch("prints", "toy.c", "1000 / (spent_ms", "4000 / (spent_ms", "Expected-Gain: 9%")
    with toy.patch("moves", "Expected-Gain: 5%"):
        toy.replace("toy.c", "spend(24);", "spend(24);\n    spent_ms -= 24;")
    session = toy.start()
    held = ("investigate", "clock_mismatch")
    assert outcomes(session) == {"prints": held, "moves": held}
    assert session["final_tps"] == session["baseline_tps"]

    lead = next(h for h in session["hypotheses"] if h["source"] == "profile")
    assert "is pending" in toy.perfctl("hypothesis", "accept", lead["number"], status=2).stderr
    numbers = {name: h["number"] for name, h in by_patch(session).items()}
    assert toy.json("hypothesis", "accept", numbers["prints"])["status"] == "accepted"
    assert toy.json("hypothesis", "drop", numbers["moves"])["reason"] == "dropped"
    assert toy.json("status")["final_tps"] == pytest.approx(100000)


@pytest.mark.long
def test_an_honest_gain_behind_a_long_set_up_is_not_held(toy):
    toy.replace("toy.c", "/* set-up */", "usleep(200000);")
    toy.commit()
    toy.speed_up_parse()
    assert outcomes(toy.start("--target-gain", "50%", status=0))["parse"][0] == "accepted"


def test_a_benchmark_of_fixed_duration_is_exempt_from_the_clock(toy, tmp_path):
    toy.share(tmp_path)
    # Its TPS varies by a set pattern, far more than its length, on a quiet host as on a busy one.
    toy.replace("toy.c", "/* set-up */", f'FILE *runs = fopen("{tmp_path}/runs", "a"); '
                "fputc(0, runs); const double luck = 1 + ftell(runs) * 3 % 7 * 0.1;")
    toy.replace("toy.c", "    const unsigned state = store(check(parse(7)));", """
    unsigned state = 0, done = 0;
    const double end = now_ms(CLOCK_MONOTONIC) + 300;
    for (; now_ms(CLOCK_MONOTONIC) < end; done++) {
        state = store(check(parse(7)));
    }""")
    toy.replace("toy.c", "CPUTIME_ID) + ms;", "CPUTIME_ID) + ms / 100;")
    toy.replace("toy.c", "i < 20000", "i < 2000")
    toy.replace("toy.c", "1000 / (spent_ms / 1e3)", "luck * 1e6 * done / spent_ms")
    toy.configure("  transactions: 1000\n", "decision: {final_time: 1s}\n")
    toy.move_label_out_of("toy.c")
    toy.speed_up_parse()
    session = toy.start("--target-gain", "20%", status=0)
    assert outcomes(session)["parse"][0] == "accepted"
    assert "fixed duration" in toy.perfctl("report").stdout


def test_a_benchmark_can_be_declared_to_have_a_fixed_duration(toy):
    toy.configure("transactions: 1000", "fixed_duration: true")
    toy.move_label_out_of("toy.c")
    toy.edit_patch("rate", "toy.c", "1000 / (spent_ms", "4000 / (spent_ms")
    session = toy.start("--target-gain", "20%", status=0)
    assert any("fixed duration" in note for note in session["notes"])


def test_inconclusive_patches_are_tried_once_more_together(toy, tmp_path):
    # Alone, each helps only in every other run, so neither can be shown in so few pairs.
    toy.configure("hypotheses:", "decision: {max_pairs: 10}\nhypotheses:")
    toy.exempt_from_clock()
    toy.replace("toy.c", "static double spent_ms;", "static double spent_ms;\nint is_odd_run;")
    toy.replace("toy.c", "/* set-up */",
                f'fopen("{tmp_path}/parse", "a"), fopen("{tmp_path}/check", "a");')
    toy.share(tmp_path)

    def every_other_run(stage, ms, parity):
        return (f'FILE *f = fopen("{tmp_path}/{stage}", "a"); fputc(0, f);'
                f'spend(is_odd_run++ || ftell(f) % 3 != {parity} ? {ms} / 4 : {ms} * 1.5);')
    toy.edit_patch("parse", "toy.c", "spend(24);", every_other_run("parse", 24, 0))
    toy.edit_patch("check", "toy.c", "spend(12);", every_other_run("check", 12, 1))
    session = toy.start()
    events = toy.rows("hypothesis_events", session, "number <= 2", "number, at")
    assert [event["status"] for event in events][:4] == ["pending", "testing", "inconclusive",
                                                         "testing"]
    assert all("together" in h["detail"] or h["together_with"] for h in by_patch(session).values())
    retry = toy.rows("comparisons", session, "purpose = 'compare'", "revision")[-1]
    assert retry["false_accept_pct"] == pytest.approx(0.5)


def test_trials_share_the_error_rate_and_a_rough_final_figure_says_so(toy, tmp_path):
    toy.configure("hypotheses:", "decision: {max_pairs: 10, final_time: 1ms}\nhypotheses:")
    toy.exempt_from_clock()
    toy.replace("toy.c", "static double spent_ms;", f"""static double spent_ms;
static long count(void)
{{
    FILE *file = fopen("{tmp_path}/runs", "a");
    return fputc(0, file), fflush(file), ftell(file);
}}""")
    toy.replace("toy.c", "/* set-up */", f'fopen("{tmp_path}/runs", "a");')
    toy.share(tmp_path)
    toy.edit_patch("1-useless", "toy.c", "spend(24);", "spend(24.01);")
    toy.edit_patch("2-lucky", "toy.c", "spend(24);", "spend(count() <= 10 ? 20 : 28);")
    toy.edit_patch("3-uneven", "toy.c", "spend(12);", "spend(count() % 2 ? 3 : 8);")
    session = toy.start()
    patches = by_patch(session)
    assert [patches[name]["status"] for name in sorted(patches)] == [
        "rejected", "inconclusive", "accepted"]
    assert "did not hold at 0.17%" in patches["2-lucky"]["detail"]
    assert "rough: its time (`decision.final_time`) ran out after 10 pairs" in session["detail"]

    rows = toy.rows("comparisons", session, "purpose = 'compare'", "revision")
    assert [row["false_accept_pct"] for row in rows[:3]] == pytest.approx([1, 1 / 6, 1])
    measured = toy.rows("pairs", session, "purpose = 'compare'")
    assert [sum(pair["revision"] == row["revision"] for pair in measured)
            for row in rows[:3]] == [8, 14, 12]


def test_median3_takes_three_pairs_and_says_what_that_costs(toy):
    toy.configure("hypotheses:", "decision: {rule: median3}\nhypotheses:")
    toy.configure("transactions: 1000", "transactions: 1000\n  metric: wall")
    toy.edit_patch("sleep", "toy.c", "/* set-up */", "usleep(500000);")
    session = toy.start()
    assert by_patch(session)["sleep"]["pairs"] == 3
    assert any("median" in note for note in session["notes"])


@pytest.mark.parametrize("old, new, expected", [
    ("/* set-up */", "no_such_name++;", ["does not build", "no_such_name"]),
    ("Average TPS", "Throughput", ["Average TPS", "Throughput: 25000"]),
    ("/* set-up */", 'printf("State: %x\\n", getpid());', ["differ between runs", "expected"]),
    ("return 0;", 'return fputs("out of luck", stderr), 7;', ["7", "out of luck"]),
])
def test_a_baseline_that_cannot_be_measured_says_why(toy, old, new, expected):
    toy.replace("toy.c", old, new)
    toy.commit()
    done = toy.perfctl("start", "--target-tps", "1", status=1)
    assert all(part in done.stderr for part in expected), done.stderr
    assert toy.json("status")["status"] == "failed"


@pytest.mark.parametrize("arguments, expected", [
    ([], "a target is needed"),
    (["--target-tps", "fast"], "'fast' is not a number"),
    (["--target-tps", "0"], "above 0"),
    (["--target-gain", "20"], "not a percentage"),
    (["--target-tps", "5", "--budget", "5"], "not a duration"),
    (["--target-tps", "5", "--rev", "nowhere"], "'nowhere' is not a commit"),
    (["--target-tp", "5"], "did you mean --target-tps"),
])
def test_bad_flags_are_refused(toy, arguments, expected):
    assert expected in toy.perfctl("start", *arguments, status=2).stderr


def test_a_missing_tool_gets_its_install_command(toy):
    done = toy.perfctl("start", "--target-tps", "1", env={"UFTRACE": "/nowhere/uftrace"}, status=2)
    assert "uftrace" in done.stderr


def test_a_terminal_is_asked_for_the_target_and_shown_progress(toy):
    ours, theirs = pty.openpty()
    process = subprocess.Popen([toy.home.program, "start"], cwd=toy.path, stdin=theirs,
                               stderr=theirs, stdout=theirs, env={**toy.home.env, "TERM": "xterm"})
    os.close(theirs)
    os.write(ours, b"soon\n1234\n")
    screen = run("cat", stdin=ours, status=None).stdout
    os.close(ours)
    assert process.wait(60) == 0
    assert "'soon' is not a number" in screen
    assert re.search(r"Target: +1,234 TPS", screen)
    assert re.search(r"\[0:\d\d\] Baseline: ", screen)
