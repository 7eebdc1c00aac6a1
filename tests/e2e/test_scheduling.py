"""Which agent gets which task, on a real fleet."""

import os
import platform
import re
import shutil
import signal

import pytest

from faults import Lab, await_gone
from fleets import Fleet
from programs import BIN, run, wait_for
from projects import Project, Toy, outcomes, reachable_folder

long = pytest.mark.long


def without_tools(folder):
    """A PATH with a shell's basics, and neither a compiler nor git."""
    folder.mkdir()
    for name in ("sh", "cat", "wc", "sleep", "setsid", "mv", "nsenter"):
        (folder / name).symlink_to(shutil.which(name))
    return {"PATH": str(folder)}


@pytest.mark.long
def test_a_task_says_what_it_waits_for_and_a_drained_host_is_replaced(folder):
    with Lab(folder) as lab:
        lab.add("builder", "build,trace")
        lab.add("loud", "measure", labels=["pool=loud"])
        trial = lab.trial()
        trial.configure("behavior:", "hosts: {measure: {pool: quiet}}\nbehavior:")
        trial.set_trap("measure")
        trial.begin()
        wanted = "waits for an agent with the role measure and the label pool=quiet"
        wait_for(lambda: wanted in (trial.json("status")["activity"] or ""), "status to say why")
        assert wanted in trial.perfctl("task", "list").stdout

        bare = without_tools(folder / "bare")
        lab.add("first", "measure", labels=["pool=quiet"], env=bare)
        trial.await_held("measure")
        lab.add("second", "measure", labels=["pool=quiet"], env=bare)
        lab.fleet.home.perfctl("agent", "drain", "first")
        trial.release("measure")
        said = trial.finish()
        assert wanted in said and "first is gone. The session takes a new baseline" in said
        runs = trial.rows("runs", trial.session,
                          "set_aside IS NULL AND purpose IN ('baseline', 'final')")
        assert {run["agent"] for run in runs} == {"second"}
        assert trial.tasks("agent = 'loud'") == []
        facts = lab.fleet.agent_row("second")
        assert facts["libc"] == " ".join(platform.libc_ver()) and facts["noise_pct"] == 0
        assert facts["cpu_count"] == os.cpu_count() and facts["last_contact_at"]


@long
@pytest.mark.parametrize("how", ["dies", "is revoked"])
def test_a_measure_host_that_is_gone_for_good_costs_a_new_baseline(folder, how):
    with Lab(folder, give_up="4s") as lab:
        bench = lab.add_one_of_each()["measure"]
        trial = lab.trial()
        held = trial.begin_and_hold("measure")
        lab.add("spare", "measure")
        if how == "dies":
            bench.stop(signal.SIGKILL)
        else:
            lab.fleet.home.perfctl("agent", "revoke", "bench")
        await_gone(held)
        trial.release("measure")
        assert "bench is gone" in trial.finish()
        assert {run["agent"] for run in trial.rows("runs", trial.session, "set_aside IS NULL")} == {
            "spare"}


def test_a_first_measurement_moves_at_once(folder):
    with Lab(folder) as lab:
        lab.add("builder", "build,trace")
        first = lab.add("first", "measure")
        trial = lab.trial()
        trial.set_trap("measure", 1)
        trial.begin()
        trial.await_held("measure")
        lab.add("second", "measure")
        first.stop()
        trial.await_task("kind = 'measure' AND agent = 'second'")


@long
def test_a_run_that_kills_its_hosts_does_not_go_through_them_all(folder):
    with Lab(folder, give_up="3s") as lab:
        lab.add("builder", "build,trace")
        for number in range(6):
            lab.add(f"bench-{number}", "measure")
        trial = lab.trial()
        trial.configure("sh hold.sh measure &&",
                        "(! grep -q 'spend(4)' toy.c || sh hold.sh patched) &&")
        trial.configure("behavior:", "unprotect: [toy.c]\nbehavior:")
        trial.set_trap("patched", 1)
        trial.begin()
        victims = []
        for _ in range(5):
            trial.await_held("patched")
            victims.append(trial.await_task("kind = 'measure' AND status = 'running'")["agent"])
            lab.fleet.agents[victims[-1]].stop(signal.SIGKILL)
        said = trial.perfctl("watch", status=1).stderr
        assert "was started 5 times" in said and ", ".join(sorted(victims)) in said


@long
def test_sessions_take_turns_and_a_lent_host_stays_until_they_are_done(folder):
    with Lab(folder) as lab:
        builders = {lab.add(name, "build,trace").name for name in ("one", "two")}
        trials = [lab.trial(name) for name in ("left", "right")]
        for trial in trials:
            trial.begin()
            trial.await_task("kind = 'measure'")
        trials[0].set_trap("verify", 1)
        lent = lab.add("lent", "measure", arguments=["--idle-time", "1s"])
        trials[0].await_held("verify")
        trials[1].finish()
        with pytest.raises(AssertionError):
            wait_for(lambda: not lent.running, "it to leave too early", 5)
        trials[0].release("verify")
        assert "new baseline" not in trials[0].finish()
        assert lent.process.wait(60) == 0
        assert lab.fleet.agent_row("lent")["status"] == "left"
        turns = lab.fleet.home.sql("SELECT session FROM tasks WHERE kind = 'measure'"
                                   " ORDER BY started_at LIMIT 2")
        assert turns[0] != turns[1]
        assert {task["agent"] for trial in trials
                for task in trial.tasks("kind = 'build' AND status = 'done'")} == builders


