"""Several proposals for a lead, proposers side by side, their share of the host, and their cost."""

import contextlib
import fcntl
import json
import re
import signal
import time

import pytest

from programs import wait_for
from projects import by_patch, host_pid, read_process
from proposers import Proposer, attached, is_running, proposals, section

SIGNALS = '''
def wait_until(name):
    while not Path(RUNS).with_name(name).exists():
        time.sleep(0.05)
place = int((re.search(r"^## Proposal (\\d+) of", brief, re.M) or [0, 0])[1])
'''


def scripted(toy, script, **settings):
    return Proposer(toy, script, prelude=SIGNALS, **settings)


def tell(toy, name):
    (toy.top.parent / name).touch()


def test_rivals_are_asked_for_in_turn_and_their_cost_is_counted(toy):
    proposer = scripted(toy, r'''
        if run_count == 1:
            print("Tokens: 4k sent, 9 received. Cost: $0.10 message, $0.10 session.")
            sys.exit("Cost: $0.15 message, $0.25\nsession.")
        edit(r"spend\(24\)", {1: "oops", 2: "spend(2)", 3: "spend(2)"}[place])
        answer(title=f"Way {place}", cost_usd=0.5 if place == 1 else None)
        if place > 1:
            print(json.dumps({"result": '"total_cost_usd": 9', "total_cost_usd": 1.5}))
        ''', candidates=3)
    session = toy.start("--target-gain", "50%", status=0)
    rivals = proposals(session)
    assert [(h["title"], h["race"], h["cost_usd"]) for h in rivals] == [
        ("Way 1", 1, 0.75), ("Way 2", 1, 1.5), ("Way 3", 1, 1.5)]
    assert [h["status"] for h in rivals].count("accepted") == 1
    assert (session["cost_usd"], session["cost_per_accepted_usd"]) == (3.75, 3.75)
    assert "$3.75 ($3.75 for each accepted patch)" in toy.perfctl("status").stdout
    log = toy.perfctl("watch").stderr
    assert "Testing" not in log[:log.index("(3 of 3)")], "none is tested before all are there"
    briefs = [run["brief"] for run in proposer.runs()[1:]]
    assert len(briefs) == 3 and len({section(brief, "Lead") for brief in briefs}) == 1
    assert len({re.search("look first at (.*)", brief)[1] for brief in briefs}) == 3
    assert re.search(r"3 of 3.*Way 1.*\+    oops.*Way 2", section(briefs[2], "Proposal"), re.S)


@pytest.mark.long
def test_the_cap_on_cost_cuts_a_race_short_and_ends_the_session(toy):
    proposer = scripted(toy, '''
        speed_up() if run_count == 1 else None
        answer(cost_usd=None if run_count == 2 else "$0.60")
        ''', candidates=4, max_cost="$1")
    assert re.search(r"max_cost +\$1.00", toy.perfctl("check-config").stdout)
    session = toy.start()
    assert len(proposer.runs()) == 3 and "has cost $1.20" in session["detail"]
    assert [h["status"] for h in proposals(session)] == ["accepted"]
    assert sum("did not tell its cost" in note for note in session["notes"]) == 1
    assert "dollars" in toy.perfctl("resume", "--max-cost", "5 EUR", status=2).stderr
    assert toy.json("resume", "--max-cost", "0.5", status=3)["cost_usd"] == 1.8
    assert "Proposal 1 of 4" in proposer.runs()[3]["brief"], "a race that is over stays so"


@pytest.mark.long
def test_no_rival_is_repaired_while_a_repair_is_pending_or_accepted(toy):
    scripted(toy, r'''
        if repairs:
            speed_up()
        else:
            edit(r"spend\(24\)", f"oops{place}")
        ''', candidates=2, parallel=2)
    made = [h for h in proposals(toy.start()) if h["reason"] != "no_patch"]
    assert [h["reason"] for h in made] == ["build_failed", "build_failed", "faster"]


