"""The manual's lines for coding agents, given to the real ones. They get a home of their own, no
login and no network, and are never given a prompt."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import threading

import pytest
import yaml

from manual import blocks_of
from mcp_clients import TOOLS, npm_install
from programs import BIN, ROOT, run
from projects import Toy
from proposers import proposals

PACKAGES = {"@anthropic-ai/claude-code": "2.1.358", "@openai/codex": "0.177.4"}
OFFLINE = ["unshare", "--map-current-user", "--net"]
QUIET = dict.fromkeys(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER",
                       "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"], "1")
QUIET_CODEX = """
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
model_provider = "none"
model_providers.none.name = "none"
"""


def documented(language, word):
    [text] = [block.text for block in blocks_of(ROOT / "docs/coding-agents.md")
              if block.language == language and word in block.text]
    return yaml.safe_load(text)["hypotheses"]["proposer"] if language == "yaml" else text


def set_proposer(toy, line):
    toy.configure("hypotheses:\n", f"hypotheses:\n  proposer: {json.dumps(line)}\n")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """A folder with `claude` and `codex`."""
    if run(*OFFLINE, "true", status=None).returncode != 0:
        pytest.skip("Claude Code and Codex run only in a network namespace, and none can be made")
    try:
        modules = npm_install(PACKAGES)
    except AssertionError as failure:
        pytest.skip(f"npm cannot install {' and '.join(PACKAGES)}: {failure}")
    folder = tmp_path_factory.mktemp("agents")
    for name, pattern in (("claude", "@anthropic-ai/claude-code-linux-*/claude"),
                          ("codex", "@openai/codex-linux-*/vendor/*/bin/codex")):
        found = sorted(modules.glob(pattern), key=lambda path: "musl" in str(path))
        if not found:
            pytest.skip(f"npm has installed no {name} for this machine")
        (folder / name).symlink_to(found[0])
    return folder


@pytest.fixture
def offline(programs, shared_home, tmp_path):
    """The words that go before an agent's command."""
    home = tmp_path / "agent-home"
    (home / ".codex").mkdir(parents=True)
    (home / ".codex/config.toml").write_text(QUIET_CODEX + documented("toml", "mcp_servers"))
    env = {name: value for name, value in shared_home.env.items() if name.startswith("PERFCTL_")}
    env.update(QUIET, HOME=home, PATH=f"{programs}:{BIN}:{os.defpath}")
    return [*OFFLINE, "env", "-i", *(f"{name}={value}" for name, value in env.items())]


@pytest.mark.parametrize("agent, complaint", [("claude", "Input must be provided"),
                                              ("codex", "No prompt provided")])
def test_the_documented_flags_exist(offline, project, agent, complaint):
    """Each misses its prompt only after it has accepted its flags."""
    words = [word for word in shlex.split(documented("yaml", agent)) if "the brief" not in word]
    assert complaint in run(*offline, *words, cwd=project.path, status=1).stderr
    wrong = run(*offline, *words, "--no-such-flag", cwd=project.path, status=(1, 2))
    assert complaint not in wrong.stderr


def test_claude_code_connects_and_lists_the_tools(offline, project, tmp_path):
    line = documented("sh", "claude mcp add")
    run(*offline, *shlex.split(line), cwd=project.path)
    assert "Connected" in run(*offline, "claude", "mcp", "get", "perfctl", cwd=project.path).stdout
    # It does not print the tools, so see what it was sent.
    sent = tmp_path / "sent"
    run(*offline, "claude", "mcp", "add", "copied", "--", "sh", "-c",
        f"perfctl mcp | tee {sent}", cwd=project.path)
    said = run(*offline, "claude", "mcp", "get", "copied", cwd=project.path).stdout
    assert re.search(r"Status: \W*Connected$", said, re.M), said
    [listed] = [json.loads(line) for line in sent.read_text().splitlines() if "inputSchema" in line]
    assert [tool["name"] for tool in listed["result"]["tools"]] == TOOLS


@contextlib.contextmanager
def codex_app_server(words, folder):
    """Gives a function that asks it something."""
    with subprocess.Popen([*words, "codex", "app-server"], cwd=folder, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        def ask(method, **params):
            print(json.dumps({"id": method, "method": method, "params": params}),
                  file=server.stdin, flush=True)
            answer = next(said for said in map(json.loads, server.stdout)
                          if said.get("id") == method)
            assert "result" in answer, answer
            return answer["result"]

        deadline = threading.Timer(300, server.kill)
        deadline.start()
        try:
            ask("initialize", clientInfo={"name": "test", "version": "1"})
            yield ask
        finally:
            deadline.cancel()


def test_codex_lists_the_tools_and_passes_on_the_environment(offline, toy):
    toy.perfctl("list")  # starts the controller outside the namespace
    compiler = shutil.which("gcc")
    with codex_app_server([*offline, f"CC={compiler}", "RUSTFLAGS=-g"], toy.path) as ask:
        [server] = ask("mcpServerStatus/list")["data"]
        assert sorted(server["tools"]) == sorted(TOOLS)
        thread = ask("thread/start", ephemeral=True)["thread"]["id"]
        started = ask("mcpServer/tool/call", threadId=thread, server="perfctl",
                      tool="start_session", arguments={"target_gain": "5%", "wait_seconds": 0})
    started = started["content"][0]["text"]
    assert f"PERFCTL_HOME={toy.home.path}, CC={compiler}, CXX unset" in started
    assert "RUSTFLAGS=-g" in started and toy.json("cancel")["session"] in started
    for name in re.findall(r"([A-Z_]+)(?:=| unset)", started.splitlines()[0]):
        assert f'"{name}"' in documented("toml", "env_vars")


def test_a_proposer_in_codexs_sandbox_reaches_the_whole_repository(offline, shared_home, tmp_path):
    sandbox = [*offline, "codex", "sandbox", "-c", "sandbox_mode=workspace-write",
               "-c", "sandbox_workspace_write.exclude_slash_tmp=true", "--"]
    if run(*sandbox, "true", cwd=tmp_path, status=None).returncode != 0:
        pytest.skip("Codex's sandbox does not work on this machine")
    with Toy(shared_home, tmp_path / "toy", "app") as toy:
        toy.write("../lib/parse.h", "#define PARSE_MS 24\n")
        toy.replace("toy.c", '#include "costs.h"', '#include "costs.h"\n#include "../lib/parse.h"')
        toy.replace("toy.c", "spend(24)", "spend(PARSE_MS)")
        set_proposer(toy, shlex.join([*sandbox, "sh", "-ec", """
            top=$(git rev-parse --show-toplevel)
            sed -i s/24/2/ "$top/lib/parse.h"
            echo '{"title": "Parse less"}' >"$top/perfctl-answer.json"
            ! git commit -am 'It is read-only'"""]))
        [proposal] = proposals(toy.start("--target-gain", "50%", status=0))
        assert proposal["title"] == "Parse less"
        assert toy.git("show", "--name-only", "--format=", proposal["commit"]) == "lib/parse.h\n"


def test_aiders_line_fails_when_it_exits_with_0_and_no_result(toy):
    """A shell function stands in for it."""
    set_proposer(toy, 'aider() { echo AuthenticationError; sed -i "$EDIT" toy.c; }; '
                 + documented("yaml", "aider"))
    session = toy.start("--target-gain", "50%")
    assert session["status"] == "paused" and "AuthenticationError" in session["detail"]
    [proposal] = proposals(toy.json("resume", env={"EDIT": "s/spend(24)/spend(2)/"}))
    assert proposal["status"] == "accepted"
