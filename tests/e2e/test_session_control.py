"""Pausing, resuming and steering a session."""

import json
import re
import signal

import pytest

from programs import wait_for
from projects import Latch, by_patch, is_alive, outcomes

ACCEPTED = ("accepted", "faster")


def finished_work(toy, session):
    return [(task["purpose"], task["hypothesis"]) for task in
            toy.rows("tasks", session, "status = 'done' AND purpose <> 'compare'")]


def test_a_second_start_mentions_the_session_that_is_still_open(toy):
    def start():
        done = toy.perfctl("start", "--target-gain", "250%", "--detach")
        return done.stdout.strip(), done.stderr

    toy.configure("command: make", "command: sleep 600; make")
    first, told = start()
    assert "still running" not in told
    second, told = start()
    assert f"`perfctl cancel {first}` ends it" in told
    toy.perfctl("cancel", second)
    toy.perfctl("pause", first)
    third, told = start()
    assert f"`perfctl resume {first}`" in told and second not in told
    for session in (third, first):
        toy.perfctl("cancel", session)


def test_ctrl_c_pauses_and_resume_repeats_nothing(toy, tmp_path):
    latch = Latch(toy, tmp_path)
    toy.speed_up_parse()
    client = toy.spawn("start", "--target-gain", "250%", "--json")
    held = latch.await_run()
    client.send_signal(signal.SIGINT)
    paused = json.loads(client.communicate(timeout=60)[0])
    assert (client.returncode, paused["status"]) == (3, "paused")
    assert outcomes(paused) == {"parse": ACCEPTED, "check": ("testing", None)}
    assert not is_alive(held)
    assert "paused" in toy.git("show", f"{paused['branch']}:docs/perf-hypotheses-uftrace.md")

    latch.open()
    session = toy.json("resume")
    assert outcomes(session) == {"parse": ACCEPTED, "check": ACCEPTED}
    work = finished_work(toy, session)
    assert len(work) == len(set(work))


def test_patches_arrive_while_it_runs_and_one_can_be_dropped(toy, tmp_path):
    toy.exempt_from_clock()
    latch = Latch(toy, tmp_path)
    late = toy.speed_up_parse("late").rename(tmp_path / "late.patch")
    toy.git("checkout", "-b", "idea")
    toy.write("costs.h", "#define STORE_MS 0.1\n")
    toy.commit()
    toy.git("checkout", "main")
    client = toy.spawn("start", "--target-gain", "9000%", "--json")
    latch.await_run()

    late.rename(toy.path / "patches/late.patch")
    wait_for(lambda: "late" in by_patch(toy.json("status")), "the patch folder to be read")
    arguments = ("hypothesis", "add", "--rev", "idea", "--title", "Store less",
                 "--target", "store", "--expected-gain", "2%")
    added = toy.json(*arguments)
    assert (added["title"], added["targets"]) == ("Store less", ["store"])
    assert added["expected_gain_pct"] == pytest.approx(2)
    assert toy.json(*arguments)["number"] == added["number"]
    toy.perfctl("hypothesis", "drop", "1")

    session = json.loads(client.communicate(timeout=120)[0])
    assert outcomes(session) == {"check": ("rejected", "dropped"), "late": ACCEPTED}
    assert session["hypotheses"][added["number"] - 1]["status"] == "accepted"


def test_an_ended_session_goes_on_with_new_patches(toy):
    first = toy.start("--target-gain", "50%")
    assert (first["status"], first["improvement_pct"]) == ("gap_remaining", 0)
    toy.speed_up_parse()
    second = toy.json("resume")
    assert (second["session"], second["status"]) == (first["session"], "target_reached")

    # Even past the target; and a branch that someone has built on is left alone.
    toy.git("checkout", second["branch"])
    own = toy.commit()
    toy.git("checkout", "main")
    assert "one patch" in toy.perfctl("hypothesis", "add", "a", "--patch", "b", status=2).stderr
    toy.perfctl("hypothesis", "add", toy.speed_up_check())
    done = toy.perfctl("resume", "--json")
    assert json.loads(done.stdout)["final_tps"] == pytest.approx(100000)
    assert "has a commit of yours" in done.stderr
    assert toy.git("rev-parse", second["branch"]).strip() == own


