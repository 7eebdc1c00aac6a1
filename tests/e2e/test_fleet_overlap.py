"""One session on several hosts at once, and on another measure host than it began with."""

import pytest
from fleets import Fleet
from programs import wait_for
from projects import Toy, by_patch, outcomes


@pytest.fixture
def fleet(folder):
    with Fleet(folder) as started:
        started.add_agent("builder", "build")
        started.add_agent("tracer", "trace")
        started.add_agent("bench", "measure")
        yield started


def hold_candidates(toy, gate):
    """While `gate` exists, a measured run of any patched toy waits before it starts."""
    toy.write("hold.sh", f"case $(nm toy) in *fentry*) exit;; esac\n"
                         f"while [ -e {gate} ] && grep -q held toy.c; do sleep 0.05; done\n")
    toy.configure("  transactions:", "  prepare: sh hold.sh\n  transactions:")
    toy.share(gate.parent)
    gate.touch()


def tasks(toy, session, where):
    return toy.rows("tasks", session, where, "id")


def test_the_next_candidate_is_built_meanwhile_and_again_once_it_is_outdated(fleet, folder):
    with Toy(fleet.add_user("ada"), folder / "toy") as toy:
        hold_candidates(toy, folder / "gate")
        toy.exempt_from_clock()
        toy.edit_patch("parse", "toy.c", "spend(24);", "spend(4); /* held */")
        toy.edit_patch("useless", "toy.c", "spend(12)", "spend(11.999)")
        toy.edit_patch("store", "toy.c", "spend(STORE_MS)", "spend(1)")
        session = toy.start("--target-gain", "1000%", "--detach", status=0)
        number = {name: h["number"] for name, h in by_patch(session).items()}
        for name, purpose in ("useless", "build"), ("parse", "trace_build"):
            wait_for(lambda: tasks(toy, session, f"hypothesis = {number[name]} AND "
                                   f"purpose = '{purpose}' AND status = 'done'"), purpose)
        assert outcomes(toy.json("status")) == {
            "parse": ("testing", None), "useless": ("pending", None), "store": ("pending", None)}
        (folder / "gate").unlink()

        session = toy.json("watch", status=3)
        assert outcomes(session) == {"parse": ("accepted", "faster"),
                                     "useless": ("rejected", "no_gain"),
                                     "store": ("accepted", "faster")}
        assert session["final_tps"] == pytest.approx(1e6 / 17, rel=1e-3)
        builds = {name: len(tasks(toy, session, f"hypothesis = {n} AND purpose = 'build'"))
                  for name, n in number.items()}
        assert builds == {"parse": 1, "useless": 2, "store": 1}
        assert not tasks(toy, session, "status IN ('queued', 'running')")
        assert {run["agent"] for run in toy.rows("runs", session)} == {"bench"}


@pytest.mark.long
def test_a_session_whose_measure_host_is_gone_takes_a_new_baseline(fleet, folder):
    with Toy(fleet.add_user("ada"), folder / "toy") as toy:
        toy.replace("toy.c", "1000 / (spent_ms", '(getenv("FAST_HOST") ? 3000 : 1000) / (spent_ms')
        hold_candidates(toy, folder / "gate")
        toy.speed_up_parse()
        toy.edit_patch("check", "toy.c", "spend(12);", "spend(2); /* held */")
        session = toy.start("--target-gain", "250%", "--detach", status=0)
        measuring = "label LIKE '%heck: measuring' AND status = 'running'"
        wait_for(lambda: tasks(toy, session, measuring), "the second patch's runs")
        fleet.add_agent("faster", "measure", env={"FAST_HOST": "1"})
        fleet.home.perfctl("agent", "revoke", "bench")
        (folder / "gate").unlink()

        session = toy.json("watch")
        assert (session["baseline_tps"], session["final_tps"]) == (75000, pytest.approx(300000))
        assert by_patch(session)["parse"]["tps_after"] == pytest.approx(150000)
        assert any("bench is gone" in note and "new baseline" in note for note in session["notes"])
        judged = toy.rows("runs", session, "purpose IN ('baseline', 'final') AND set_aside IS NULL")
        assert {run["agent"] for run in judged} == {"faster"}
