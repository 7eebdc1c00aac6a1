"""Rows that an outsider keeps locked in PostgreSQL hold up only those who must change them."""

import contextlib
import json
import subprocess

import pytest

from dashboards import Site, psql, psql_command
from faults import Trial
from fleets import Fleet
from programs import wait_for
from projects import Home, Toy, reachable_folder

PROMPTLY = 30  # seconds; the locks are held for as long as a test waits
PAUSES = 24  # more than the controller has connections


@pytest.fixture(scope="module")
def fleet():
    with reachable_folder() as folder, Fleet(folder, arguments=["--lease", "6s"]) as fleet:
        fleet.add_agent("box")
        yield fleet


def trials(fleet, name):
    """The one to be locked, and another."""
    return Trial(fleet.home, fleet.folder, name), Trial(fleet.home, fleet.folder, f"not-{name}")


@contextlib.contextmanager
def locked(home, rows):
    with subprocess.Popen(psql_command(home), text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        print(f"BEGIN; SELECT count(*) > 0 FROM (SELECT FROM {rows} FOR UPDATE) r;",
              file=holder.stdin, flush=True)
        assert holder.stdout.readline() == "t\n"
        yield


@contextlib.contextmanager
def pausing_under_lock(fleet, trial, rows):
    """Its commands wait while the block runs, and succeed once the rows are free."""
    with contextlib.ExitStack() as stack:
        with locked(fleet.home, rows):
            pauses = [stack.enter_context(trial.spawn("pause", "--json")) for _ in range(PAUSES)]
            for pause in pauses:
                stack.callback(pause.kill)
            assert trial.json("status", timeout=PROMPTLY)["status"] == "running"
            for pause in pauses:
                assert "holds a lock in PostgreSQL" in pause.stderr.readline()
            yield
            assert [pause.poll() for pause in pauses] == [None] * PAUSES
        for pause in pauses:
            assert json.loads(pause.communicate(timeout=120)[0])["status"] == "paused"
            assert pause.returncode == 0


def assert_all_answer(fleet, *trials):
    site = Site(fleet.home)
    listed = {row["session"] for row in fleet.home.json("list", timeout=PROMPTLY)}
    for trial in trials:
        session = trial.session["session"]
        assert session in listed
        assert trial.json("status", timeout=PROMPTLY)["session"] == session
        assert len(trial.rows("sessions", trial.session)) == 1
        assert session in site.get(f"/sessions/{session}").text


def assert_no_lease_was_lost(fleet):
    assert fleet.home.sql("SELECT id FROM tasks WHERE attempts > 1") == []
    assert "was lost" not in fleet.serve.log()


def test_a_locked_session_holds_up_no_client_and_no_agent(fleet):
    """The only agent is at work for it when the lock is taken."""
    stuck, other = trials(fleet, "session")
    stuck.begin_and_hold("measure")
    with pausing_under_lock(fleet, stuck, f"session WHERE id = '{stuck.session['session']}'"):
        other.begin()
        assert_all_answer(fleet, stuck, other)
        stuck.release("measure")
        other.finish()
    stuck.perfctl("resume", "--detach")
    stuck.finish()
    assert_no_lease_was_lost(fleet)


def test_a_locked_task_at_the_head_of_the_queue_is_passed_over(fleet):
    stuck, other = trials(fleet, "task")
    fleet.home.perfctl("agent", "drain", "box")
    stuck.begin()
    with pausing_under_lock(fleet, stuck, f"task WHERE id = {stuck.await_task('true')['id']}"):
        other.begin()
        fleet.home.perfctl("agent", "undrain", "box")
        assert_all_answer(fleet, stuck, other)
        other.finish()
    assert [task["status"] for task in stuck.tasks()] == ["canceled"]
    assert_no_lease_was_lost(fleet)


@pytest.mark.long
def test_the_result_of_a_locked_task_waits_with_its_agent(fleet):
    stuck, other = trials(fleet, "result")
    stuck.begin_and_hold("build")
    task = stuck.await_task("status = 'running'")["id"]
    spare = fleet.add_agent("spare")
    with pausing_under_lock(fleet, stuck, f"task WHERE id = {task}"):
        stuck.release("build")
        wait_for((fleet.agents["box"].state / "spooled-result").exists, "the result")
        other.begin()
        assert_all_answer(fleet, stuck, other)
        other.finish()
    stuck.await_task(f"id = {task} AND status = 'done'")
    assert_no_lease_was_lost(fleet)
    spare.stop()


def test_patches_that_arrive_at_once_are_numbered_once(fleet):
    with Toy(fleet.home, fleet.folder / "crowd") as toy:
        toy.configure("behavior:", "hosts: {build: {pool: none}}\nbehavior:")
        session = toy.start("--target-gain", "1%", "--detach", status=0)
        patches = [toy.edit_patch(f"p{ms}", "costs.h", "4", str(ms)) for ms in (1, 2, 3)]
        with locked(fleet.home, f"session WHERE id = '{session['session']}'"):
            adders = [toy.spawn("hypothesis", "add", patch) for patch in patches * 4]
            for adder in adders:
                assert "holds a lock" in adder.stderr.readline()
        for adder in adders:
            said = adder.communicate(timeout=120)
            assert adder.returncode == 0, said
        assert [row["number"] for row in toy.rows("hypotheses", session, order="number")] == [
            1, 2, 3]


def test_a_second_controller_is_kept_out_by_any_connection_that_can_write(fleet):
    holders = "FROM pg_locks WHERE locktype = 'advisory' AND objid = x'6663746c'::int"
    toy = Toy(fleet.home, fleet.folder / "writer")
    toy.start("--target-gain", "1%", "--detach", status=0)
    assert int(psql(fleet.home, f"SELECT count(*) {holders}")) > 1
    psql(fleet.home, f"SELECT pg_terminate_backend(min(pid), 30000) {holders}")
    url = psql_command(fleet.home)[-1]
    with Home(fleet.folder / "rival") as rival:
        said = rival.perfctl("list", env={"PERFCTL_DATABASE_URL": url}, status=1)
    assert "another perfctl controller is using the database" in said.stderr
    toy.perfctl("cancel")


@pytest.mark.long
def test_a_locked_session_does_not_keep_a_controller_from_stopping(folder):
    with Home(folder) as home:
        stuck, other = Toy(home, folder / "stuck"), Toy(home, folder / "other")
        for toy in (other, stuck):
            session = toy.start("--target-gain=1000%", "--wait-for-patches", "--detach", status=0)
        with locked(home, f"session WHERE id = '{session['session']}'"):
            home.perfctl("shutdown")
        assert other.json("status")["status"] == "paused"
        assert stuck.json("status")["status"] == "running"
