"""Go, Python, Node, Java and static C: a planted hotspot is found with its file and line, with no
flag, by `perfctl profile` and by a session."""

import json
import os
import signal
import tempfile
from pathlib import Path

import pytest

from hotspots import GO, JAVA, NODE, PLANTED, PYTHON, STATIC_C
from planted import IS_ROOT, User, heaviest_stack, hottest
from programs import perfctl, run
from projects import Project, by_patch, give_away, reachable_folder, stranger_home

SYSTEM_PATH = "/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin"
RATE = ["--frequency", "997"]
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


@pytest.fixture
def user(folder):
    """A plain one, with the system's own runtimes."""
    user = User(Path(tempfile.mkdtemp(dir=folder)), is_nobody=IS_ROOT)
    user.env = {"PATH": SYSTEM_PATH, "HOME": str(user.folder)}
    return user


def set_up(user, planted):
    planted.write(user.folder)
    run("sh", "-c", planted.build, env={**os.environ, **user.env}, **user.options)


def spellings(name):
    """In a Go test, the package main goes by its module's name."""
    return name, name.replace("main.", "mix.")


def find(report, name):
    return next(f for f in report["functions"] if f["name"] in spellings(name))


def assert_found(report, planted):
    function = find(report, planted.function)
    line = max(function["lines"], key=lambda line: line["total"])
    assert (function["file"], line["file"], line["line"]) == (planted.file,) * 2 + (planted.line,)
    # With the library time that it causes, it has most of what it shares with its caller.
    own = sum(f["self"] for f in report["functions"] if f["file"] in planted.files)
    assert function["total"] > 2 * (own - function["self"])


@pytest.mark.parametrize("language", PLANTED)
def test_profile_finds_the_line_behind_a_harness(user, language):
    planted = PLANTED[language]
    set_up(user, planted)
    # On a busy host, the Flight Recorder misses most of its samples.
    line = planted.harness.format(ms=1000 if planted in (JAVA, PYTHON) else 400)
    report = user.json(*RATE, "--top", "0", "--", "sh", "-c", line, env=user.env)
    assert_found(report, planted)
    assert not [note for note in report["notes"] if "name" in note or "frame-pointer" in note]


def test_a_stripped_go_program_has_its_names_and_inlined_lines(user):
    GO.write(user.folder)
    run("go", "build", "-buildvcs=false", "-ldflags=-s -w", env=user.env, **user.options)
    assert_found(user.json(*RATE, "--top", "0", "--", "./mix", 300), GO)


def test_python_is_read_in_forks_and_kept_whole(user):
    """Among many processes, a new one may go unnoticed for a quarter of a second."""
    PYTHON.write(user.folder)
    (user.folder / "größe.py").write_text(
        "import os, bench\n"
        "def maß(): return [bench.work(1000) for _ in 'x']\n"
        "if os.fork() == 0:\n    maß()\n    os._exit(0)\nos.wait()\n")
    report = user.json(*RATE, "--keep", "--flamegraph-stacks", "s", "--", "python3", "größe.py",
                       env=user.env)
    assert heaviest_stack(user.folder / "s") == (
        "größe (top level);größe.maß;bench.work;mix.Mixer.step;mix.Mixer.scramble")
    again = json.loads(perfctl("analyze", "--json", user.folder / report["kept"]).stdout)
    assert again["functions"][0]["self"] == report["functions"][0]["self"]


def test_a_script_that_only_drives_machine_code_shows_that(user):
    (user.folder / "spin.c").write_text(
        "void spin(void) { for (volatile int i = 0; i < 100000000; i++) {} }\n")
    run("cc", "-O2", "-shared", "-fPIC", "-o", "spin.so", "spin.c", **user.options)
    code = ("import ctypes, time\n"
            "while time.process_time() < .15: ctypes.CDLL('./spin.so').spin()")
    assert hottest(user.json(*RATE, "--", "python3", "-c", code, env=user.env)) == "spin"


def test_a_busy_node_is_recorded_up_to_its_duration(user):
    NODE.write(user.folder)
    report = user.json(*RATE, "--top", "0", "--duration", "2s", "--", "node", "bench.js", 10 ** 6,
                       env=user.env)
    assert report["ended"] == "duration"
    assert_found(report, NODE)


def test_node_keeps_its_options_its_workers_and_its_way_to_die(user):
    NODE.write(user.folder)
    (user.folder / "server.js").write_text("""
        const { Worker } = require("worker_threads");
        console.log(process.title);
        new Worker("./bench.js", { argv: [400] }).on("exit", () => process.kill(process.pid));
        setInterval(() => {}, 1000);""")
    done = user.profile(*RATE, "--json", "--top", "0", "--", "node", "server.js", status=1,
                        env={**user.env, "NODE_OPTIONS": "--title=mine"})
    report = json.loads(done.stdout)
    assert report["exit_status"] == 128 + signal.SIGTERM and "mine\n" in done.stderr
    assert_found(report, NODE)


