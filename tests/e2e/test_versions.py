"""Today's programs against each release's: another protocol is refused, in words that help."""

import pytest

from databases import provide_cluster
from fleets import Fleet, Place
from programs import BIN
from projects import Home, Latch, Toy, outcomes
from releases import RELEASES, build_release

PROMPTLY = 30  # seconds; a client that keeps trying gives up after 60


@pytest.fixture(scope="module", params=RELEASES)
def released(request):
    """The folder of its programs."""
    return build_release(RELEASES[request.param]).parent


@pytest.mark.parametrize("older", ["peers", "controller"])
def test_agents_and_clients_are_told_which_end_to_upgrade(released, folder, older):
    own, other, advice = {
        "peers": (BIN, released, "upgrade perfctl and perf-agent on this host"),
        "controller": (released, BIN, "upgrade the controller"),
    }[older]
    with Fleet(folder, programs=own) as fleet:
        agent_token = fleet.enroll_agent("box")
        assert advice in fleet.new_agent("box", programs=other).join(
            agent_token, status=1, timeout=PROMPTLY).stderr
        fleet.new_agent("box", programs=own).join(agent_token)
        fleet.new_agent("box", programs=other).start().wait_for_log(advice)
        assert fleet.agent_row("box")["connected_at"] is None

        user_token = fleet.home.perfctl("user", "enroll", "ada").stdout.strip()
        ada = Place(folder / "ada", program=other / "perfctl")
        assert advice in ada.perfctl("login", user_token, status=1, timeout=PROMPTLY).stderr
        Place(folder / "ada", program=own / "perfctl").perfctl("login", user_token)
        assert advice in ada.perfctl("list", status=1, timeout=PROMPTLY).stderr


def test_a_released_controller_that_still_runs_is_named_and_can_be_ended(released, folder):
    with Home(folder, released / "perfctl") as old, Home(folder) as home:
        provide_cluster(old)
        toy = Toy(old, folder / "toy")
        latch = Latch(toy, folder)
        toy.exempt_from_clock()
        toy.start("--target-gain", "100000%", "--detach", status=0)
        latch.await_run()

        toy.home = home
        assert "`perfctl shutdown`" in toy.perfctl("status", status=1, timeout=PROMPTLY).stderr
        assert "has stopped" in home.perfctl("shutdown").stderr
        assert not home.processes()
        latch.open()
        assert toy.json("status")["status"] == "paused"
        assert "upgrade perfctl" in old.perfctl("list", status=1, timeout=PROMPTLY).stderr
        assert outcomes(toy.json("resume", status=3)) == {"check": ("accepted", "faster")}
