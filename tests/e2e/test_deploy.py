"""What is installed, the packages, and the agent as its service runs it."""

import json
import os
import re
import shlex
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from bare_peers import read_settings
from fleets import Fleet, Service
from programs import BIN, ROOT, run, wait_for
from projects import Toy, outcomes, reachable_folder

UNITS = ["perfctl", "perf-agent"]


@pytest.fixture(scope="module")
def staging():
    """Beside the build, since no program named perfctl may lie in /tmp."""
    with tempfile.TemporaryDirectory(dir=BIN.parent, prefix="staging-") as name:
        yield Path(name)


@pytest.fixture(scope="module")
def prefix(staging):
    run("cmake", "--install", BIN.parent, "--prefix", staging / "prefix")
    return staging / "prefix"


def test_configuring_again_recompiles_nothing(tmp_path):
    """quickstart, build-packages and every new source file run cmake again."""
    def compile_commands():
        run("cmake", "-S", ROOT, "-B", tmp_path)
        return json.loads((tmp_path / "compile_commands.json").read_text())

    assert compile_commands() == compile_commands()


def test_systemd_accepts_the_installed_units(prefix):
    assert sorted(os.listdir(prefix / "bin")) == ["perf-agent", "perf-runner", "perfctl"]
    assert (prefix / "share/doc/perfctl/examples/ledger/perfctl.yaml").exists()
    units = [prefix / f"lib/systemd/system/{name}.service" for name in UNITS]
    said = run("systemd-analyze", "verify", "--recursive-errors=no", *units)
    assert said.stdout + said.stderr == ""
    assert f"ExecStart={prefix}/bin/perfctl serve" in units[0].read_text()


@pytest.mark.long
def test_a_measure_host_needs_no_compiler_and_no_database(staging):
    agent, controller = run(ROOT / "deploy/build-packages", "--from", BIN.parent,
                            "--output", staging).stdout.split()
    needs = run("dpkg-deb", "--field", agent, "Depends").stdout
    assert "libzmq5" in needs and not re.search(r"libpq|postgres|\bgcc\b(?!-s1)|git|-dev", needs)
    needs = run("dpkg-deb", "--field", controller, "Depends").stdout
    assert all(name in needs for name in ("perf-agent (= ", "libpq5", "libmicrohttpd12"))
    assert re.search(r"-rwxr-xr-x root/root .* \./usr/bin/perf-runner",
                     run("dpkg-deb", "--contents", agent).stdout)
    assert re.search(r"-rw------- root/root .* \./etc/perfctl/perfctl.conf",
                     run("dpkg-deb", "--contents", controller).stdout)


def test_logs_suit_the_journal_or_are_json(tmp_path):
    command = [BIN / "perf-agent", "run", "--state-dir", tmp_path]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        stream = os.fstat(theirs.fileno())
        env = {**os.environ, "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        subprocess.run(command, env=env, stderr=theirs)
        assert ours.recv(4096).decode().startswith(f"<3>{tmp_path} names no controller")
    assert not run(*command, env=env, status=2).stderr.startswith("<")
    line = json.loads(run(*command, env={"PERFCTL_LOG_FORMAT": "json"}, status=2).stderr)
    assert (line["level"], line["program"]) == ("error", "perf-agent")


def as_the_unit_says(program, state):
    """The unit's command, as `nobody`, within the unit's capabilities."""
    unit = dict(line.split("=", 1) for line in
                (ROOT / "deploy/systemd/perf-agent.service").read_text().splitlines()
                if re.match(r"\w+=", line))
    assert unit["NoNewPrivileges"] == "yes"
    kept = "".join(f",+{name[4:].lower()}" for name in unit["CapabilityBoundingSet"].split())
    words = {"!/usr/bin/perf-agent": program, "perf-agent": "nobody", "/var/lib/perf-agent": state}
    return ["setpriv", "--no-new-privs", f"--bounding-set=-all{kept}", "--inh-caps=-all",
            *(words.get(word, word) for word in shlex.split(unit["ExecStart"]) if "$" not in word)]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to change users")
@pytest.mark.parametrize("sandbox", ["on", "off"])
def test_a_task_of_the_service_cannot_read_its_key_and_can_be_traced(folder, tmp_path, sandbox):
    with Fleet(folder) as fleet, reachable_folder() as programs:
        for name in ("perf-agent", "perf-runner"):
            run("cp", BIN / name, programs)
        joined = fleet.add_agent("box", start=False)
        state = joined.state
        (folder / "locks").mkdir()
        (folder / "locks").chmod(0o1777)
        env = {**joined.env, "PERFCTL_HOST_LOCK": str(folder / "locks"), "PATH": "/usr/bin:/bin"}
        agent = Service(as_the_unit_says(programs / "perf-agent", state), env, joined.log_path)
        fleet.agents["box"] = agent.start()
        wait_for(lambda: fleet.agent_row("box")["status"] == "idle" or not agent.running, "idle")

        toy = Toy(fleet.home, tmp_path / "toy")
        own = f"/proc/{agent.process.pid}"
        toy.write("look.sh", f"""id -un; grep CapEff /proc/self/status
            cat {state}/agent.key {own}/root{state}/agent.key {own}/mem
            touch {state}/controller; mv {state}/agent.key .; ls -l /proc/$$/fd\n""")
        toy.configure("command: make", "command: sh look.sh; make")
        toy.configure("behavior:", f"sandbox: {sandbox}\nbehavior:")
        toy.speed_up_parse()
        session = toy.start("--target-gain", "50%", status=0)
        assert outcomes(session) == {"parse": ("accepted", "faster")}
        assert any(name.endswith(".svg") for name in session["artifacts"])

        build = next(task for task in toy.json("task", "list") if task["kind"] == "build")
        log = toy.perfctl("task", "log", build["id"]).stdout
        assert "nobody\nCapEff:\t0000000000000000" in log
        assert len(re.findall(r"^(cat|touch|mv): ", log, re.M)) == 5, log
        assert read_settings(state / "agent.key")["secret"] not in log
        assert agent.stop() == 0

        os.chown(state / "agent.key", 65534, -1)
        refused = run(BIN / "perf-agent", "run", "--user=nobody", "--state-dir", state, status=2)
        assert "is not root's" in refused.stderr
