"""Sessions whose patches come from scripted proposers."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from fleets import Fleet
from programs import wait_for
from projects import Project, Toy, by_patch
from proposers import Proposer, attached, is_running, proposals, section

EVENTFUL = r'''
if function == "parse" and run_count == 1:
    edit(r"spend\(24\)", "spend(2) oops")
    answer(title="Parse less", targets=["store"])
elif repairs and "build_failed" in brief.split("## Target")[0]:
    assert sh("git apply perfctl-failed.patch && git checkout .").returncode == 0
    edit(r"spend\(24\);", "state++;")
elif repairs and run_count == 3:
    sys.exit("rate limit")
elif repairs:
    speed_up()
    os.chdir("sub dir")
    answer(title="Misplaced")
    Path("note.h").write_text("/* new */\n")
    assert sh("make && git checkout -b mine && git add -A && git commit -m x").returncode == 0
    sh("git worktree add ../elsewhere; truncate -s 20G huge.dat; mkfifo pipe; rm -rf ../.git")
    sh("mkdir out && touch out/CMakeCache.txt out/Makefile .aider.chat.history.md")
    nested = {words: sh(f"{PERFCTL} {words}") for words in
              ["compare true true", "watch", "resume", "hypothesis accept 1", "shutdown", "status"]}
    nested["disguised"] = sh(f"env -i PERFCTL_HOME=$PERFCTL_HOME {PERFCTL} hypothesis accept 1 "
                             "--session $PERFCTL_PROPOSER")
    Path(RUNS).with_name("nested.json").write_text(
        json.dumps({words: (done.returncode, done.stderr) for words, done in nested.items()}))
    os.chdir("..")
    answer(title="Parse <once>", description="It is quicker.\n--- a/toy.c", targets=["parse"],
           hypotheses=[{"title": "Look at main", "targets": "main", "expected_gain": "90%"}])
elif function == "main" and run_count == 5:
    speed_up()
    print("out of tokens", flush=True)
    os.abort()
elif function == "check":
    speed_up()
    Path("sub dir/NOTES.md").write_text("Anything goes.")
    Path("perfctl-answer.json").write_bytes(b"\xff{garbage")
elif function == "store":
    speed_up()
    answer(no_patch="Storing is as fast as it gets.")
'''


def user_state(toy):
    return [toy.git(*words.split()) for words in
            ["status --porcelain --ignored", "worktree list", "ls-files --stage", "stash list",
             "for-each-ref refs/heads/main refs/heads/mine refs/tags", "config --local --list"]]


@pytest.fixture(scope="module")
def eventful(shared_home, tmp_path_factory):
    with Toy(shared_home, tmp_path_factory.mktemp("eventful") / "it's a toy", "sub dir") as toy:
        toy.write("NOTES.md", "The reference parser is in `ref/`.\n")
        toy.proposer = Proposer(toy, EVENTFUL, notes="NOTES.md")
        toy.before = user_state(toy)
        toy.session = toy.start()
        yield toy


def test_each_failure_costs_one_hypothesis_and_mistakes_are_repaired(eventful):
    found = {(h["title"], h["reason"]): h for h in proposals(eventful.session)}
    assert set(found) >= {
        ("Parse less", "build_failed"), ("Parse less", "behavior_changed"),
        ("Parse <once>", "faster"), ("Look at main", "no_patch"),
        ("Spend less time in check", "protected_path"),
        ("Spend less time in store", "no_patch"), ("Spend less time in parse", "no_patch")}
    assert eventful.session["status"] == "gap_remaining"
    assert eventful.session["improvement_pct"] == pytest.approx(100 * (40 / 18 - 1), abs=0.1)
    assert eventful.session["proposals"] == len(eventful.proposer.runs())
    assert (found["Parse <once>", "faster"]["repairs"]
            == found["Parse less", "behavior_changed"]["number"])
    assert "changed nothing" in found["Look at main", "no_patch"]["detail"], "on its second run"
    assert re.search("failed: .*rate limit.*failed: .*SIGABRT.*out of tokens",
                     eventful.perfctl("watch", status=3).stderr, re.S)
    assert "as fast as it gets" in found["Spend less time in store", "no_patch"]["detail"]
    assert "changed nothing" in found["Spend less time in parse", "no_patch"]["detail"]
    assert "NOTES.md" in found["Spend less time in check", "protected_path"]["detail"]
    assert any("not JSON" in note for note in eventful.session["notes"])
    assert sum("one fixed input" in note for note in eventful.session["notes"]) == 1


def test_only_source_is_taken_and_the_users_repository_is_untouched(eventful):
    [accepted] = [h for h in proposals(eventful.session) if h["status"] == "accepted"]
    shown = eventful.git("show", "--name-only", "--format=%b", accepted["commit"])
    assert "It is quicker." in shown
    assert shown.strip().split("\n\n")[-1].strip().split("\n") == [
        "sub dir/note.h", "sub dir/toy.c"]
    assert any("huge.dat is left out" in note for note in eventful.session["notes"])
    assert user_state(eventful) == eventful.before
    assert not any(Path(run["folder"]).exists() for run in eventful.proposer.runs())


def test_a_proposer_may_read_but_neither_measure_nor_decide(eventful):
    nested = json.loads((eventful.top.parent / "nested.json").read_text())
    assert nested.pop("status")[0] == 0
    status, error = nested.pop("disguised")
    assert status == 2 and "a proposer is at work" in error
    for words, (status, error) in nested.items():
        assert status == 2 and "a proposer may read" in error, (words, error)


def test_the_brief_has_the_gap_the_code_the_rules_and_the_past(eventful):
    first, second, third, again, fourth = [run["brief"] for run in eventful.proposer.runs()[:5]]
    assert again == third
    assert "25,000 TPS" in section(first, "Goal") and "+100000.0%" in section(first, "Goal")
    target = section(first, "Target functions")
    assert re.search(r"`sub dir/toy.c`, lines \d+.*% traced.*1 call \(0.001 per transaction\)"
                     r".*Callers:\n  - `main`.*spend\(24\)", target, re.S)
    assert "Lock contention" in section(first, "What to look for")
    for rule in ["`sub dir/perfctl.yaml`", "`sub dir/NOTES.md`", "tuning.yaml", "State: (\\w+)"]:
        assert rule in section(first, "Rules")
    assert "The reference parser is in `ref/`." in section(first, "Notes")
    assert re.search(r"error: expected.*\+    spend\(2\) oops", section(second, "Repair"), re.S)
    assert "behavior_changed" in section(third, "Repair")
    assert re.search("### `parse`.*### `store`", second, re.S), "the lead's, and the patch's"
    assert "about 55,556" in section(fourth, "Goal")
    assert re.search(r"accepted \(faster\).*behavior_changed.*build_failed.*error: expected",
                     section(fourth, "Tried so far"), re.S)
    assert eventful.perfctl("artifact", "get", "proposal-1-brief.md", "-o", "-").stdout == first
    assert "no hypothesis 99" in eventful.perfctl("hypothesis", "brief", 99, status=2).stderr


def test_retries_time_and_runs_are_bounded(toy):
    proposer = Proposer(toy, r'''
        if function == "parse":
            edit(r"spend\(24\)", f"oops{run_count}")
        else:
            time.sleep(600)
        ''', proposer_retries=1, max_proposals=2, proposer_timeout="4s")
    session = toy.start()
    assert [h["reason"] for h in proposals(session)] == ["build_failed"] * 2
    assert "no more than its 2 runs" in session["detail"]
    session = toy.json("resume", "--max-proposals", "1", status=3)
    [hung] = [h for h in session["hypotheses"] if h["targets"][:1] == ["check"]]
    assert hung["status"] == "pending" and "timed out" in toy.perfctl("watch", status=3).stderr
    assert len(proposer.runs()) == 3 and not is_running(proposer.runs()[2])


def test_a_proposer_that_keeps_failing_pauses_the_session_and_costs_no_lead(toy):
    proposer = Proposer(toy, """
        speed_up()
        if "LOGGED_IN" not in os.environ:
            sys.exit("Not logged in")
        """)
    done = toy.perfctl("start", "--target-gain", "50%", status=3)
    assert re.search("failed 2 times in a row.*status 1.*Not logged in", done.stdout, re.S)
    assert "Not logged in" in toy.perfctl(
        *re.search(r"`perfctl (artifact get .*?)`", done.stdout)[1].split(), "-o", "-").stdout
    session = toy.json("resume", status=3)
    assert (session["status"], session["proposals"]) == ("paused", 3)
    assert {h["status"] for h in session["hypotheses"]} == {"pending"}
    [proposal] = proposals(toy.json("resume", env={"LOGGED_IN": "yes"}))
    assert proposal["status"] == "accepted"
    assert len({run["brief"] for run in proposer.runs()}) == 1


FIRST_RUN_HANGS = """
if run_count == 1:
    time.sleep(600)