@pytest.mark.long
def test_proposers_work_side_by_side_and_ctrl_c_costs_no_proposal(toy):
    proposer = scripted(toy, r'''
        wait_until("go")
        edit(r"spend\(24\)", f"spend({place})")
        ''', candidates=3, parallel=3)
    with attached(toy, "start", "--target-gain", "50%") as client:
        runs = wait_for(lambda: proposer.runs()[2:] and proposer.runs(), "three proposers")
        assert all(map(is_running, runs)) and len({run["folder"] for run in runs}) == 3
        assert re.search(r"#\d+ \(1 of 3\), #\d+ \(2 of 3\)", toy.json("status")["activity"])
        client.send_signal(signal.SIGINT)
        assert client.wait(60) == 3 and not any(map(is_running, runs))
    tell(toy, "go")
    session = toy.json("resume")
    assert session["proposals"] == 3 and [h["race"] for h in proposals(session)] == [1] * 3


@pytest.mark.long
@pytest.mark.parametrize("ending", ["finish", "kill", "take over"])
def test_a_proposal_does_not_wait_for_rivals_that_will_not_come(toy, ending):
    proposer = scripted(toy, '''
        if run_count == 2:
            time.sleep(600)
        speed_up()
        ''', candidates=2)
    with attached(toy, "start", "--target-gain", "50%") as client:
        wait_for(lambda: proposer.runs()[1:], "the second run")
        toy.perfctl("finish") if ending == "finish" else client.kill()
    if ending == "take over":
        toy.perfctl("watch")
    wait_for(lambda: toy.json("status")["status"] == "target_reached", "the verdict", 200)
    assert len(proposals(toy.json("status"))) == (2 if ending == "take over" else 1)


@pytest.mark.long
def test_the_next_lead_is_worked_on_during_a_trial(toy):
    proposer = scripted(toy, '''
        if function == "check":
            wait_until("go")
        speed_up()
        ''', parallel=2, max_proposals=3)
    with attached(toy, "start", "--target-gain", "100000%") as client:
        wait_for(lambda: any(h["status"] == "accepted" for h in toy.json("status")["hypotheses"])
                 if proposer.runs() else None, "a verdict while a proposer waits", 200)
        tell(toy, "go")
        assert client.wait(200) == 3
    assert [h["status"] for h in proposals(toy.json("status"))] == ["accepted"] * 3
    log = toy.perfctl("watch", status=3).stderr
    assert log[:log.index("accepted")].count("Asking the proposer") == 3


@contextlib.contextmanager
def measurement(toy):
    """Gives whether it got the host at once."""
    with open(toy.home.env["PERFCTL_HOST_LOCK"], "r+") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            yield False
        else:
            yield True


def host_is_free(toy):
    with measurement(toy) as has_host:
        return has_host


BURNER = '''
wait_until("burn")
if os.fork() == 0:  # a daemon, as a build server is
    os.setsid()
    if os.fork() == 0:
        Path(RUNS).with_name("burner").write_text(Path("/proc/self/stat").read_text())
        while not Path(RUNS).with_name("rest").exists():
            pass
    os._exit(0)
wait_until("rest")
speed_up()
'''


def burner_state(toy):
    path = toy.top.parent / "burner"
    pid = path.exists() and path.read_text() and host_pid(path.read_text())
    return pid and read_process(pid, "stat").rsplit(b") ", 1)[-1][:1].decode()


@pytest.mark.long
@pytest.mark.parametrize("sandbox", [True, False])
def test_a_proposer_that_turns_busy_is_stopped_for_a_measurement(toy, sandbox):
    proposer = scripted(toy, BURNER, proposer_timeout="6s")
    if not sandbox:
        toy.write("perfctl.yaml", (toy.path / "perfctl.yaml").read_text().split("sandbox:")[0]
                  + "sandbox: off\n")
    with attached(toy, "start", "--target-gain", "50%") as client:
        wait_for(proposer.runs, "the proposer")
        wait_for(lambda: host_is_free(toy), "the host, while it waits")
        with measurement(toy) as has_host:
            assert has_host
            tell(toy, "burn")
            wait_for(lambda: burner_state(toy) == "T", "its stop")
            time.sleep(7)  # past its time limit
            assert burner_state(toy) == "T"
        wait_for(lambda: burner_state(toy) == "R", "it to go on")
        assert not host_is_free(toy)
        tell(toy, "rest")
        assert client.wait(200) == 0
    assert len(proposer.runs()) == 1


