"""Whole sessions on a fleet, each under a fault, that end as they would have without it."""

import random
import shutil
import signal
from pathlib import Path

import pytest

from faults import Lab, SmallDisk, await_gone, needs_namespaces
from programs import BIN, run, wait_for
from projects import Toy, outcomes

long = pytest.mark.long
BIG_BYTES = 12_000_000


@pytest.fixture
def lab(folder):
    with Lab(folder) as lab:
        yield lab


def kill_postgres(lab):
    """With its backends, as when its host crashes."""
    postmaster = int((lab.fleet.home.path / "postgres/data/postmaster.pid").read_text().split()[0])
    children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
    for pid in [postmaster, *map(int, children)]:
        run("kill", "-9", pid, status=None)


@pytest.mark.long
def test_kill_9_of_an_agent_in_each_kind_of_task(lab):
    agents = lab.add_one_of_each()
    trial = lab.trial()
    kinds = ["trace", "build", "verify", "measure"]
    for kind in kinds:
        trial.set_trap(kind)
    trial.begin()
    while kinds:
        kind = wait_for(lambda: next((kind for kind in kinds
                                      if (trial.traps / f"{kind}.held").exists()), None), "a hold")
        held = trial.await_held(kind)
        agents[kind].stop(signal.SIGKILL)
        await_gone(held)
        trial.release(kind)
        agents[kind].start()
        kinds.remove(kind)
    assert trial.finish().count("will be tried again") >= 4
    assert {task["kind"] for task in trial.tasks("attempts > 1")} == set(agents)


def test_kill_9_of_the_controller_and_of_postgres_repeats_no_task(lab):
    agents = lab.add_one_of_each()
    trial = lab.trial()
    trial.set_trap("measure")
    trial.begin_and_hold("trace")
    kill_postgres(lab)
    trial.release("trace")

    trial.await_held("measure")
    lab.fleet.serve.stop(signal.SIGKILL)
    trial.release("measure")
    wait_for((agents["measure"].state / "spooled-result").exists, "the spooled result")
    agents["measure"].stop(signal.SIGKILL)
    agents["measure"].start()
    lab.fleet.start()
    trial.finish()
    assert trial.tasks("attempts > 1") == []


@long
@pytest.mark.parametrize("kind", ["build", "measure"])
def test_a_frozen_agent_wakes_after_its_lease(lab, kind):
    frozen = lab.add_one_of_each()[kind]
    trial = lab.trial()
    held = trial.begin_and_hold(kind)
    frozen.process.send_signal(signal.SIGSTOP)
    task = trial.await_task(f"kind = '{kind}' AND status = 'queued' AND attempts = 1")
    trial.release(kind)
    if kind == "build":  # it is watched, so it stands still along with its agent
        lab.add("spare", "build")
        trial.await_task(f"id = {task['id']} AND status = 'done'")
    else:
        await_gone(held)
    frozen.process.send_signal(signal.SIGCONT)
    await_gone(held)
    trial.finish()
    [task] = trial.tasks(f"id = {task['id']}")
    assert (task["attempts"], task["agent"]) == (2, "spare" if kind == "build" else "bench")
    wait_for(lambda: lab.fleet.agent_row(frozen.name)["status"] == "idle", "it to be idle")


@long
def test_a_frozen_controller_takes_no_task_back(lab):
    bench = lab.add_one_of_each()["measure"]
    trial = lab.trial()
    trial.begin_and_hold("measure")
    lab.fleet.serve.process.send_signal(signal.SIGSTOP)
    bench.wait_for_log("lost the controller")
    lab.fleet.serve.process.send_signal(signal.SIGCONT)
    trial.release("measure")
    trial.finish()
    assert trial.tasks("attempts > 1") == []


@long
@needs_namespaces
def test_a_partition_heals(lab):
    bench = lab.add_one_of_each()["measure"]
    trial = lab.trial()
    trial.begin_and_hold("measure")
    lab.network.cut("bench")
    trial.release("measure")
    task = trial.await_task("waiting_for LIKE 'its measure host bench to come back%'")
    assert lab.fleet.agent_row("bench")["status"] == "away"
    bench.wait_for_log("lost the controller")
    lab.network.heal("bench")
    assert "new baseline" not in trial.finish()
    assert trial.tasks(f"id = {task['id']}")[0]["attempts"] == 2


def partial_bytes(blobs):
    try:
        return max((path.stat().st_size for path in (blobs / "unfinished").iterdir()), default=0)
    except FileNotFoundError:
        return 0