def test_missing_names_get_the_runtimes_own_advice(user):
    NODE.write(user.folder)
    for words, advice in [(["--", "env", "-u", "NODE_OPTIONS"], "with NODE_OPTIONS passed on"),
                          (["--call-graph", "fp", "--"], "leave out --call-graph")]:
        said = user.profile(*words, "node", "bench.js", 100, env=user.env).stderr
        assert advice in said and "frame-pointer" not in said


@pytest.mark.parametrize("planted", [PYTHON, pytest.param(JAVA, marks=pytest.mark.long)],
                         ids=["python", "java"])
def test_a_running_process_is_recorded_and_left_running(user, planted):
    if planted is PYTHON and YAMA.exists() and int(YAMA.read_text()) > 0:
        pytest.skip("needs kernel.yama.ptrace_scope=0")
    set_up(user, planted)
    with user.spawn(*planted.run.format(ms=10 ** 6).split(), env=user.env) as process:
        try:
            report = user.json(*RATE, "--top", "0", "--pid", process.pid, "--duration",
                               "600ms" if planted is PYTHON else "5s", env=user.env)
            assert process.poll() is None
        finally:
            process.kill()
    assert find(report, planted.function)["file"] == planted.file


def configure(project, planted, benchmark):
    planted.write(project.path)
    build = {"command": planted.build, **planted.settings} if planted.build else {}
    project.write("perfctl.yaml", json.dumps({
        **({"build": build} if build else {}),
        "benchmark": {"metric": "wall", **benchmark},
        "behavior": {"verify": "true", "sanitizers": False},
        "hypotheses": {"tunings": False, "patches": "patches"}}))
    (project.path / "patches").mkdir()
    project.commit()


def check_session(project, planted, line, **more):
    configure(project, planted, {"run": line.format(ms=300).replace("./mix", "{binary}"), **more})
    give_away(project.home, project.top.parent)
    session = project.start()
    assert session["hypotheses"], session["notes"]
    lead = next(h for h in session["hypotheses"] if not h["patch"])
    assert lead["targets"][0] in spellings(planted.function)
    brief = project.perfctl("hypothesis", "brief", lead["number"]).stdout
    assert f"`{planted.file}`" in brief
    assert planted.files[planted.file].splitlines()[planted.line - 1].strip() in brief
    assert ("- In " in brief) == (planted is not STATIC_C), "only a runtime has tips of its own"


@pytest.mark.parametrize("language", [
    name if name == "python" else pytest.param(name, marks=pytest.mark.long) for name in PLANTED])
def test_the_hotspot_is_a_sessions_first_lead(project, language):
    check_session(project, PLANTED[language], PLANTED[language].run)


@pytest.mark.long
@pytest.mark.skipif(not IS_ROOT, reason="the other tests run as a plain user")
@pytest.mark.parametrize("language", PLANTED)
def test_so_it_is_for_a_plain_user_and_behind_a_harness(language):
    with reachable_folder() as folder, stranger_home(folder) as home:
        with Project(home, folder / "project") as project:
            check_session(project, PLANTED[language], PLANTED[language].harness)


@pytest.mark.long
def test_a_server_is_sampled_and_not_its_load(project):
    project.write("server.js", """const { step } = require("./lib/mix");
        require("http").createServer((request, reply) => reply.end(`${step(step(step(1)))}`))
            .listen(process.argv[2], "127.0.0.1");""")
    check_session(project, NODE, "curl -s --noproxy '*' 'http://127.0.0.1:{{port}}/[1-200]'",
                  service={"command": "node server.js {port}"})


@pytest.mark.long
def test_a_python_patch_gets_its_target_its_expected_gain_and_its_evidence(project):
    configure(project, PYTHON, {"run": "/usr/bin/python3 -B steps.py"})
    project.write("steps.py", "from shop.mix import Mixer\n"
                              "for _ in range(200):\n    Mixer().step(1)\n")
    project.commit()
    project.edit_patch("fewer", PYTHON.file, "count = 3", "count = 1")
    patch = by_patch(project.start())["fewer"]
    assert (patch["status"], patch["targets"]) == ("accepted", ["scramble"])
    evidence = next(gate for gate in patch["gates"] if gate["gate"] == "profile")
    assert patch["expected_gain_pct"] > 10 and evidence["outcome"] == "passed"
    assert "Time in scramble" in patch["detail"]


@pytest.mark.long
def test_doctor_asks_no_runtime_for_frame_pointers(project):
    configure(project, NODE, {"run": "node bench.js 1"})
    checks = project.json("doctor", status=None)["checks"]
    assert [c["detail"] for c in checks if c["check"] == "frame pointers"] in (
        ["Node's stacks need no flag"], ["checked only on x86-64"])