@pytest.mark.long
@pytest.mark.parametrize("is_busy", [False, True])
def test_trials_and_other_measurements_go_on_beside_a_proposer(toy, is_busy):
    proposer = scripted(toy, BURNER)
    if is_busy:
        tell(toy, "burn")
    with attached(toy, "start", "--target-gain", "50%") as client:
        [run] = wait_for(proposer.runs, "the proposer")
        toy.perfctl("compare", "true", "true", "--runs", "3", status=None)
        assert is_running(run)
        if is_busy:
            client.kill()
            wait_for(lambda: not burner_state(toy) and not is_running(run), "its end")
        else:
            toy.speed_up_parse()
            assert client.wait(200) == 0
            assert by_patch(toy.json("status"))["parse"]["status"] == "accepted"


@pytest.mark.long
@pytest.mark.parametrize("improves", [True, False])
def test_a_near_miss_goes_back_once_with_its_profile(toy, improves):
    toy.exempt_from_clock()
    proposer = scripted(toy, rf'''
        if function != "parse":
            answer(no_patch="Nothing")
        elif "## Improve" in brief and {improves}:
            assert sh("git apply perfctl-failed.patch && git checkout .").returncode == 0
            speed_up()
        else:
            edit(r"spend\(24\)", f"spend(23.9{{run_count}})")
        ''')
    session = toy.start("--target-gain", "50%", status=0 if improves else 3)
    miss, second = [h for h in proposals(session) if h["gain_pct"] is not None]
    assert (second["improves"], second["repairs"]) == (miss["number"], None)
    assert second["reason"] == ("faster" if improves else "no_gain")
    [brief] = [run["brief"] for run in proposer.runs() if "## Improve" in run["brief"]]
    assert re.search(r"no_gain\)\*\*, at \+0.2%.*With it.*parse +\| +\d+\.\d% +\| +\d+\.\d%"
                     r".*\+    spend\(23.91\)", section(brief, "Improve"), re.S)


@pytest.mark.long
def test_an_improved_patch_replaces_an_inconclusive_one(toy, tmp_path):
    toy.configure("hypotheses:", "decision: {max_pairs: 10}\nhypotheses:")
    toy.exempt_from_clock()
    toy.replace("toy.c", "/* set-up */", f'fopen("{tmp_path}/count", "a");')
    unsteady = (f'FILE *f = fopen("{tmp_path}/count", "a"); fputc(0, f);'
                " spend(ftell(f) % 2 ? 9 : 36)")
    scripted(toy, rf"""
        edit(r"spend\(24\)", "spend(2)" if "## Improve" in brief else {unsteady!r})
        """, max_proposals=2)
    miss, better = proposals(toy.start())
    assert (better["status"], better["improves"]) == ("accepted", miss["number"])
    assert miss["reason"] == "duplicate" and f"#{better['number']} improves" in miss["detail"]


@pytest.mark.long
def test_knobs_in_an_answer_become_a_hypothesis(toy):
    scripted(toy, r'''
        knob = {"file": "costs.h", "pattern": r"STORE_MS (\d+)", "values": [1, 0.1, "2"]}
        if function == "parse":
            answer(knobs={"ms": knob})
        elif function == "check":
            speed_up()
            answer(knobs={"path": {"env": "PATH", "values": ["/"]}})
        ''', max_proposals=2)
    session = toy.start()
    [search] = [h for h in session["hypotheses"] if h["source"] == "knob"]
    [lead] = [h for h in session["hypotheses"] if h["title"] == "Spend less time in parse"]
    assert lead["source"] == "profile" and f"#{search['number']} searches" in lead["detail"]
    assert [h["status"] for h in proposals(session)] == ["accepted"]
    assert any("knobs.path.env cannot be PATH" in note for note in session["notes"])
    knobs = json.dumps({"gc": {"env": "GOGC", "values": [200]}})
    added = toy.json("hypothesis", "add", "--knobs", knobs)
    assert (added["source"], added["status"]) == ("knob", "pending")
    assert "has that already" in toy.perfctl("hypothesis", "add", "--knobs", knobs).stdout
    assert re.search("Not judged yet.*gc", toy.perfctl("report").stdout, re.S)
    assert "knobs.gc" in toy.perfctl("hypothesis", "add", "--knobs", "gc: {}", status=2).stderr