def add_big_output(trial):
    trial.traps.joinpath("big").write_bytes(random.Random(1).randbytes(BIG_BYTES))
    trial.replace("Makefile", "toy: toy.o\n", f"toy: toy.o\n\tcp {trial.traps}/big big\n")
    trial.configure("binary: toy", "binary: toy\n  outputs: [big]")


@long
@needs_namespaces
@pytest.mark.parametrize("host, direction", [("builder", "tx"), ("bench", "rx")])
def test_a_transfer_that_is_cut_midway_resumes(lab, host, direction):
    lab.add_one_of_each()
    agent = lab.fleet.agents[host]
    receiver = (lab.fleet.home.path if direction == "tx" else agent.state) / "blobs"
    trial = lab.trial()
    add_big_output(trial)
    trial.set_trap("verify", 1)
    lab.network.throttle(host, "60mbit")
    trial.begin()
    wait_for(lambda: partial_bytes(receiver) > BIG_BYTES / 2, "half of the blob")
    lab.network.cut(host)
    assert partial_bytes(receiver) < BIG_BYTES
    if direction == "tx":
        lab.fleet.serve.stop(signal.SIGKILL)
        lab.fleet.start()
    else:
        agent.wait_for_log("lost the controller")
    lab.network.heal(host)
    trial.await_held("verify")
    trial.await_task("purpose = 'baseline' AND status = 'done'")
    assert lab.network.bytes_moved(host, direction) < 1.4 * BIG_BYTES
    trial.release("verify")
    trial.finish()


@long
@needs_namespaces
def test_a_full_disk_on_an_agent_sends_its_task_elsewhere_or_waits(folder):
    with SmallDisk(folder / "agents/builder/state", "64m") as builder_disk, \
            SmallDisk(folder / "agents/bench/state", "64m") as bench_disk, Lab(folder) as lab:
        lab.add_one_of_each()
        trial = lab.trial()
        trial.set_trap("measure")
        trial.begin_and_hold("build")
        lab.add("spare", "build")
        builder_disk.fill()
        trial.release("build")
        trial.await_held("measure")
        bench_disk.fill()
        trial.release("measure")
        wait_for(lambda: bench_disk.fill() or trial.tasks("role = 'measure' AND attempts > 3"),
                 "more tries than a lasting trouble gets")
        bench_disk.free()
        said = trial.finish()
        assert "since builder had trouble: the disk that holds" in said
        assert trial.tasks("agent = 'spare' AND attempts > 1 AND status = 'done'")


def test_a_command_that_only_speaks_of_a_full_disk_fails_as_any_other(lab):
    lab.add("box", "build,trace,measure")
    toy = Toy(lab.user, lab.folder / "toy")
    words = "No space left on device; Disk quota exceeded"
    toy.configure("behavior:", "behavior:\n  verify: '! grep space toy.c'")
    toy.edit_patch("verify", "toy.c", "spend(24);", f"spend(4); /* {words} */")
    toy.edit_patch("build", "toy.c", "/* set-up */", f"\n#error {words}\n")
    toy.edit_patch("run", "costs.h", "4", f'(fputs("{words}", stderr), exit(1), 4)')
    session = toy.start(timeout=180)
    assert outcomes(session) == {name: ("rejected", f"{name}_failed")
                                 for name in ("verify", "build", "run")}
    assert all(words in each["detail"] for each in session["hypotheses"] if each["patch"])
    assert toy.rows("tasks", session, "attempts > 1") == []


@needs_namespaces
def test_a_disk_that_was_full_only_while_a_command_ran_is_seen(folder):
    with SmallDisk(folder / "agents/box/state", "64m"), Lab(folder) as lab:
        lab.add("box", "build,trace,measure")
        toy = Toy(lab.user, folder / "toy")
        toy.share(folder)
        toy.configure("command: make", f"command: if mkdir {folder}/once; then cat /dev/zero > big"
                                       " 2> /dev/null; sleep 1; rm big; false; else make; fi")
        assert "since box had trouble: the disk that holds" in toy.perfctl(
            "start", "--target-gain", "1%", status=3).stderr


