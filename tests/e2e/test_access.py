"""Who gets in to `perfctl serve`, and what each may do there."""

import os
import re
import shutil
import signal
import stat

import pytest
import zmq

from bare_peers import BarePeer, read_settings, secret_of_token
from fleets import Fleet, Place, free_port
from programs import run, wait_for
from projects import Toy, reachable_folder


@pytest.fixture(scope="module")
def fleet():
    with reachable_folder() as folder, Fleet(folder, env={"PERFCTL_LOG": "debug"}) as fleet:
        yield fleet


def bare_agent(fleet, name, roles="build", labels=()):
    agent = fleet.add_agent(name, roles, labels, start=False)
    return BarePeer.with_key(fleet, agent.state / "agent.key")


def toy_for(fleet, folder, pool):
    """Only an agent of this pool builds it."""
    toy = Toy(fleet.home, folder)
    toy.configure("behavior:", f"hosts: {{build: {{pool: {pool}}}}}\nbehavior:")
    return toy


def test_joining_takes_two_commands_and_leaves_no_secret_about(fleet):
    enrolled = fleet.home.perfctl("agent", "enroll", "bench-1", "--roles", "trace, measure",
                                  "--label", "pool=quiet", "--label", "rack=a=b")
    assert re.fullmatch(r"[\w-]+\n", enrolled.stdout)
    assert fleet.agent_row("bench-1")["status"] == "invited"
    token = enrolled.stdout.strip()
    agent = fleet.new_agent("bench-1")
    agent.join("-", input=f"\ufeff {token[:60]}\r\n{token[60:]}\r\n", encoding="utf-8")
    agent.start()
    row = wait_for(lambda: (row := fleet.agent_row("bench-1"))["status"] == "idle" and row, "idle")
    assert row["roles"] == ["measure", "trace"]
    assert row["labels"] == {"pool": "quiet", "rack": "a=b"}
    assert row["cpu_count"] >= 1 and row["last_contact_at"] and row["token_expires_at"] is None
    assert re.search(r"bench-1 +idle +measure, trace +pool=quiet rack=a=b +\d+ s ago",
                     fleet.home.perfctl("agent", "list").stdout)

    keys = [agent.state / "agent.key", *(fleet.home.path / "keys").glob("*.key")]
    assert {stat.S_IMODE(key.stat().st_mode) for key in keys} == {0o600}
    agent.stop()
    secrets = [token, secret_of_token(token), *(read_settings(key)["secret"] for key in keys)]
    assert not [secret for secret in secrets if secret in fleet.serve.log() + agent.log()]
    for secret in secrets[:3]:
        run("grep", "-rqsF", "-e", secret, fleet.home.path, status=1)


def test_a_token_works_once_and_not_late(fleet):
    token = fleet.enroll_agent("once")
    fleet.new_agent("once").join(token)
    second = fleet.new_agent("second")
    assert "already used" in second.join(token, status=1).stderr
    assert not (second.state / "controller").exists()

    replaced = fleet.enroll_agent("second")
    brief = fleet.enroll_agent("second", arguments=["--expires", "1ms"])
    assert "replaced" in second.join(replaced, status=1).stderr
    assert "has expired" in second.join(brief, status=1).stderr
    assert fleet.agent_row("second")["status"] == "expired"


def test_a_bad_token_is_explained_and_never_quoted(fleet):
    token = fleet.enroll_agent("slip")
    agent = fleet.new_agent("slip")
    mistyped = token[:40] + ("A" if token[40] != "A" else "B") + token[41:]
    for text, words in [(token[:-8], "cut short"), (mistyped, "mistyped"), ("", "not a token"),
                        (token.replace("-agent-", "-user-", 1), "for `perfctl login`")]:
        said = agent.join(text, status=2).stderr
        assert words in said and token[20:40] not in said
    assert "for `perf-agent join`" in fleet.home.perfctl("login", token, status=2).stderr
    agent.join(token)


def test_a_join_whose_answer_was_lost_is_finished_by_running_it_again(fleet):
    token = fleet.enroll_agent("unlucky")
    agent = fleet.new_agent("unlucky")
    agent.join(token)
    key = (agent.state / "agent.key").read_text()
    (agent.state / "agent.key").rename(agent.state / "agent.key.new")
    (agent.state / "controller").unlink()
    agent.join(token)
    assert (agent.state / "agent.key").read_text() == key
    assert sorted(os.listdir(agent.state)) == ["agent.key", "controller"]


@pytest.mark.parametrize("arguments, words", [
    (["agent", "enroll", "a"], "--roles"),
    (["agent", "enroll", "a", "--roles", "bench"], "no role 'bench'"),
    (["agent", "enroll", "a", "--roles", "build", "--label", "quiet"], "NAME=VALUE"),
    (["agent", "enroll", "a b", "--roles", "build"], "will not do as a name"),
    (["user", "enroll", "owner"], "own account"),
    (["user", "enroll", "a", "--expires", "9999h"], "at most"),
    (["agent", "drain", "nobody"], "no agent 'nobody'"),
    (["serve", "--listen", "7450"], "tcp://HOST:PORT"),
    (["serve", "--listen", "tcp://127.0.0.1:99999"], "65535"),
    (["serve", "--advertise", "tcp://0.0.0.0:7450"], "no one can dial"),
])
def test_bad_input_is_explained(fleet, arguments, words):
    assert words in fleet.home.perfctl(*arguments, status=2).stderr


