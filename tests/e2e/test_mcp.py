"""`perfctl mcp`, under the official clients and under input that none of them would send."""

import contextlib
import json
import re
import subprocess
from itertools import chain
from pathlib import Path

import pytest

from mcp_clients import TOOLS, npm_install
from programs import BIN, run

PACKAGES = {"@modelcontextprotocol/sdk": "1.32.3", "@modelcontextprotocol/client": "2.6.0"}


@pytest.fixture(scope="module")
def modules():
    return npm_install(PACKAGES)


class Client:
    def __init__(self, process):
        self.process = process

    def order(self, **order):
        print(json.dumps(order), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def call(self, tool, fails=False, **arguments):
        self.result = self.order(tool=tool, arguments=arguments)
        assert self.result.get("isError") is fails, self.result
        [content] = self.result["content"]
        return content["text"]


@contextlib.contextmanager
def connected(project, modules, flavor):
    with open(project.top.parent / "mcp.log", "w+") as log:
        with subprocess.Popen(
                ["node", Path(__file__).with_name("mcp_client.js"), BIN / "perfctl", flavor],
                cwd=project.path, env={**project.home.env, "NODE_PATH": str(modules)}, text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as process:
            yield Client(process)
        log.seek(0)
        text = log.read()
        assert process.returncode == 0 and not re.search("Sanitizer|runtime error|CRITICAL", text)


def take(path):
    text = path.read_text()
    path.unlink()
    return text


def test_an_agent_drives_a_whole_session(toy, modules):
    cheat = take(toy.edit_patch("cheat", "toy.c", "* 31 + 2", "* 31 + 5"))
    honest = take(toy.speed_up_parse())
    with connected(toy, modules, "sdk") as client:
        assert [tool["name"] for tool in client.order(method="listTools")["tools"]] == TOOLS
        assert client.order(method="ping") == {}
        assert "no session yet" in client.call("status", fails=True)
        assert "`target_gain`" in client.call("start_session", fails=True)

        started = client.call("start_session", target_gain="500%", wait_seconds=600)
        assert "25,000 TPS" in started and "ready for a patch" in started
        steps = [step["progress"] for step in client.result["progress"]]
        assert steps and steps == sorted(set(steps))
        assert "spend(24)" in client.call("brief")
        assert re.search(r"toy.c:\d+ \| parse", client.call("profile", top=3))
        assert re.search(r"main\n.* parse\n", client.call("call_graph"))
        assert re.search(r"Callees:\n  - `parse`", client.call("call_graph", function="main"))
        assert "parse" in client.call("call_graph", function="prase", fails=True)
        assert "is a lead" in client.call("wait_for_verdict", hypothesis=1, fails=True)

        assert "cannot be PATH" in client.call(
            "submit_patch", knobs='{"a": {"env": "PATH", "values": [1]}}', fails=True)
        verdict = client.call("submit_patch", patch=cheat, title="Cheat", wait_seconds=600)
        assert "rejected (behavior_changed)" in verdict
        added = client.call("submit_patch", patch=honest.rstrip("\n"), title="Parse less")
        number = int(re.match(r"Added as hypothesis (\d+)", added)[1])
        assert "thrown" in client.order(tool="status", arguments={"wait_seconds": 600}, abort=True)
        verdict = client.call("wait_for_verdict", hypothesis=number, wait_seconds=600)
        assert "accepted (faster)" in verdict and "+100.0%" in verdict
        history = client.call("history", function="check")
        assert "Cheat" in history and "Parse less" not in history

        finished = client.call("finish_session", wait_seconds=600)
        assert "50,000 TPS" in finished and "It has ended" in finished
        assert "Spend less time in" in finished, "titles are not cut to fit a terminal"
        assert "spend(4)" in toy.git("show", re.search(r"perfctl/\w+", finished)[0] + ":toy.c")
    assert toy.git("status", "--porcelain") == ""
    assert "one fixed input" in toy.perfctl("report").stdout


def test_the_stateless_revision_works_too(project, modules):
    if int(re.match(r"v(\d+)", run("node", "--version").stdout)[1]) < 20:
        pytest.skip("the client for the stateless revision needs Node.js 20")
    with connected(project, modules, "client") as client:
        assert [tool["name"] for tool in client.order(method="listTools")["tools"]] == TOOLS
        assert "no session yet" in client.call("status", fails=True)


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def exchange(project, *messages):
    lines = [line if isinstance(line, str) else json.dumps(line) for line in messages]
    done = project.perfctl("mcp", input="\r\n".join(lines), env={"PERFCTL_LOG": "debug"})
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_versions_are_negotiated(project):
    meta = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    old, unknown, future = exchange(
        project, request(1, "initialize", protocolVersion="2024-11-05"),
        request("two", "initialize", protocolVersion="1.0"), request(3, "tools/list", _meta=meta))
    assert old["result"]["protocolVersion"] == "2024-11-05"
    assert (unknown["id"], unknown["result"]["protocolVersion"]) == ("two", "2025-11-25")
    assert future["error"]["code"] == -32022
    assert "2026-07-28" in future["error"]["data"]["supported"]


def test_a_stateless_request_must_state_its_capabilities(project):
    version = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
    key = "io.modelcontextprotocol/clientCapabilities"
    *refused, listed = exchange(
        project, request(1, "tools/list", _meta=version), request(2, "server/discover"),
        request(3, "tools/call", name="status", _meta={**version, key: None}),
        request(4, "tools/list", _meta={**version, key: {}}))
    assert [response["error"]["code"] for response in refused] == [-32602] * 3
    assert key in refused[0]["error"]["message"] and listed["result"]["tools"]


def test_no_wait_outlasts_the_servers_limit(toy):
    toy.configure("command: make", "command: sleep 600")
    toy.start("--target-gain", "5%", "--detach", status=0)
    for options, limit in ((), 50), (("--max-wait", "2s"), 2):
        with toy.spawn("mcp", *options, stdin=subprocess.PIPE) as server:
            print(json.dumps(request(1, "tools/call", name="status", _meta={"progressToken": 1},
                                     arguments={"wait_seconds": 600})), file=server.stdin,
                  flush=True)
            said = map(json.loads, server.stdout)
            first = next(said)
            assert "result" in first or first["params"]["total"] == limit
            assert not options or any("result" in message for message in chain([first], said))
    assert "--max-wait" in toy.perfctl("mcp", "--max-wait", "soon", status=2).stderr


def test_bad_messages_get_errors_and_the_server_goes_on(project):
    notification = {"jsonrpc": "2.0", "method": "notifications/cancelled"}
    *errors, batch = exchange(
        project, "{", "", "[" * 100000, "[]", "7", {"id": 1, "method": "ping"},
        request(None, "ping"), request(2, "resources/list"), request(3, "initialize"),
        request(4, "tools/call", name="rm"), request(5, "tools/call", name="status", arguments=[]),
        notification, {"jsonrpc": "2.0", "id": 6, "result": {}}, [notification],
        [request(7, "ping"), notification,
         request(8, "tools/call", name="brief", arguments={"hypothesis": "1"}),
         request(9, "tools/call", name="status", arguments={"sesion": "a"}),
         request(10, "tools/call", name="wait_for_verdict")])
    assert all(error.get("id", "absent") is not None for error in errors)
    assert [(error.get("id"), error["error"]["code"]) for error in errors] == [
        (None, -32700), (None, -32700), (None, -32600), (None, -32600), (1, -32600), (None, -32600),
        (2, -32601), (3, -32602), (4, -32602), (5, -32602)]
    results = {response["id"]: response["result"] for response in batch}
    assert results.pop(7) == {} and all(result["isError"] for result in results.values())
    assert "must be a whole number" in results[8]["content"][0]["text"]
    assert "no argument `sesion`" in results[9]["content"][0]["text"]
    assert "`hypothesis` must be" in results[10]["content"][0]["text"]


def test_a_canceled_wait_gets_no_answer_and_a_ping_overtakes_it(toy):
    toy.configure("command: make", "command: sleep 600")
    toy.start("--target-gain", "5%", "--detach", status=0)
    wait = {"name": "status", "arguments": {"wait_seconds": 600}}
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    pong, cut_short = exchange(toy, request(1, "tools/call", **wait),
                               request(2, "tools/call", **wait), request(3, "ping"), cancel)
    assert (pong["id"], cut_short["id"]) == (3, 2)
    assert "It is at work" in cut_short["result"]["content"][0]["text"]