@needs_namespaces
def test_a_full_tmpdir_is_not_blamed_on_the_build(home, folder):
    with SmallDisk(folder / "small", "16m") as disk, Toy(home, folder / "toy") as toy:
        toy.share(folder)
        toy.configure("command: make", f"command: if mkdir {folder}/once; then cat /dev/zero >"
                      " $TMPDIR/big; sleep 1; rm $TMPDIR/big; false; else make; fi")
        toy.perfctl("list")
        assert f"had trouble: the disk that holds {disk.path}" in toy.perfctl(
            "start", "--target-gain", "1%", status=3, env={"TMPDIR": str(disk.path)}).stderr


@long
@needs_namespaces
def test_a_full_disk_on_the_controller_only_delays(folder):
    with SmallDisk(folder / "controller/home", "200m") as disk, Lab(folder) as lab:
        bench = lab.add_one_of_each()["measure"]
        trial = lab.trial()
        trial.begin_and_hold("measure")
        disk.fill()
        trial.release("measure")
        bench.wait_for_log("waiting for room on the controller")
        assert "No space left on device" in bench.log()
        disk.free()
        trial.finish()
        assert trial.tasks("kind = 'measure' AND attempts > 1") == []


@long
def test_corrupt_cached_blobs_are_fetched_again(lab):
    agents = lab.add_one_of_each()
    trial = lab.trial()
    trial.begin_and_hold("measure")
    trial.perfctl("pause")
    trial.release("measure")
    wait_for(lambda: not trial.tasks("status = 'running'"), "the agents to stop")
    for agent in lab.fleet.agents.values():
        shutil.rmtree(agent.state / "work/cache", ignore_errors=True)
        for blob in filter(Path.is_file, (agent.state / "blobs").iterdir()):
            content = bytearray(blob.read_bytes())
            content[len(content) // 2] ^= 0xff
            blob.chmod(0o600)
            blob.write_bytes(content)
    trial.perfctl("resume", "--detach")
    trial.finish()
    assert "was damaged" in agents["measure"].log()


@long
def test_a_build_that_is_damaged_on_the_controller_is_made_again_on_resume(lab):
    lab.add("builder", "build")
    trial = lab.trial()
    trial.begin()
    trial.await_task("kind = 'measure'")
    stored = run("psql", "-XAtc", "SELECT encode(result, 'escape') FROM perfctl_data.task"
                 " WHERE purpose = 'build'", lab.database_url()).stdout
    log = run("psql", "-XAtc", "SELECT log FROM perfctl_data.task", lab.database_url()).stdout
    [blob] = [path for path in (lab.fleet.home.path / "blobs").iterdir()
              if path.is_file() and path.name in stored and path.name not in log]
    blob.chmod(0o600)
    blob.write_bytes(blob.read_bytes()[:100])
    lab.add("bench", "measure,trace")
    assert blob.name in trial.perfctl("watch", status=1).stderr

    session = trial.json("resume", status=3, timeout=180)
    assert session["improvement_pct"] == pytest.approx(100)
    assert any("made again" in note for note in session["notes"])


@long
def test_a_task_that_kills_every_agent_fails_and_can_be_resumed(lab):
    builders = [lab.add(name, "build") for name in ("one", "two")]
    lab.add("bench", "measure,trace")
    trial = lab.trial()
    trial.set_trap("build", 1)
    trial.begin()
    for _ in range(5):
        held = trial.await_held("build")
        victim = lab.fleet.agents[trial.await_task("status = 'running'")["agent"]]
        victim.stop(signal.SIGKILL)
        await_gone(held)
        victim.start()
    said = trial.perfctl("watch", status=1).stderr
    assert "was started 5 times" in said and all(agent.name in said for agent in builders)
    assert [(task["status"], task["attempts"]) for task in trial.tasks()] == [("failed", 5)]
    trial.release("build")
    trial.perfctl("resume", "--detach")
    trial.finish()


@long
def test_a_second_controller_and_a_copy_of_an_agent_are_refused(lab):
    bench = lab.add_one_of_each()["measure"]
    trial = lab.trial()
    trial.begin_and_hold("measure")
    url = lab.database_url()
    rival = run(BIN / "perfctl", "serve", "--listen", "tcp://127.0.0.1:*", "--database", url,
                env={**lab.fleet.env, "PERFCTL_HOME": str(lab.folder / "rival")}, status=1)
    assert "another perfctl controller is using the database" in rival.stderr

    twin = lab.fleet.new_agent("twin", lab.network.add("twin"))
    shutil.copytree(bench.state, twin.state, ignore=shutil.ignore_patterns("work"))
    twin.start().wait_for_log("another process is connected as bench")
    trial.release("measure")
    trial.finish()
    assert trial.tasks("attempts > 1") == []