def test_enrolling_a_name_again_rotates_its_key(fleet):
    old = fleet.add_agent("rotated", "trace")
    again = fleet.home.perfctl("agent", "enroll", "rotated", "--roles", "measure")
    assert "its key works until" in again.stderr
    with BarePeer.with_key(fleet, old.state / "agent.key") as peer:
        assert peer.ask(join=dict(key="")).welcome.name == "rotated"
        new = fleet.new_agent("successor")
        new.join(again.stdout.strip())
        assert "revoked" in peer.refusal(join=dict(key=""))
    new.start().wait_for_log("connected to")
    old.wait_for_log("revoked")
    wait_for(lambda: fleet.agent_row("rotated")["status"] == "idle", "the successor")
    old.stop()
    new.stop()


def test_a_user_cannot_administer_or_act_as_an_agent_and_is_revoked_at_once(fleet):
    user = fleet.add_user("ada")
    for arguments in (["user", "enroll", "eve"], ["agent", "enroll", "x", "--roles", "build"],
                      ["user", "revoke", "ada"], ["agent", "drain", "x"]):
        assert "own account" in user.perfctl(*arguments, status=1).stderr
    assert [row["name"] for row in user.json("user", "list")] == ["ada"]
    with BarePeer.with_key(fleet, user.path / "keys/login.key") as peer:
        assert "own account" in peer.refusal(client_request=dict(shutdown={}))
        assert "is a user" in peer.report().refusal.message.decode()
        assert "is a user" in peer.refusal(
            task_result=dict(id=1, attempt=1, canceled=False, busy_ns=0))
        assert fleet.home.json("user", "revoke", "ada")["status"] == "revoked"
        assert "revoked" in peer.refusal(client_request=dict(greeting={}))
    said = user.perfctl("list", status=1).stderr
    assert "revoked" in said and "perfctl login" in said


def test_a_token_can_do_nothing_but_join_with_a_key_of_its_own(fleet):
    taken = read_settings(fleet.home.path / "keys/user.key")["public"]
    with BarePeer(fleet, secret_of_token(fleet.enroll_agent("ticket"))) as peer:
        assert "yet to join" in peer.refusal(client_request=dict(greeting={}))
        assert "yet to join" in peer.refusal(blob_query=dict(blob="0" * 64))
        assert "yet to join" in peer.report().refusal.message.decode()
        assert "in use" in peer.refusal(join=dict(key=taken))
        assert "malformed" in peer.refusal(join=dict(key="short"))
        assert peer.ask(join=dict(key=zmq.curve_keypair()[0])).welcome.name == "ticket"
        assert "revoked" in peer.refusal(join=dict(key=zmq.curve_keypair()[0]))


def test_an_agent_reads_and_reports_only_for_its_own_task(fleet, tmp_path):
    with (toy_for(fleet, tmp_path / "toy", "a") as toy,
          bare_agent(fleet, "holder", labels=["pool=a"]) as holder,
          bare_agent(fleet, "other") as other):
        toy.perfctl("start", "--target-gain", "1%", "--detach", env={"SECRET": "hunter2"})
        task = holder.take_task().task
        assert not task.HasField("environment")
        run("grep", "-rqsF", "hunter2", fleet.home.path, status=1)

        tree = task.build.source.tree
        assert holder.ask(blob_read=dict(blob=tree, offset=0)).blob_chunk.data
        assert "no task that needs" in other.refusal(blob_read=dict(blob=tree, offset=0))
        assert "no task that needs" in other.refusal(blob_query=dict(blob=tree, check=True))
        stored = {re.sub("[^0-9a-f]", "", str(path.relative_to(fleet.home.path / "blobs")))[:64]
                  for path in (fleet.home.path / "blobs").rglob("*") if path.is_file()}
        pack = next(blob for blob in stored - {tree}
                    if holder.ask(blob_query=dict(blob=blob)).blob_state.complete)
        assert "no task that needs" in holder.refusal(blob_read=dict(blob=pack, offset=0))
        assert "is an agent" in holder.refusal(client_request=dict(query=dict(sql="SELECT 1")))

        other.report(lease=dict(id=task.id, attempt=task.attempt))
        other.fail_task(task, b"forged")
        state = f"SELECT status, agent FROM perfctl.tasks WHERE id = {task.id}"
        assert fleet.home.sql(state) == [{"status": "running", "agent": "holder"}]
        assert fleet.agent_row("holder")["task"] == task.id

        assert fleet.home.json("agent", "drain", "holder")["status"] == "draining"
        fleet.home.perfctl("agent", "revoke", "holder")
        wait_for(lambda: fleet.home.sql(state)[0]["status"] == "queued", "its task", seconds=20)
        assert "revoked" in holder.refusal(blob_read=dict(blob=tree, offset=0))


