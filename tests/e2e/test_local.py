"""The local controller, its PostgreSQL and its agents: starting, crashing and leaving."""

import contextlib
import json
import os
import random
import signal
import time

import pytest

from databases import running_server
from programs import wait_for
from projects import Home, Latch, Toy, give_away, is_alive, outcomes, stranger_home
from test_session_control import ACCEPTED, finished_work

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def test_racing_commands_start_one_controller_and_shutdown_leaves_nothing(empty_home):
    home = empty_home
    clients = [home.spawn("list", "--json") for _ in range(6)]
    assert [client.communicate(timeout=120)[0] for client in clients] == ["[]\n"] * 6
    lines = list(home.processes().values())
    assert sum("local-controller" in line for line in lines) == 1
    assert sum("perf-agent run" in line for line in lines) == 3
    sockets = (home.path / "runtime").resolve()
    assert {path.stat().st_mode & 0o077 for path in sockets.iterdir()} == {0}
    pids = home.processes()
    home.perfctl("shutdown")
    wait_for(lambda: not any(map(is_alive, pids)), "everything to be gone", 30)
    assert not sockets.exists()
    assert "No local controller" in home.perfctl("shutdown").stderr


def test_an_idle_controller_leaves_but_not_under_a_running_session(home, tmp_path):
    home.env["PERFCTL_IDLE_TIMEOUT"] = "1s"
    toy = Toy(home, tmp_path / "toy")
    toy.configure("command: make", "command: sleep 3; make")
    toy.start("--target-tps", "1", "--detach", status=0)
    wait_for(lambda: not home.processes(), "the controller to leave")
    assert toy.json("status")["status"] == "target_reached"


def test_a_session_survives_kill_9_of_each_process(home, tmp_path):
    toy = Toy(home, tmp_path / "toy")
    latch = Latch(toy, tmp_path)
    toy.speed_up_parse()
    client = toy.spawn("start", "--target-gain", "250%")
    held = latch.await_run()

    os.kill(home.pid_of(f"--state-dir {home.path}/agents/measure"), signal.SIGKILL)
    wait_for(lambda: not is_alive(held), "the run to follow its agent")
    held = latch.await_run()

    os.kill(home.pid_of("postgres -D"), signal.SIGKILL)
    assert toy.json("status")["status"] == "running"

    client.kill()
    client.communicate()
    os.kill(home.pid_of("local-controller"), signal.SIGKILL)
    wait_for(lambda: not home.processes() and not is_alive(held), "the rest to follow")

    client = toy.spawn("resume", "--json")
    latch.await_run()
    os.kill(home.pid_of("local-controller"), signal.SIGKILL)
    latch.open()
    session = json.loads(client.communicate(timeout=180)[0])
    assert session["status"] == "target_reached"
    assert outcomes(session) == {"parse": ACCEPTED, "check": ACCEPTED}
    work = finished_work(toy, session)
    assert len(work) == len(set(work))
    assert len(toy.git("log", "--oneline", f"main..{session['branch']}").splitlines()) == 3


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_a_session_survives_kills_at_any_moment(home, tmp_path, seed):
    chance = random.Random(seed)
    toy = Toy(home, tmp_path / "toy")
    toy.speed_up_parse()
    toy.speed_up_check()
    toy.edit_patch("wrong", "toy.c", "state * 31 + 3", "state", "Expected-Gain: 99%")
    toy.start("--target-gain", "250%", "--detach", status=0)
    for _ in range(12):
        client = toy.spawn("resume")
        time.sleep(chance.uniform(0.1, 2))
        victims = [pid for pid, line in home.processes().items()
                   if "perf-agent run" in line or "local-controller" in line or "postgres" in line]
        with contextlib.suppress(ProcessLookupError, IndexError):
            os.kill(chance.choice(sorted(victims)), signal.SIGKILL)
        client.kill()
        client.communicate()
    session = toy.json("resume")
    assert outcomes(session) == {"parse": ACCEPTED, "check": ACCEPTED,
                                 "wrong": ("rejected", "behavior_changed")}
    assert len(toy.git("log", "--oneline", f"main..{session['branch']}").splitlines()) == 3


def test_shutdown_pauses_a_session_and_lets_its_client_go(home, tmp_path):
    toy = Toy(home, tmp_path / "toy")
    latch = Latch(toy, tmp_path)
    client = toy.spawn("start", "--target-gain", "20%", "--json")
    latch.await_run()
    home.perfctl("shutdown")
    assert json.loads(client.communicate(timeout=60)[0])["status"] == "paused"
    wait_for(lambda: not home.processes(), "everything to be gone", 30)


@needs_root
def test_a_home_that_postgres_cannot_reach_is_explained(folder):
    folder.chmod(0o700)
    with Home(folder) as home:
        assert f"may not enter {folder}" in home.perfctl("list", status=1).stderr
        wait_for(lambda: not home.processes(), "everything to be gone")


@needs_root
def test_a_plain_user_runs_a_session(folder):
    with stranger_home(folder / ("long" * 30)) as home:
        home.env.update(HOME=str(folder), PGOPTIONS="-c nonsense=1",
                        PERFCTL_HOST_LOCK=str(folder / "lock"))
        toy = Toy(home, folder / "toy")
        toy.speed_up_parse()
        give_away(home, folder)
        session = toy.start("--target-gain", "50%", status=0)
    assert outcomes(session) == {"parse": ACCEPTED}
    assert session["profile"]


def test_an_existing_server_replaces_the_private_cluster(folder, tmp_path):
    with running_server() as server, Home(folder / "one") as home, Home(folder / "two") as rival:
        url = server.add_database("team", rights="")
        for each in (home, rival):
            each.env["PERFCTL_DATABASE_URL"] = url
        home.env["PERFCTL_HOST_LOCK"] = str(folder / "lock")
        session = Toy(home, tmp_path / "toy").start("--target-tps", "1", status=0)["session"]
        assert server.sql("SELECT session FROM perfctl.sessions", database="team") == session
        assert not (home.path / "postgres").exists()

        # This user may not create the separate login.
        assert "read-only transaction" in home.perfctl("sql", "TABLE sessions").stderr
        assert "read-only" in home.perfctl("sql", "DELETE FROM perfctl_data.event", status=2).stderr

        assert "another perfctl controller" in rival.perfctl("list", status=1).stderr
        other = home.perfctl("list", env={"PERFCTL_DATABASE_URL": ""}, status=2)
        assert "another PERFCTL_DATABASE_URL" in other.stderr


def test_a_server_that_is_not_there_is_named(home, folder):
    done = home.perfctl("list", env={"PERFCTL_DATABASE_URL": f"host={folder}"}, status=1)
    assert "PERFCTL_DATABASE_URL" in done.stderr and str(folder) in done.stderr
