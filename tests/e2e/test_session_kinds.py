"""Off-CPU and memory profiles in sessions."""

from pathlib import Path

import pytest

from planted import SOURCE, heaviest_stack, stacks_in
from projects import by_patch
from servers import ToyServer

CONFIG = """
build:
  command: gcc -O2 -g -pthread planted.c -o planted
  binary: planted
benchmark:
  run: "{binary} %s"
  metric: wall
behavior: unchecked
decision: {final_time: 1s}
hypotheses: {tunings: false, patches: patches}
"""


def plant(project, arguments, more=""):
    project.write("planted.c", SOURCE)
    project.write("perfctl.yaml", CONFIG % arguments + more)
    project.write("patches/README", "")
    project.commit()


def leads(session):
    return {h["title"]: h for h in session["hypotheses"] if h["source"] == "profile"}


@pytest.mark.long
def test_blocked_workers_are_looked_at_off_cpu(project):
    plant(project, "lock 15")
    project.replace("perfctl.yaml", "unchecked", "{verify: '{binary} lock 1'}")
    project.commit()
    project.edit_patch("short", "planted.c", "usleep(2000);", "")
    session = project.start()
    assert any("The workers are mostly blocked" in note for note in session["notes"])
    graph = Path(session["artifacts"]["flamegraph-offcpu.folded"])
    assert ";serve;write_log;" in heaviest_stack(graph)
    first = min(leads(session).values(), key=lambda lead: lead["number"])
    assert (first["title"], first["targets"]) == ("Wait less in write_log (lock)", ["write_log"])
    patch = by_patch(session)["short"]
    assert (patch["status"], patch["reason"]) == ("accepted", "faster")


def test_trace_also_gives_leads_graphs_and_a_brief(project):
    plant(project, "heap 200", "trace: {also: [offcpu, memory]}\n")
    session = project.start()
    lead = leads(session)["Allocate less in make_node"]
    assert "20,000 allocations" in lead["detail"] and "Leaked: 200 kB of" in lead["detail"]
    leaks = stacks_in(Path(session["artifacts"]["flamegraph-memory-leaks.folded"]))
    assert [size for stack, size in leaks.items() if stack.endswith("forget_entry")] == [200_000]
    assert {"flamegraph-offcpu.svg", "flamegraph-memory-peak.svg", "profile-memory.md",
            "profile-offcpu.md"} <= set(session["artifacts"])
    # Half of the part of the run that it sleeps.
    assert 2 < leads(session)["Wait less in main (sleep)"]["expected_gain_pct"] < 49
    brief = project.perfctl("hypothesis", "brief", lead["number"]).stdout
    assert "20,000 allocations" in brief and "Wait less in main" in brief


def test_a_kind_that_does_not_work_is_a_note(project):
    plant(project, "cpu 20", "trace: {also: memory}\n")
    session = project.start(env={"HEAPTRACK": "/no/heaptrack"})
    assert any("no memory profile: HEAPTRACK is set to" in note for note in session["notes"])
    assert not any("blocked" in note for note in session["notes"]) and session["profile"]


@pytest.mark.long
def test_a_server_is_profiled_under_its_load(shared_home, tmp_path):
    with ToyServer(shared_home, tmp_path / "server") as server:
        config = (server.path / "perfctl.yaml").read_text()
        server.write("perfctl.yaml", config + "trace: {also: [offcpu, memory]}\n")
        session = server.start()
    peak = stacks_in(Path(session["artifacts"]["flamegraph-memory-peak.folded"]))
    assert sum(peak.values()) >= 64 << 20
    assert ";main;" in heaviest_stack(Path(session["artifacts"]["flamegraph-offcpu.folded"]))


def test_only_some_kinds_join_a_session(project):
    plant(project, "cpu 1", "trace: {also: [counters]}\n")
    assert "takes offcpu and memory" in project.perfctl("check-config", status=2).stderr