@pytest.mark.long
def test_resume_tests_what_the_target_left_queued_also_after_the_repository_moved(toy):
    toy.speed_up_parse()
    toy.speed_up_check()
    first = toy.start("--target-gain", "50%", status=0)
    assert outcomes(first) == {"parse": ACCEPTED, "check": ("pending", None)}
    assert re.search(f"Test the rest: +perfctl resume {first['session']}",
                     toy.perfctl("report").stdout)

    clone = toy.top.with_name("clone")
    toy.git("clone", toy.top, clone)
    assert "no session yet" in toy.home.perfctl("status", cwd=clone, status=2).stderr
    newer = toy.home.json("start", "--target-gain", "50%", cwd=clone, status=3)
    toy.top = toy.path = toy.top.rename(toy.top.with_name("moved"))
    assert toy.json("status")["session"] == first["session"]
    assert toy.home.json("status", cwd=clone)["session"] == newer["session"]
    toy.edit_patch("wrong", "toy.c", "* 31 + 3", "* 31 + 5")
    assert outcomes(toy.json("resume")) == {"parse": ACCEPTED, "check": ACCEPTED,
                                            "wrong": ("rejected", "behavior_changed")}
    assert toy.git("log", "--format=%s", first["branch"]).count("Optimize") == 2


def test_accept_takes_no_guess_at_the_session(toy, tmp_path):
    def refusal():
        return toy.perfctl("hypothesis", "accept", "1", status=2).stderr

    toy.exempt_from_clock()
    (tmp_path / "cache").touch()
    toy.edit_patch("held", "toy.c", "spend(24);", f'fopen("{tmp_path}/cache", "r"); spend(4);')
    older = toy.start()
    assert f"--session {older['session']} FILE`, then `perfctl resume {older['session']}`" in (
        older["detail"])
    commands = [f"perfctl hypothesis accept 1 --session {older['session']}"]
    toy.start("--target-tps", "1", status=0)
    assert commands[0] in refusal()
    newer = toy.start()
    commands.append(f"perfctl hypothesis accept 1 --session {newer['session']}")
    assert re.findall(r"(perfctl .*)  # ", refusal()) == commands
    assert toy.json(*commands[0].split()[1:])["status"] == "accepted"
    assert outcomes(toy.json("status")) == {"held": ("investigate", "outside_state")}


def test_a_detached_session_can_be_paused_watched_and_canceled(toy, tmp_path):
    latch = Latch(toy, tmp_path)
    assert toy.start("--target-gain", "20%", "--detach", status=0)["status"] == "running"
    held = latch.await_run()
    assert toy.json("pause")["status"] == "paused"
    assert not is_alive(held)
    toy.perfctl("resume", "--detach")
    held = latch.await_run()
    watcher = toy.spawn("watch")
    assert any("Baseline:" in line for line in watcher.stderr)
    assert toy.json("cancel")["status"] == "canceled"
    watcher.communicate(timeout=60)
    assert watcher.returncode == 1 and not is_alive(held)
    assert "was canceled" in toy.perfctl("resume", status=2).stderr


def test_the_budget_ends_a_session_and_resume_grants_more(toy):
    toy.speed_up_parse()
    session = toy.start("--target-gain", "50%", "--budget", "1ms")
    assert outcomes(session) == {"parse": ("pending", None)}
    assert "budget" in session["detail"]
    assert toy.json("resume", "--budget", "1h")["status"] == "target_reached"


def test_resume_tries_a_failed_step_again(toy, tmp_path):
    toy.configure("command: make", f"command: test -e {tmp_path}/mended && make")
    assert toy.start("--target-tps", "1", status=1)["status"] == "failed"
    (tmp_path / "mended").touch()
    assert toy.json("resume")["status"] == "target_reached"


def test_no_build_or_trace_overlaps_a_measurement(toy, tmp_path):
    log = tmp_path / "log"
    toy.share(tmp_path)
    toy.configure("command: make", f"command: echo build >> {log}; make; sleep 0.2; "
                  f"echo built >> {log}")
    toy.configure('run: "{binary}"', f'trace_run: "{{binary}}"\n'
                  f'  run: "echo run >> {log}; {{binary}}; echo ran >> {log}"')
    clients = [toy.spawn("start", "--target-gain", "1%") for _ in range(3)]
    for client in clients:
        client.communicate(timeout=120)
        assert client.returncode == 3
    steps = log.read_text().split()
    assert set(zip(steps[::2], steps[1::2])) == {("build", "built"), ("run", "ran")}
