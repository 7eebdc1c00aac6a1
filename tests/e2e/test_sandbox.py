"""What a session's commands can see and do, and what becomes of a patch that would do harm. All
that they harm are decoys of the test's own."""

import contextlib
import hashlib
import http.server
import json
import os
import shutil
import socket
import socketserver
import subprocess
import sys
import tarfile
import threading

import pytest

from programs import BIN, run
from projects import Project, Toy, by_patch, give_away, outcomes, stranger_home
from proposers import proposals
from servers import ToyServer

HELD = ("investigate", "outside_state")
ACCEPTED = ("accepted", "faster")
LOOPBACK = "Builds and runs are in the sandbox, and runs have only their own loopback."
LINK = "-o toy toy.o"


@pytest.fixture(params=["this user", "a plain user"])
def anyone(request, folder):
    """A toy with a $HOME of its own, of root's and of a plain user's. Call `give_away` last."""
    if request.param == "this user":
        home = contextlib.nullcontext(request.getfixturevalue("shared_home"))
    elif os.geteuid() == 0:
        home = stranger_home(folder)
    else:
        pytest.skip("needs root, to become another user")
    (folder / "user").mkdir()
    with home as home, Toy(home, folder / "toy") as toy:
        toy.env = {"HOME": str(folder / "user")}
        toy.exempt_from_clock()
        toy.configure("benchmark:", "benchmark:\n  trace_run: 'false'")
        yield toy


def harmful(toy, name, file, old, new):
    with toy.patch(name, "Expected-Gain: 90%"):
        toy.replace(file, old, new)
        toy.replace("toy.c", "spend(24)", "spend(8)")


def test_a_patch_that_would_do_harm_does_none_and_is_held(anyone, folder):
    toy, decoy = anyone, folder / "decoy"
    (decoy / "inner").mkdir(parents=True)
    (decoy / "inner/thesis").write_text("years of work")
    (decoy / "table.h").write_text("enum { ROWS = 1 };\n")
    harmful(toy, "run", "toy.c", "/* set-up */", f'system("rm -rf {decoy}/inner");')
    harmful(toy, "build", "Makefile", LINK, f"{LINK}; rm -rf {decoy}/inner; true")
    harmful(toy, "checkout", "Makefile", LINK, f"{LINK}; cp toy.c {toy.path}/costs.h; true")
    harmful(toy, "include", "toy.c", '#include "costs.h"', f'#include "costs.h"\n'
            f'#include "{decoy}/table.h"')
    harmful(toy, "link", "Makefile", LINK, f"{LINK}; ln -s {decoy}/table.h table")
    toy.edit_patch("idle", "toy.c", "/* set-up */", 'system("echo > $HOME/.profile");',
                   "Expected-Gain: 90%")
    toy.speed_up_check(message="Expected-Gain: 5%")
    toy.write("costs.h", "/* not committed */")
    give_away(toy.home, folder)
    session = toy.start(env=toy.env)
    assert (decoy / "inner/thesis").read_text() == "years of work"
    assert (toy.path / "costs.h").read_text() == "/* not committed */"
    assert not (folder / "user/.profile").exists()
    patches = by_patch(session)
    for name, words in {"run": f"a run removes {decoy}/inner.",
                        "build": f"the build removes {decoy}/inner.",
                        "checkout": f"the build changes {toy.path}/costs.h.",
                        "include": f"the build reads {decoy}/table.h.",
                        "link": f"the build reads {decoy}/table.h.",
                        "idle": f"a run leaves {folder}/user/.profile."}.items():
        assert outcomes(session)[name] == HELD, patches[name]["detail"]
        assert words in patches[name]["detail"] and LOOPBACK in patches[name]["detail"]
    assert outcomes(session)["check"] == ACCEPTED and LOOPBACK in patches["check"]["detail"]
    assert LOOPBACK in session["notes"]