def test_a_drained_agent_gets_no_task_until_it_is_undrained(fleet, tmp_path):
    with (toy_for(fleet, tmp_path / "toy", "b") as toy,
          bare_agent(fleet, "resting", labels=["pool=b"]) as agent):
        agent.report()
        assert fleet.home.json("agent", "drain", "resting")["status"] == "drained"
        toy.perfctl("start", "--target-gain", "1%", "--detach")
        wait_for(lambda: toy.json("task", "list"), "a task")
        agent.report()
        assert {task["status"] for task in toy.json("task", "list")} == {"queued"}
        fleet.home.perfctl("agent", "undrain", "resting")
        agent.fail_task(agent.take_task().task, b"no luck")
        wait_for(lambda: "no luck" in (toy.json("status")["detail"] or ""), "the result to count")


def test_a_revoked_agent_says_why_at_once(fleet):
    agent = fleet.add_agent("leaver", "trace")
    fleet.home.perfctl("agent", "revoke", "leaver")
    wait_for(lambda: "revoked" in agent.log(), "its complaint", seconds=8)
    agent.stop()
    agent.start().wait_for_log("not enrolled there or was revoked")
    assert fleet.agent_row("leaver")["status"] == "revoked"
    agent.stop()


@pytest.mark.long
def test_a_revoked_connection_is_closed_and_others_are_not(fleet):
    stays, goes = fleet.add_agent("stays", "trace"), fleet.add_agent("goes", "trace")
    fleet.home.perfctl("agent", "revoke", "goes")
    goes.wait_for_log("not enrolled there or was revoked")
    assert "lost the controller" not in stays.log()
    stays.stop()
    goes.stop()


def test_two_agents_with_one_key_do_not_both_work(fleet, tmp_path):
    """Two sessions have a build to do. The copy gets neither, until the first agent has gone."""
    def tasks(agent):
        return re.findall(r"task (\d+): build, attempt (\d+)", agent.log())

    first = fleet.add_agent("twin", "build", ["pool=c"])
    second = fleet.new_agent("copy")
    shutil.copytree(first.state, second.state)
    second.start().wait_for_log("with the same key")
    go = tmp_path / "go"
    with toy_for(fleet, tmp_path / "one", "c") as one, toy_for(fleet, tmp_path / "two", "c") as two:
        for toy in (one, two):
            toy.configure("command: make", f"command: until [ -e {go} ]; do sleep 0.1; done; make")
            toy.perfctl("start", "--target-gain", "1%", "--detach")
            wait_for(lambda: toy.json("task", "list") and tasks(first), "a task")
        second.stop()
        second.start().wait_for_log("with the same key", 2)
        [held], [waiting] = one.json("task", "list"), two.json("task", "list")
        assert (held["status"], waiting["status"]) == ("running", "queued")
        assert tasks(first) == [(str(held["id"]), "1")] and tasks(second) == []

        first.stop()
        go.touch()
        wait_for(lambda: {str(held["id"]), str(waiting["id"])} <= dict(tasks(second)).keys(),
                 "the copy to take over")
    second.stop()


def test_a_stopped_serve_keeps_its_home_and_a_new_key_shuts_everyone_out(folder, tmp_path):
    port = free_port()
    with Fleet(folder, listen=f"tcp://localhost:{port}") as fleet:
        assert f"listening on tcp://127.0.0.1:{port}" in fleet.serve.log()
        agent = fleet.add_agent("box", "trace")
        second = fleet.home.perfctl("serve", "--listen", "tcp://127.0.0.1:0", status=1)
        assert "another controller is running" in second.stderr
        session = Toy(fleet.home, tmp_path / "toy").json("start", "--target-gain=1%", "--detach")
        assert fleet.serve.stop(signal.SIGTERM) == 0
        assert not fleet.home.processes()

        waiting = fleet.home.spawn("status", session["session"], "--json",
                                   env={"PERFCTL_LOG": "debug"})
        assert "serve` that is not running" in waiting.stderr.readline()
        (fleet.home.path / "keys/controller.key").unlink()
        fleet.start()
        assert '"status": "running"' in waiting.communicate()[0]

        agent.wait_for_log("has another key")
        assert "Restart the agent" in agent.join(fleet.enroll_agent("box", "trace")).stderr
        agent.stop()
        agent.start()
        wait_for(lambda: fleet.agent_row("box")["status"] == "idle", "the agent to be back")


def test_only_serve_enrolls_and_it_has_no_local_agents(folder):
    home = Place(folder / "controller")
    assert "no `perfctl serve`" in home.perfctl("user", "enroll", "ada", status=1).stderr
    assert not home.processes()
    assert len(home.json("agent", "list")) == 3
    with Fleet(folder):  # the local controller gives way
        assert home.json("agent", "list") == []
