"""Hosts that a batch system lends: deploy/slurm/perf-agent.sbatch under a real Slurm."""

import os
import signal

import pytest

from faults import Lab, await_gone
from slurm import NODES, Cluster, needs_slurm

pytestmark = pytest.mark.long
COMPLETED = ("COMPLETED", "0:0")
PATIENT = ["--idle-time", "10m"]


@pytest.fixture
def lab(folder):
    with Lab(folder, give_up="1h") as lab:
        yield lab


@pytest.fixture
def cluster(lab):
    with Cluster(lab) as cluster:
        cluster.join(1)
        cluster.join(2)
        yield cluster
        assert list(cluster.scratch.iterdir()) == []


@pytest.fixture
def trial(lab):
    trial = lab.trial()
    trial.traps.chmod(0o777)
    return trial


@needs_slurm
def test_an_array_serves_a_whole_session_and_ends_by_itself(lab, cluster, trial):
    trial.begin()
    array = cluster.submit("1-2")
    assert "new baseline" not in trial.finish()
    assert cluster.await_end(array) == [COMPLETED] * 2
    agents = [lab.fleet.agent_row(name) for name in ("slurm-1", "slurm-2")]
    assert {(agent["host"], agent["status"]) for agent in agents} == {
        (node, "left") for node in NODES}

    never_joined = cluster.submit("3")
    assert cluster.await_end(never_joined) == [("FAILED", "2:0")]
    assert "perf-agent join TOKEN --state-dir my agents/3" in cluster.log(never_joined, 3)


@needs_slurm
def test_a_session_outlives_its_jobs(cluster, trial):
    def lend(number, node, kind):
        array = cluster.submit(number, f"--nodelist={node}", agent_options=PATIENT)
        return array, trial.await_held(kind)

    def take_back(array, held, kind):
        ending = cluster.await_end(array)
        await_gone(held)
        trial.release(kind)
        assert trial.tasks("status IN ('running', 'failed')") == []
        assert trial.tasks("status = 'queued'")
        return ending

    trial.set_trap("verify")
    trial.begin()
    array, held = lend(1, "node1", "verify")
    cluster.ask("scancel", array)
    assert take_back(array, held, "verify")[0][0] == "CANCELLED"

    # The same name on another node, until its time is up.
    trial.set_trap("measure", len((trial.traps / "measure.count").read_text()) + 2)
    array, held = lend(1, "node2", "measure")
    assert trial.rows("runs", trial.session, "set_aside IS NOT NULL"), "node1's are of no use"
    cluster.ask("scontrol", "update", f"JobId={array}", "TimeLimit=1")
    assert take_back(array, held, "measure") == [COMPLETED]

    # Another name, which need not wait for the first to be given up.
    array = cluster.submit(2, "--nodelist=node1")
    trial.finish()
    assert {run["agent"] for run in trial.rows("runs", trial.session, "set_aside IS NULL")} == {
        "slurm-2"}
    assert cluster.await_end(array) == [COMPLETED]


def test_no_patch_is_blamed_when_its_command_gets_the_signal_before_the_agent(lab, trial):
    """To cancel or preempt a job, Slurm signals all of its processes, in no set order."""
    lent = lab.add("lent", "build,measure,trace", arguments=PATIENT)
    held = trial.begin_and_hold("verify")
    os.kill(held[0], signal.SIGTERM)
    await_gone(held)
    assert trial.tasks("status = 'failed'") == []
    assert lent.stop() == 0
    trial.release("verify")
    lent.start()
    trial.finish()