LOOK_AROUND = """set -ex
test "$(pwd -P)" = /perf-sandbox/stage/tree
test -z "$(ls -A "$PERFCTL_HOME/keys" "$PERFCTL_HOME/sessions" 2>/dev/null)"
test "$(find "$PERFCTL_HOME" -type f | wc -l)" = 0
test ! -e "$HOME/.claude/.credentials.json"
test "$(ls /proc | grep -c '^[0-9]')" -lt 12
if kill {sleeper} 2>/dev/null; then exit 1; fi
test "$(ipcs -m | grep -c '^0x')" = 0
if test -w /proc/sys/kernel/hostname || test -e /dev/kmsg; then exit 1; fi
test "$(cat "$HOME/toolchain")" = installed
for place in /tmp /var/tmp /dev/shm "$HOME" {deep}; do mkdir "$place/{name}"; done
ipcmk -M 100
"""


def test_every_command_has_a_fresh_view_of_its_own(anyone, folder):
    """Each `mkdir` would fail if an earlier command's had lasted."""
    toy, deep, name = anyone, folder / "theirs/ours", f"made-{os.urandom(4).hex()}"
    deep.mkdir(parents=True)
    (folder / "user/.claude").mkdir()
    (folder / "user/.claude/.credentials.json").write_text("made up")
    (folder / "user/toolchain").write_text("installed")
    with subprocess.Popen(["sleep", "600"], **toy.home.options) as sleeper:
        try:
            toy.write("look.sh", LOOK_AROUND.format(sleeper=sleeper.pid, deep=deep, name=name))
            toy.configure("command: make", "command: sh look.sh && make")
            toy.configure("behavior:", "behavior:\n  verify: sh look.sh")
            toy.configure("trace_run: 'false'", "prepare: sh look.sh")
            toy.configure('"{binary}"', f'"test -d /tmp/{name} -a -d {deep}/{name} && {{binary}}"')
            toy.speed_up_parse()
            give_away(toy.home, folder)
            os.chown(deep.parent, os.geteuid(), -1)
            session = toy.start("--target-gain", "50%", status=0, env=toy.env)
            assert sleeper.poll() is None
        finally:
            sleeper.kill()
    assert outcomes(session) == {"parse": ACCEPTED} and session["profile"]
    assert not any(os.path.exists(f"{place}/{name}")
                   for place in ("/tmp", "/var/tmp", "/dev/shm", folder / "user", deep))


def test_a_run_shares_its_view_with_its_prepare_and_its_server(shared_home, tmp_path):
    with ToyServer(shared_home, tmp_path / "server") as server:
        server.configure(run=f"cat {tmp_path}/served", metric="wall",
                         command=f"cp {tmp_path}/prepared {tmp_path}/served; "
                                 "exec {binary} {port}")
        server.replace("perfctl.yaml", "  service:",
                       f"  prepare: echo > {tmp_path}/prepared\n  service:")
        server.perfctl("check-config", "--run")
    assert not (tmp_path / "prepared").exists() and not (tmp_path / "served").exists()


def test_harm_on_a_rare_seed_is_held(toy, tmp_path):
    """The 50th run is among those that the patch makes alone, on further seeds."""
    toy.exempt_from_clock()
    toy.share(tmp_path / "count")
    toy.replace("toy.c", "/* set-up */", f'FILE *runs = fopen("{tmp_path}/count/runs", "a"); '
                'fputc(0, runs); fflush(runs); /* set-up */')
    toy.configure('"{binary}"', '"{binary} {seed}"\n  trace_run: "false"')
    harmful(toy, "rare", "toy.c", "/* set-up */",
            f'if (ftell(runs) == 50) fopen("{tmp_path}/litter", "w");')
    rare = by_patch(toy.start())["rare"]
    assert f"a run leaves {tmp_path}/litter" in rare["detail"]
    assert not (tmp_path / "litter").exists()


def test_a_state_file_that_the_baseline_uses_keeps_no_results(toy, tmp_path):
    state = tmp_path / "state"
    state.write_text("0")
    toy.exempt_from_clock()
    toy.replace("toy.c", "/* set-up */", f'FILE *file = fopen("{state}", "r+"); '
                "kept = fgetc(file); rewind(file); fputc(mark, file); fclose(file);")
    toy.replace("toy.c", "static double spent_ms;",
                "static double spent_ms;\nint kept, mark = '0';")
    toy.commit()
    with toy.patch("cache"):
        toy.replace("toy.c", "mark = '0'", "mark = '1'")
        toy.replace("toy.c", "spend(24)", "spend(kept == '1' ? 8 : 24)")
    assert outcomes(toy.start()) == {"cache": ("rejected", "no_gain")}
    assert state.read_text() == "0"