@pytest.fixture(scope="module")
def fleet():
    """A build host and a measure host whose state folders differ."""
    with reachable_folder() as folder, Fleet(folder) as fleet:
        fleet.add_agent("builder", "build,trace")
        fleet.add_agent("bench", "measure")
        yield fleet


MAIN = """#include <stdio.h>
int tps(void);
int main(void)
{
    if (!fopen(DATA, "r")) return puts("no data"), 1;
    return printf("Average TPS: %d\\n", tps()) < 0;
}
"""
LIBRARY = "gcc -shared -fPIC -o libtps.so tps.c"
PROGRAM = "gcc -DDATA='\"tps.c\"' -o program main.c -L. -ltps -Wl,-rpath,$PWD"


def start_with(fleet, tmp_path, script, outputs="[libtps.so]", status=1, sandbox="on"):
    with Project(fleet.home, tmp_path / "project") as project:
        project.write("main.c", MAIN)
        project.write("tps.c", "int tps(void) { return 100; }\n")
        project.write("build.sh", "set -e\n" + "\n".join(script))
        project.write("perfctl.yaml", f"build: {{command: sh build.sh, binary: program, outputs: "
                                      f"{outputs}}}\nbenchmark: {{run: '{{binary}}'}}\n"
                                      f"behavior: unchecked\nhypotheses: {{tunings: false}}\n"
                                      f"sandbox: {sandbox}\n")
        project.commit()
        return project.start("--target-tps", "1", status=status)


def test_a_library_at_the_build_hosts_runpath_is_found(fleet, tmp_path):
    assert start_with(fleet, tmp_path, [LIBRARY, PROGRAM], status=0)["baseline_tps"] == 100


@pytest.mark.parametrize("script, outputs, expected", [
    ([LIBRARY, PROGRAM, "rm libtps.so"], "[]",
     r"cannot load the build: libtps.so is missing; install it"),
    ([LIBRARY, PROGRAM, "sed -i s/GLIBC_2.34/GLIBC_9.99/ program"], "[libtps.so]",
     r"cannot load the build: it needs glibc 9.99, and this host has \d"),
    ([LIBRARY, PROGRAM + " -Wl,--dynamic-linker=/lib/ld-other.so.1"], "[libtps.so]",
     r"cannot load the build: this host lacks its loader, /lib/ld-other.so.1"),
    ([LIBRARY, PROGRAM, r"printf '\363' | dd of=program bs=1 seek=18 conv=notrunc"], "[libtps.so]",
     r"cannot load the build: it is for RISC-V, and this host is "),
], ids=["library", "glibc", "loader", "architecture"])
def test_a_build_that_the_measure_host_cannot_run_is_explained(fleet, tmp_path, script, outputs,
                                                               expected):
    assert re.search(expected, start_with(fleet, tmp_path, script, outputs)["detail"])


def test_a_path_from_the_build_host_is_the_same_only_in_the_sandbox(fleet, tmp_path):
    script = [LIBRARY, PROGRAM.replace("tps.c", "'$PWD'/tps.c")]
    assert start_with(fleet, tmp_path / "on", script, status=0)["baseline_tps"] == 100
    # Not tps.c, which is there on this one machine whenever the builder is at work.
    script = [LIBRARY, PROGRAM.replace("tps.c", "'$PWD'/data")]
    assert re.search(r"holds the path \S+/builder/\S+ from the build's agent.* same --state-dir",
                     start_with(fleet, tmp_path / "off", script, sandbox="off")["detail"])


def test_a_lent_agent_that_finds_no_controller_fails(fleet):
    lent = fleet.add_agent("lent", start=False)
    address = lent.state / "controller"
    address.write_text(address.read_text().replace(fleet.endpoint, f"ipc://{lent.state}/nobody"))
    done = run(*lent.command, "--idle-time", "1s", env=lent.env, status=1)
    assert "cannot be reached" in done.stderr


def test_times_that_make_no_sense_are_refused(fleet):
    for option, text in (("--lease", "0"), ("--give-up", "5s"), ("--lease", "soon")):
        assert option in fleet.home.perfctl("serve", option, text, status=2).stderr
    assert "--idle-time" in run(BIN / "perf-agent", "run", "--idle-time=0", status=2).stderr


@long
def test_the_local_controller_ignores_labels(shared_home, tmp_path):
    with Toy(shared_home, tmp_path / "toy") as toy:
        toy.configure("behavior:", "hosts: {measure: {pool: quiet}}\nbehavior:")
        assert outcomes(toy.start("--target-tps", "1", status=0)) == {}
