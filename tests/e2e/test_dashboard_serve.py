"""The dashboard of `perfctl serve`."""

import socket

import pytest

from dashboards import Site
from faults import Trial
from fleets import Fleet
from programs import wait_for
from projects import Toy


def test_each_user_has_a_token_until_revoked_and_sees_what_the_queue_waits_for(folder):
    with Fleet(folder, arguments=["--http-url", "https://perf.invalid/"]) as fleet:
        ada = fleet.add_user("ada")
        own, site = Site(fleet.home), Site(ada)
        assert site.url == f"https://perf.invalid/?token={site.token}" and site.token != own.token
        assert "perfctl agent enroll" in site.get("/fleet", Host="perf.invalid").text
        site.get("/fleet", status=403, Host="other.invalid")
        assert "Secure" in site.ask(f"/?token={site.token}").headers["Set-Cookie"]

        fleet.add_agent("bench", "measure", labels=["pool=quiet"], start=False)
        with Toy(ada, folder / "toy") as toy:
            toy.perfctl("start", "--target-gain", "10%", "--detach")
            task = wait_for(lambda: [task for task in site.json("/fleet")["queue"]
                                     if task["waiting_for"]], "a task to wait")[0]
            page = site.get("/fleet").text
            assert task["label"] in page and "pool=quiet" in page
            assert 'perfctl_tasks_queued{role="build"} 1\n' in site.get("/metrics").text
            assert "No baseline yet" in toy.perfctl("report", "--html", "-").stdout

        fleet.home.perfctl("user", "revoke", "ada")
        site.get("/fleet", status=401)
        ada.perfctl("list", status=1)
        assert 'refused_total{reason="oversized"} 0' in own.get("/metrics").text
        wait_for(lambda: 'refused_total{reason="key"} 0' not in own.get("/metrics").text,
                 "the revoked key to be counted")
        assert own.token not in fleet.serve.log()

        fleet.serve.stop()
        with socket.create_server(("127.0.0.1", 0)) as taken:
            for address, status, words in [(f"127.0.0.1:{taken.getsockname()[1]}", 1, "in use"),
                                           ("7451", 2, "with a port")]:
                assert words in fleet.home.perfctl("serve", "--listen", fleet.endpoint, "--http",
                                                   address, status=status).stderr
        fleet.start("--http", "off")
        assert "--http off" in fleet.home.perfctl("ui", status=1).stderr


@pytest.mark.long
def test_a_task_waits_for_its_own_host_while_another_is_idle(folder):
    with Fleet(folder) as fleet:
        for name, role in [("builder", "build"), ("tracer", "trace"), ("bench", "measure")]:
            fleet.add_agent(name, role)
        waiting, holding = (Trial(fleet.home, folder, name) for name in ("waiting", "holding"))
        waiting.begin_and_hold("trace")
        holding.set_trap("measure", 1)
        holding.begin()
        holding.await_held("measure")
        fleet.add_agent("spare", "measure")
        waiting.release("trace")
        waiting.await_task("status = 'queued' AND role = 'measure'")
        assert fleet.agent_row("spare")["status"] == "idle"
        wanted = "its turn on its measure host bench"
        assert wanted in Site(fleet.home).get("/fleet").text
        assert wanted in waiting.perfctl("task", "list").stdout
        holding.release("measure")