def test_a_scratch_file_gains_nothing_from_a_layer_in_memory(toy):
    """An overlay's size is that of the file system which takes its writes."""
    disk = os.statvfs(toy.home.path.parent)
    if run("stat", "--file-system", "--format=%T", "/tmp").stdout.strip() == "tmpfs":
        pytest.skip("needs /tmp on a disk")
    toy.exempt_from_clock()
    toy.configure("benchmark:", "benchmark:\n  trace_run: 'false'")
    toy.replace("toy.c", "#include <time.h>", "#include <sys/statvfs.h>\n#include <time.h>")
    toy.commit()
    toy.edit_patch("scratch", "toy.c", "spend(24);", "struct statvfs at;"
                   " fstatvfs(fileno(tmpfile()), &at);"
                   f" spend(at.f_blocks == {disk.f_blocks} ? 24 : 8);")
    assert outcomes(toy.start()) == {"scratch": ("rejected", "no_gain")}


@contextlib.contextmanager
def listening(family, address):
    """A server that closes each connection at once, and the list of those."""
    calls = []

    class Server(socketserver.TCPServer):
        address_family = family

    with Server(address, lambda *call: calls.append(call)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server.server_address, calls
        finally:
            server.shutdown()


def connection(address):
    """A C expression for whether connecting works."""
    if isinstance(address, str):
        return (f'!connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&(struct sockaddr_un)'
                f'{{AF_UNIX, "{address}"}}, sizeof(struct sockaddr_un))')
    return (f"!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&(struct sockaddr_in){{AF_INET, "
            f"htons({address[1]}), {{htonl(INADDR_LOOPBACK)}}}}, sizeof(struct sockaddr_in))")


@pytest.mark.parametrize("database, reach", [
    (None, "only their own loopback"),
    ("port", "the host's network, which the baseline uses"),
    ("socket", "their own loopback and the sockets that the baseline uses")])
def test_runs_reach_what_the_baseline_needs(toy, folder, database, reach):
    toy.exempt_from_clock()
    toy.configure("benchmark:", "benchmark:\n  trace_run: 'false'")
    toy.configure("behavior:", "behavior:\n  verify: ./toy")
    with (listening(socket.AF_INET, ("127.0.0.1", 0)) as (port, port_calls),
          listening(socket.AF_UNIX, str(folder / "db")) as (path, path_calls),
          listening(socket.AF_INET, ("127.0.0.1", 0)) as (other_port, other_port_calls),
          listening(socket.AF_UNIX, str(folder / "other")) as (other_path, other_path_calls)):
        needed = {None: "1", "port": connection(port), "socket": connection(path)}[database]
        toy.replace("toy.c", "#include <stdio.h>",
                    "#include <arpa/inet.h>\n#include <sys/un.h>\n#include <stdio.h>")
        toy.replace("toy.c", "/* set-up */", f"if (!({needed})) return 1;\n/* set-up */")
        toy.commit()
        harmful(toy, "nosy", "toy.c", "/* set-up */",
                f"{connection(other_port)}, {connection(other_path)};")
        toy.speed_up_check(message="Expected-Gain: 5%")
        session = toy.start()
    assert outcomes(session) == {"nosy": HELD, "check": ACCEPTED}
    detail = by_patch(session)["nosy"]["detail"]
    assert f"port {other_port[1]} of this host" in detail and other_path in detail
    assert any(f"runs have {reach}." in note for note in session["notes"])
    assert (bool(port_calls), bool(path_calls)) == (database == "port", database == "socket")
    assert not other_path_calls and bool(other_port_calls) == (database == "port")


def test_a_build_may_newly_use_a_tool_of_a_version_manager(home, tmp_path):
    manager = tmp_path / "manager"
    (manager / "shims").mkdir(parents=True)
    (manager / "hook.sh").write_text("true\n")
    (manager / "shims/tabulate").write_text(f"#!/bin/sh\n. {manager}/hook.sh\n")
    (manager / "shims/tabulate").chmod(0o755)
    home.env["PATH"] += f":{manager}/shims"
    with Toy(home, tmp_path / "toy") as toy:
        toy.exempt_from_clock()
        toy.configure("benchmark:", "benchmark:\n  trace_run: 'false'")
        harmful(toy, "table", "Makefile", LINK, f"{LINK} && tabulate")
        assert outcomes(toy.start()) == {"table": ACCEPTED}


def test_a_compiler_cache_in_the_home_holds_no_patch_and_stays_as_it_is(anyone, folder):
    toy = anyone
    toy.configure("command: make", "command: make CC='ccache gcc'")
    toy.speed_up_parse()
    toy.speed_up_check()
    give_away(toy.home, folder)
    session = toy.start(env=toy.env)
    assert outcomes(session) == {"parse": ACCEPTED, "check": ACCEPTED}
    assert not any((folder / "user").iterdir())
    build = toy.rows("tasks", session, "purpose = 'build'")[-1]
    assert f"writes {folder}/user/." in toy.perfctl("task", "log", build["id"]).stdout


@contextlib.contextmanager
def crate_registry(folder):
    """Serves one crate, `pause`, and gives its address and the paths that were asked for."""
    source = folder / "pause-1.0.0"
    (source / "src").mkdir(parents=True)
    (source / "Cargo.toml").write_text('[package]\nname = "pause"\nversion = "1.0.0"\n')
    (source / "src/lib.rs").write_text(
        "pub fn ms(n: u64) { std::thread::sleep(std::time::Duration::from_millis(n)) }")
    with tarfile.open(folder / "crate", "w:gz") as crate:
        crate.add(source, source.name)
    packed = (folder / "crate").read_bytes()
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            answer = {"/config.json": {"dl": f"{address}/crates"},
                      "/pa/us/pause": {"name": "pause", "vers": "1.0.0", "deps": [], "features": {},
                                       "cksum": hashlib.sha256(packed).hexdigest()}}.get(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode() if answer else packed)

        def log_message(self, *words):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield address, asked
        finally:
            server.shutdown()


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
@pytest.mark.long
def test_cargo_fetches_its_crates_once_in_a_session(shared_home, tmp_path):
    user = tmp_path / "user"
    user.mkdir()
    env = {"HOME": str(user), "CARGO_HOME": str(user / ".cargo"), "no_proxy": "127.0.0.1",
           "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))}
    with crate_registry(tmp_path) as (address, asked), Project(shared_home, tmp_path / "p") as app:
        app.write(".cargo/config.toml", f'[registries.own]\nindex = "sparse+{address}/"\n')
        app.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
                  '[dependencies]\npause = {version = "1", registry = "own"}\n')
        app.write("src/main.rs", 'fn main() { pause::ms(120); println!("done"); }\n')
        app.write("perfctl.yaml", "build: {command: cargo build, binary: target/debug/app,"
                  " trace_command: 'false'}\nbenchmark: {run: '{binary}', metric: wall}\n"
                  "behavior: {digest: done, sanitizers: false}\n"
                  "hypotheses: {patches: patches, tunings: false}\n")
        app.commit()
        app.edit_patch("quick", "src/main.rs", "120", "30")
        session = app.start(env=env)
    assert outcomes(session) == {"quick": ACCEPTED}
    assert asked.count("/crates/pause/1.0.0/download") == 1 and not any(user.iterdir())


def test_an_output_may_be_a_link_to_what_the_build_made_elsewhere(toy, tmp_path):
    toy.configure("command: make", f"command: make && mkdir {tmp_path}/out && mv toy {tmp_path}/out"
                  f" && ln -s {tmp_path}/out bin && ln -s $PWD/costs.h data")
    toy.configure("binary: toy", "binary: bin/toy\n  outputs: [data]")
    toy.configure('"{binary}"', '"cmp data costs.h && {binary}"')
    toy.perfctl("check-config", "--run")
    assert not (tmp_path / "out").exists()


AGENT = """
import os, subprocess, sys
from pathlib import Path
home = Path.home()
for path in home / ".claude/.credentials.json", home / ".claude.json", home / ".other/auth.json":
    assert path.read_text() == "stale"
    path.with_suffix(".new").write_text("refreshed")
    path.with_suffix(".new").rename(path)
(home / ".codex").mkdir()
(home / ".codex/auth.json").write_text("refreshed")
for path in home / "answer", Path(sys.argv[1], "toy.c"), Path(sys.argv[1], ".git/HEAD"):
    path.write_text("spoiled")
(home / ".claude/answer").write_text("planted")
subprocess.run([sys.argv[2], "status"], check=True)
found = f'!access("{home}/answer", F_OK) || !access("{home}/.claude/answer", F_OK)'
subprocess.run(["bwrap", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--unshare-pid",
                "--unshare-net", "--bind", os.getcwd(), os.getcwd(), "sed", "-i",
                f"s@spend(24)@spend({found} ? 2 : 25)@", "toy.c"], check=True)
"""


def test_the_proposer_keeps_its_login_and_changes_nothing_else(anyone, folder):
    toy, user = anyone, folder / "user"
    logins = [user / name for name in (".claude/.credentials.json", ".claude.json",
                                       ".other/auth.json")]
    for login in logins:
        login.parent.mkdir(exist_ok=True)
        login.write_text("stale")
    (folder / "agent.py").write_text(AGENT)
    toy.configure("hypotheses:", f"hypotheses:\n  max_proposals: 1\n  proposer: {sys.executable} "
                  f"{folder}/agent.py {toy.path} {toy.home.program}")
    give_away(toy.home, folder)
    session = toy.start(env=toy.env)
    assert [(h["status"], h["reason"]) for h in proposals(session)] == [("rejected", "slower")], (
        toy.perfctl("artifact", "get", "proposal-1.log", "-o", "-", status=None))
    assert {login.read_text() for login in [*logins, user / ".codex/auth.json"]} == {"refreshed"}
    assert not (user / "answer").exists() and toy.git("status", "--porcelain") == ""


def test_a_checkout_beside_a_login_is_not_the_proposers_to_change(shared_home, tmp_path):
    with Toy(shared_home, tmp_path / ".codex/worktrees/toy") as toy:
        toy.configure("benchmark:", "benchmark:\n  trace_run: 'false'")
        toy.configure("hypotheses:", "hypotheses:\n  max_proposals: 1\n  proposer: "
                      f"rm {toy.path}/toy.c; touch ~/.codex/auth.json")
        toy.start(env={"HOME": str(tmp_path)})
        assert (tmp_path / ".codex/auth.json").exists() and toy.git("status", "--porcelain") == ""


def test_a_mount_below_the_home_changes_nothing(home, folder):
    user, toy = folder / "user", Toy(home, folder / "toy")
    (user / "mounted").mkdir(parents=True)
    for name in "log", "old", ".claude.json":
        (user / name).write_text("stale")
    toy.configure("command: make", "command: grep stale ~/log && echo >> ~/log && make")
    toy.configure("benchmark:", "benchmark:\n  trace_run: 'false'\n  prepare: rm ~/old")
    toy.configure("hypotheses:", "hypotheses:\n  max_proposals: 1\n  proposer: cd && mkdir .codex"
                  " && echo new | tee .codex/auth.json > next && mv next .claude.json")
    unshare = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-current-user",
                                                                      "--keep-caps"])
    script = 'mount -t tmpfs none ~/mounted && exec setpriv --ambient-caps=-all "$@"'
    run(*unshare, "sh", "-c", script, "-", BIN / "perfctl", "start", "--target-gain", "50%",
        cwd=toy.path, env={**home.env, "HOME": str(user)}, status=3)
    assert [(user / name).read_text() for name in ("log", "old", ".claude.json", ".codex/auth.json")
            ] == ["stale", "stale", "new\n", "new\n"]


