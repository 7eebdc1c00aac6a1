"""Whole sessions on a server under a load generator."""

import pytest

from projects import by_patch, outcomes
from servers import ToyServer


@pytest.fixture
def server(shared_home, tmp_path):
    with ToyServer(shared_home, tmp_path / "server") as server:
        yield server


def test_a_server_is_measured_traced_and_sped_up(server):
    server.edit_patch("quick", "server.c", "clock() + 2000", "clock() + 400")
    server.edit_patch("refuse", "server.c", '5 && is("errs")', "5")
    server.edit_patch("crash", "server.c", '5 && is("crashes")', "5")
    session = server.start()
    assert outcomes(session) == {"quick": ("accepted", "faster"),
                                 "refuse": ("rejected", "run_failed"),
                                 "crash": ("rejected", "run_failed")}
    patches = by_patch(session)
    assert "ERR no room" in patches["refuse"]["detail"]
    assert "SIGABRT" in patches["crash"]["detail"] and "out of slots" in patches["crash"]["detail"]
    assert patches["quick"]["targets"] == ["look_up"]
    assert patches["quick"]["self_after_ns"] < patches["quick"]["self_before_ns"] / 2
    runs = server.rows("runs", session)
    assert all(run["peak_memory_bytes"] > 64 << 20 for run in runs), "the server's, not the load's"


@pytest.mark.long
def test_a_server_that_daemonizes_is_traced(server):
    server.configure(mode="daemonizes", ready=None)
    session = server.start()
    functions = server.rows("profile_functions", session, "name = 'look_up'")
    assert [function["calls"] for function in functions] == [20]
    assert any("daemonizes" in note for note in session["notes"])
