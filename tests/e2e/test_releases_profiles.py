"""The profile tasks that 7510a51 stored, whose results were not yet one list."""

from collections import defaultdict
from types import SimpleNamespace

import pytest

from dashboards import psql
from databases import provide_cluster
from programs import wait_for
from projects import Home, Toy, reachable_folder
from releases import RELEASES, build_release

RESULT = 13


def fields(message):
    """A protobuf message's values, as a list for each number."""
    rest = iter(message)

    def varint(first):
        return first if first < 128 else first - 128 + 128 * varint(next(rest))

    found = defaultdict(list)
    for key in rest:
        value = 8 if key & 7 == 1 else varint(next(rest))
        found[key >> 3].append(value if key & 7 == 0 else bytes(next(rest) for _ in range(value)))
    return found


def stored_result(home, session):
    return bytes.fromhex(psql(home, "COPY (SELECT encode(result, 'hex') FROM task WHERE"
                                    f" kind = 'trace' AND session = '{session}') TO STDOUT"))


@pytest.fixture(scope="module")
def upgraded():
    """Sessions with further kinds, without samples, with a damaged result, and with a trace that
    was under way when the controller stopped."""
    with reachable_folder() as folder:
        closed, waiting = folder / "closed", folder / "waiting"
        with Home(folder, build_release(RELEASES["schema-106"])) as old:
            provide_cluster(old)
            toy = Toy(old, folder / "toy")
            sessions = {name: toy.start(env={"PERF": "false"})["session"]
                        for name in ("unsampled", "damaged")}
            psql(old, "UPDATE task SET result = substr(result, 1, length(result) - 1)"
                      f" WHERE kind = 'trace' AND session = '{sessions['damaged']}'")
            toy.configure("hypotheses:", "trace: {also: [offcpu, memory]}\nhypotheses:")
            sessions["full"] = toy.start()["session"]
            results = {name: stored_result(old, session) for name, session in sessions.items()}

            closed.touch()
            toy.configure("benchmark:", f"benchmark:\n  trace_run: while test -e {closed}; do"
                                        f" touch {waiting}; sleep 0.1; done; {{binary}}")
            sessions["stopped"] = toy.start("--target-gain", "100000%", "--detach",
                                            status=0)["session"]
            wait_for(waiting.exists, "the trace")
        closed.unlink()
        with Home(folder) as toy.home:
            toy.perfctl("list")
            yield SimpleNamespace(toy=toy, sessions=sessions, results=results)


@pytest.mark.parametrize("name", ["full", "unsampled"])
def test_a_result_keeps_every_field(upgraded, name):
    old = fields(upgraded.results[name])
    new = fields(stored_result(upgraded.toy.home, upgraded.sessions[name]))
    was, now = (fields(result.pop(RESULT)[0]) for result in (old, new))
    assert new == old
    assert len(was[9]) == (2 if name == "full" else 0) and (name == "full" or was[8] and not was[3])

    trace = {1: [b"trace"], 2: was[1], 3: was[6], 6: was[2], 7: was[4], 8: was[5], 9: was[7]}
    samples = [{1: [b"cpu"], 2: was[3]}] if was[3] else []
    assert [fields(profile) for profile in now.pop(9)] == [
        *samples, {number: values for number, values in trace.items() if values},
        *map(fields, was[9])]
    assert now == ({8: was[8]} if was[8] else {})


def test_a_damaged_result_does_not_stop_the_upgrade(upgraded):
    assert stored_result(upgraded.toy.home,
                         upgraded.sessions["damaged"]) == upgraded.results["damaged"]


def test_a_trace_that_was_under_way_is_ordered_again(upgraded):
    session = upgraded.toy.json("resume", upgraded.sessions["stopped"], status=3)
    assert session["profile"] and "flamegraph-memory-peak.svg" in session["artifacts"]
    assert [task["status"] for task in upgraded.toy.rows(
        "tasks", session, "kind = 'trace'", "id")][-2:] == ["canceled", "done"]