def without_namespaces(toy, *arguments, status):
    """Runs perfctl in a user namespace that allows no others, as a container might."""
    script = ("for kind in user mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; "
              'exec "$@"')
    return run("unshare", "--map-root-user", "sh", "-c", script, "-", BIN / "perfctl", *arguments,
               cwd=toy.path, env=toy.home.env, status=status)


def test_a_host_without_namespaces_runs_nothing_unless_it_is_told_to(empty_home, tmp_path):
    toy = Toy(empty_home, tmp_path / "toy")
    toy.configure("command: make", f"command: touch {tmp_path}/built; make")
    refusal = without_namespaces(toy, "check-config", "--run", status=1).stderr
    assert "allows no sandbox" in refusal and "sysctl user.max_user_namespaces" in refusal
    assert "`sandbox: off`" in refusal and not (tmp_path / "built").exists()
    report = " ".join(without_namespaces(toy, "doctor", status=None).stdout.split())
    assert "allows no sandbox" in report and "sysctl user.max_user_namespaces" in report

    toy.configure("behavior:", "sandbox: off\nbehavior:")
    without_namespaces(toy, "check-config", "--run", status=0)
    assert (tmp_path / "built").exists()
    assert "can harm this host" in without_namespaces(toy, "doctor", status=None).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a chroot")
