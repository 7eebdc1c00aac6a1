"""Measure hosts of one kind share a long comparison."""

import shutil
from collections import Counter

import pytest

from fleets import Fleet
from programs import wait_for
from projects import Project

PAIRS = 25
CONFIG = f"""benchmark:
  run: sh nap.sh
  metric: wall
behavior: {{files: [out]}}
decision: {{min_pairs: {PAIRS}, max_pairs: {PAIRS}}}
hypotheses: {{tunings: false, patches: patches}}
"""


@pytest.fixture
def fleet(folder):
    with Fleet(folder, arguments=["--lease", "3s"]) as fleet:
        fleet.add_agent("own")
        yield fleet


@pytest.fixture
def napper(fleet, folder):
    """Its second commit sleeps half as long as its first."""
    with Project(fleet.add_user("ada"), folder / "napper") as project:
        project.write("perfctl.yaml", CONFIG)
        for seconds in (0.2, 0.1):
            project.write("nap.sh", f"sleep {seconds}\necho rested > out\n")
            project.commit()
        yield project


def pairs_by_host(project):
    rows = project.home.sql("SELECT min(agent) AS agent, count(DISTINCT agent) AS hosts "
                            "FROM perfctl.runs WHERE pair_id IS NOT NULL GROUP BY pair_id")
    assert {row["hosts"] for row in rows} <= {1}
    return Counter(row["agent"] for row in rows)


def compare(project):
    return project.json("compare", "--revs", "HEAD~", "HEAD")


def test_hosts_of_one_kind_share_the_pairs_and_others_get_none(fleet, napper):
    fleet.add_agent("twin", "measure")
    fleet.add_agent("triplet", "measure")
    fleet.add_agent("unlike", "trace")
    compare(napper)
    shares = pairs_by_host(napper)
    assert set(shares) == {"own", "twin", "triplet"} and sum(shares.values()) == PAIRS
    (row,) = napper.home.sql("SELECT verdict, pairs FROM perfctl.comparisons")
    assert row == {"verdict": "faster", "pairs": PAIRS}
    warmed = napper.home.sql("SELECT DISTINCT agent FROM perfctl.warm_ups")
    assert len(warmed) == 3


@pytest.mark.long
def test_a_host_with_other_labels_is_of_another_kind(fleet, napper):
    fleet.add_agent("unlike", "measure", labels=["disk=slow"])
    compare(napper)
    assert len(pairs_by_host(napper)) == 1


@pytest.mark.long
def test_runs_that_may_reach_a_shared_server_stay_on_one_host(fleet, napper):
    fleet.add_agent("twin", "measure")
    napper.write("perfctl.yaml", CONFIG + "sandbox: {network: true}\n")
    napper.commit()
    napper.perfctl("compare", "--revs", "HEAD~2", "HEAD")
    assert len(pairs_by_host(napper)) == 1


@pytest.mark.long
def test_the_share_of_a_lost_host_goes_to_another(fleet, napper):
    fleet.add_agent("twin", "measure")
    with napper.spawn("compare", "--revs", "HEAD~", "HEAD") as client:
        (helper,) = wait_for(lambda: napper.home.sql(
            "SELECT agent FROM perfctl.tasks WHERE status = 'running' AND kind = 'measure'"
            " AND agent NOT IN (SELECT agent FROM perfctl.runs)"
            " AND EXISTS (SELECT FROM perfctl.runs)"), "a second host at work")
        fleet.agents[helper["agent"]].stop(9)
        assert client.wait(120) == 0
    assert list(pairs_by_host(napper).values()) == [PAIRS]


@pytest.mark.long
def test_a_host_where_the_baseline_fails_is_left_out(fleet, napper):
    napper.write("nap.sh", 'test -z "$LACKS_INPUT" || exit 1\nsleep 0.2\necho rested > out\n')
    napper.commit()
    napper.edit_patch("shorter", "nap.sh", "0.2", "0.1")
    session = napper.json("start", "--detach", "--target-gain", "50%")
    wait_for(lambda: napper.rows("runs", session), "the baseline")
    fleet.add_agent("twin", "measure", env={"LACKS_INPUT": "1"})
    napper.perfctl("watch")
    assert "twin no longer helps to measure" in napper.perfctl("report").stdout
    assert set(pairs_by_host(napper)) == {"own"}


@pytest.mark.long
def test_a_host_with_trouble_of_its_own_is_left_out(fleet, napper):
    blobs = fleet.add_agent("twin", "measure").state / "blobs"
    shutil.rmtree(blobs)
    blobs.touch()
    done = napper.perfctl("compare", "--revs", "HEAD~", "HEAD")
    assert "twin no longer helps to measure" in done.stderr
    assert pairs_by_host(napper) == {"own": PAIRS}