speed_up()
"""


def test_leads_wait_for_a_client_and_a_pause_costs_no_proposal(toy):
    proposer = Proposer(toy, FIRST_RUN_HANGS, max_proposals=1)
    toy.start("--target-gain", "50%", "--detach", status=0)
    wait_for(lambda: toy.json("status")["waiting_for"] == "client", "the leads")
    assert "Leads wait for a client" in toy.perfctl("status").stdout
    printed = toy.perfctl("hypothesis", "brief").stdout
    with attached(toy, "watch") as one, attached(toy, "watch") as other:
        [run] = wait_for(proposer.runs, "the proposer")
        assert run["brief"] == printed and toy.json("status")["waiting_for"] == "proposer"
        toy.perfctl("pause")
        assert (one.wait(60), other.wait(60)) == (3, 3) and not is_running(run)
    assert toy.json("resume")["proposals"] == 1 and len(proposer.runs()) == 2


@pytest.mark.long
@pytest.mark.parametrize("client_dies", [False, True])
def test_a_held_patch_is_accepted_right_after_a_pause_that_ends_the_proposer(toy, client_dies):
    proposer = Proposer(toy, FIRST_RUN_HANGS, max_proposals=1)
    toy.edit_patch("boast", "toy.c", "1000 / (", "2000 / (")
    with attached(toy, "start", "--target-gain", "50%") as client:
        [run] = wait_for(proposer.runs, "the proposer", 300)
        number = by_patch(toy.json("report"))["boast"]["number"]
        assert "perfctl pause" in toy.perfctl("hypothesis", "accept", number, status=2).stderr
        if client_dies:
            client.kill()
        toy.perfctl("pause")
        toy.perfctl("hypothesis", "accept", number)
        assert not is_running(run)
    assert by_patch(toy.json("report"))["boast"]["status"] == "accepted"


@pytest.mark.long
def test_one_client_takes_over_from_another_that_was_killed(toy):
    proposer = Proposer(toy, FIRST_RUN_HANGS, max_proposals=1)
    with attached(toy, "start", "--target-gain", "50%") as doomed:
        [abandoned] = wait_for(proposer.runs, "the proposer")
        with attached(toy, "watch") as one, attached(toy, "watch") as other:
            doomed.kill()
            assert (one.wait(200), other.wait(200)) == (0, 0)
    assert len(proposer.runs()) == 2
    assert not is_running(abandoned) and not Path(abandoned["folder"]).exists()


@pytest.mark.long
def test_a_proposal_outlives_the_controller_and_finish_ends_the_next(home, tmp_path):
    with Toy(home, tmp_path / "toy") as toy:
        proposer = Proposer(toy, """
            while run_count > 1 or not Path(RUNS).with_name("go").exists():
                time.sleep(0.05)
            speed_up()
            """)
        with attached(toy, "start", "--target-gain", "1000%") as client:
            wait_for(proposer.runs, "the proposer")
            os.kill(home.pid_of("local-controller"), signal.SIGKILL)
            (tmp_path / "go").touch()
            wait_for(lambda: proposer.runs()[1:], "the second run")
            session = toy.json("finish", status=3)
            assert client.wait(60) == 3
        assert [h["status"] for h in proposals(session)] == ["accepted"]
        assert len(proposer.runs()) == 2


@pytest.mark.long
def test_the_budget_ends_a_proposer_and_leaves_its_lead(toy):
    proposer = Proposer(toy, "time.sleep(600)")
    toy.start("--target-gain", "50%", "--detach", status=0)
    wait_for(lambda: toy.json("status")["waiting_for"], "the leads")
    session = toy.json("resume", "--budget", "8s", status=3)
    assert "budget ran out" in session["detail"] and proposals(session) == []
    [run] = proposer.runs()
    assert not is_running(run)


def test_a_program_without_a_profile_still_gets_a_proposal(toy):
    toy.configure('run: "{binary}"', 'run: "{binary}"\n  trace_run: "false"')
    Proposer(toy, '''
        assert "no profile" in brief
        sh("sed -i 's/spend(24)/spend(4)/' toy.c")
        ''')
    [proposal] = proposals(toy.start("--target-gain", "50%", status=0))
    assert (proposal["status"], proposal["targets"]) == ("accepted", ["parse"])


def test_an_untitled_patch_is_committed_under_its_leads_place(toy):
    Proposer(toy, 'speed_up(); answer(targets=["store"])')
    [proposal] = proposals(toy.start("--target-gain", "50%", status=0))
    subject = toy.git("show", "--no-patch", "--format=%s", proposal["commit"])
    assert subject.startswith("Optimize parse: +122.2% TPS")


def test_with_a_remote_controller_it_runs_for_the_sessions_own_user(folder):
    with Fleet(folder) as fleet:
        fleet.add_agent("all")
        with Toy(fleet.add_user("ada"), folder / "ada/toy") as toy:
            proposer = Proposer(toy, "speed_up()")
            session = toy.start("--target-gain", "50%", "--detach", status=0)["session"]
            clone = Project(fleet.add_user("bob"), folder / "bob/toy")
            clone.git("pull", toy.top, "main")
            with attached(clone, "watch", session) as watcher:
                assert any("does not run here" in line for line in watcher.stderr)
            assert proposer.runs() == []
            assert [h["status"] for h in proposals(toy.json("watch"))] == ["accepted"]
            assert "spend(2)" in toy.git("show", f"perfctl/{session}:toy.c")