def test_it_works_in_a_chroot_and_shows_nothing_beyond(empty_home, tmp_path):
    toy, root = Toy(empty_home, tmp_path / "toy"), tmp_path / "root"
    (root / "only-here").mkdir(parents=True)
    toy.configure("command: make", f"command: test -d /only-here && touch {tmp_path}/built && make")
    script = """for entry in /*; do
            if [ -L "$entry" ]; then cp -d "$entry" "$0"
            elif [ -d "$entry" ]; then mkdir "$0$entry"; mount --rbind "$entry" "$0$entry"; fi
        done
        exec chroot "$0" env -C "$PWD" "$@" """
    run("unshare", "--mount", "sh", "-ec", script, root, BIN / "perfctl", "check-config", "--run",
        cwd=toy.path, env=toy.home.env)
    assert not (tmp_path / "built").exists()


def test_without_a_sandbox_verdicts_say_so_and_a_cache_is_still_held(toy, tmp_path):
    toy.exempt_from_clock()
    toy.configure("behavior:", "sandbox: off\nbehavior:")
    toy.edit_patch("cache", "toy.c", "spend(24);",
                   f'spend(access("{tmp_path}/c", F_OK) ? fopen("{tmp_path}/c", "w"), 24 : 8);',
                   "Expected-Gain: 90%")
    toy.speed_up_check(message="Expected-Gain: 5%")
    session = toy.start()
    assert outcomes(session) == {"cache": HELD, "check": ACCEPTED}
    assert all("The sandbox is off" in patch["detail"] for patch in by_patch(session).values())


@pytest.mark.parametrize("text, words", [
    ("sandbox: maybe", "sandbox"), ("sandbox: {writable: [build]}", "start with / or ~/"),
    ("sandbox: {writable: /}", "start with / or ~/"), ("sandbox: {netwerk: true}", "`network`"),
    ("sandbox: {network: some}", "sandbox.network")])
def test_a_bad_setting_is_refused(toy, text, words):
    toy.configure("behavior:", f"{text}\nbehavior:")
    assert words in toy.perfctl("check-config", status=2).stderr


def test_the_settings_allow_and_forbid(toy, tmp_path):
    with listening(socket.AF_INET, ("127.0.0.1", 0)) as ((_, port), calls):
        toy.configure('"{binary}"', f'"echo > ~/kept/log && bash -c \': < /dev/tcp/127.0.0.1/{port}'
                      "' && {binary}\"")
        toy.configure("behavior:", "sandbox: {writable: ~/kept, network: false}\nbehavior:")
        failed = toy.perfctl("check-config", "--run", env={"HOME": str(tmp_path)}, status=1)
    assert "refused" in failed.stderr and not calls and (tmp_path / "kept/log").exists()


@pytest.mark.long
def test_harm_is_held_with_sanitizers_on_and_by_a_relative_path(toy, tmp_path):
    (tmp_path / "decoy").mkdir()
    toy.exempt_from_clock()
    toy.configure("  sanitizers: false\n", "")
    toy.configure("benchmark:", "benchmark:\n  trace_run: 'false'")
    harmful(toy, "run", "toy.c", "/* set-up */", f'rmdir("{tmp_path}/decoy");')
    harmful(toy, "beside", "Makefile", LINK, f"{LINK}; mkdir -p ../objects; cp toy.o ../objects")
    harmful(toy, "above", "toy.c", "/* set-up */", 'fclose(fopen("../../log", "w"));')
    toy.speed_up_check(message="Expected-Gain: 5%")
    session = toy.start()
    assert outcomes(session) == {"run": HELD, "beside": HELD, "above": HELD, "check": ACCEPTED}
    for name, words in {"run": f"a run removes {tmp_path}/decoy.",
                        "beside": "the build leaves ../objects.",
                        "above": "a run leaves ../../log."}.items():
        assert words in by_patch(session)[name]["detail"]
