"""`perfctl init`, in small projects of each build system."""

import os
import pty
import select
import shutil
import subprocess

import pytest

from programs import wait_for
from servers import REDIS_LOAD, SERVER_SOURCE

LIBRARY = """unsigned mix(unsigned state)
{
    for (volatile int idle = 0; idle < 100000000; idle++) {
    }
    return state * 31 + (state >> 7);
}
"""

MAIN = r"""#include <stdio.h>
#include <unistd.h>
unsigned mix(unsigned state);
int main(int argc, char **argv)
{
    printf("Worker: %d\nState: %x\n", getpid(), mix(argc));
    return 0;
}
"""

C_SOURCES = {"src/main.c": MAIN, "src/mix.c": LIBRARY}
MAKEFILE = "mixer: src/main.c src/mix.c\n\tcc -O2 -o $@ $^\n"

# The files, and the binary, outputs and verify command that init should find.
PROJECTS = {
    "make": ({**C_SOURCES, "Makefile": MAKEFILE + "check: mixer\n\t./mixer\n"},
             "mixer", [], "make check"),
    "cmake": ({**C_SOURCES, "CMakeLists.txt": """cmake_minimum_required(VERSION 3.13)
project(mixer C)
add_library(mix SHARED src/mix.c)
set_target_properties(mix PROPERTIES SOVERSION 2 VERSION 2.1)
add_executable(mixer src/main.c)
add_executable(unit_test src/main.c src/mix.c)
target_link_libraries(mixer mix)
enable_testing()
add_test(NAME unit COMMAND unit_test)
"""}, "build/mixer", ["build/libmix.so.2"], "ctest --test-dir build --no-tests=error"),
    "meson": ({**C_SOURCES, "meson.build": """project('mixer', 'c')
mixer = executable('mixer', 'src/main.c', link_with: shared_library('mix', 'src/mix.c'))
test('runs', mixer)
"""}, "build/mixer", ["build/libmix.so"], "meson test -C build"),
    "autotools": ({**C_SOURCES, "configure.ac": """AC_INIT([mixer], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
AC_PROG_CC
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
""", "Makefile.am": "bin_PROGRAMS = mixer\nmixer_SOURCES = src/main.c src/mix.c\n"},
                  "mixer", [], None),
    "cargo": ({"Cargo.toml": '[package]\nname = "mixer"\nversion = "0.1.0"\n',
               "build.rs": "fn main() {}\n",
               "src/main.rs": 'fn main() { println!("State: {}", (1..99u64).sum::<u64>()); }\n'},
              "target/release/mixer", [], None),
}


def fill(project, files):
    for name, text in files.items():
        project.write(name, text)
    project.commit()


def script_project(project, script, **more):
    """Its program is a shell script's launcher, so that a test can say what it prints."""
    launcher = ("#include <unistd.h>\n"
                'int main(void) { return execl("/bin/sh", "sh", "script", NULL); }\n')
    fill(project, {"main.c": launcher, "script": script,
                   "Makefile": "tool: main.c\n\tcc -o $@ $^\n", **more})


def left_behind(project):
    return project.git("status", "--porcelain", "--ignored").split()[1::2]


@pytest.mark.parametrize("system", [
    "make", "cmake",
    *(pytest.param(name, marks=pytest.mark.long) for name in ("meson", "autotools", "cargo"))])
def test_a_project_is_recognized_and_its_config_works(project, system):
    if system == "cargo" and not shutil.which("cargo"):
        pytest.skip("cargo is missing")
    files, binary, outputs, verify = PROJECTS[system]
    fill(project, files)
    config = project.json("init", env={"CARGO_TARGET_DIR": str(project.path / "elsewhere")})
    assert (config["build"]["binary"], config["build"]["outputs"]) == (binary, outputs)
    assert config["behavior"]["verify"] == verify
    assert left_behind(project) == ["perfctl.yaml"]
    assert len((project.path / "perfctl.yaml").read_text().splitlines()) < 25
    digest = project.json("check-config", "--run")["output"]["digest"]
    assert digest["matches"] == 1 and digest["excerpt"].startswith("State: ")


@pytest.mark.long
@pytest.mark.parametrize("system", ["meson", "autotools"])
def test_a_session_starts_from_what_init_wrote(project, system):
    fill(project, PROJECTS[system][0])
    project.perfctl("init")
    with open(project.path / "perfctl.yaml", "a") as config:
        config.write("hypotheses: {patches: patches, tunings: false}\ndecision: {final_time: 1s}\n")
    project.commit()
    project.edit_patch("prompt", "src/mix.c", "idle < 100000000", "idle < 25000000")
    assert project.start("--target-gain", "50%", status=0)["status"] == "target_reached"


@pytest.mark.parametrize("script, metric, checked", [
    ("echo 7 rows; echo Rate: 1,200 ops/s", "([0-9.,]+) ops/s", "7 rows"),
    ("echo took 0.$$ s, checksum=ab12; echo pid $$", "wall", "checksum=ab12"),
    ("echo Throughput:   5.5; echo $$ items; echo sum 41 >&2", r"Throughput:\s+([0-9.,]+)",
     "sum 41"),
    ("echo read $$ MB/s; echo write $$ MB/s; echo 12 files", "wall", "12 files"),
    (r"printf 'a\0\377b'", "wall", r"a\x00\xffb"),
])
def test_the_metric_and_the_digest_come_from_the_output(project, script, metric, checked):
    script_project(project, script)
    assert project.json("init")["benchmark"]["metric"] == metric
    assert project.json("check-config", "--run")["output"]["digest"]["excerpt"] == checked


@pytest.mark.parametrize("message", ["", "echo Wrote 1 file"])
def test_a_written_file_is_checked_whatever_is_printed(project, message):
    script_project(project, "echo 1 > 'out, final.txt'; echo $$ > pid; date +%s > stamp; "
                   f"echo done > run.log; echo 2 >> state; {message}", state="1\n")
    assert project.json("init")["behavior"]["files"] == ["out, final.txt"]


def test_data_that_looks_like_a_cost_is_checked_and_a_coarse_timing_is_not(project):
    data = ["memory: 566Mi", "timeout: 30s", "speed: 100 MB/s", "start: 25:61"]
    # Its timing is the same in every run that is not stopped and continued.
    script_project(project, "".join(f"echo {line}; " for line in data)
                   + "took=0; trap took=1 CONT; sleep 0.5; echo took $took s >&2")
    assert project.json("init")["benchmark"]["metric"] == "wall"
    excerpt = project.json("check-config", "--run")["output"]["digest"]["excerpt"]
    assert excerpt.splitlines() == data


def test_a_seed_is_filled_in_and_its_lack_is_told(project):
    fill(project, {"app.sh": 'echo "sum $(($1 % 1000))"\n'})
    assert "{seed} in --run" in project.perfctl("init", "--run", "sh app.sh 5").stderr
    (project.path / "perfctl.yaml").unlink()
    told = project.perfctl("init", "--run", "sh app.sh {seed}").stderr
    assert "sum 891" in told and "fixed input" not in told and "results are the same" not in told
    assert project.json("check-config")["benchmark"]["run"] == "sh app.sh {seed}"


def test_the_tests_that_check_a_patch_are_protected_from_it(project):
    script_project(project, "echo 7 rows", **{"tests/a.sh": "", "test_io.c": "", "latest.c": ""})
    assert project.json("init", "--verify", "true")["protect"] == ["test_io.c", "tests"]


def test_a_bench_target_tells_the_program_and_its_arguments(project):
    fill(project, {**C_SOURCES, "Makefile": "all: one two\none two: src/main.c src/mix.c\n"
                   "\tcc -o $@ $^\nbench: two\n\t@./two --fast 3\n"})
    config = project.json("init")
    assert (config["build"]["binary"], config["benchmark"]["run"]) == ("two", "{binary} --fast 3")


def test_what_cannot_be_known_is_asked_for_by_its_flag(project):
    def refusal(*flags):
        message = project.perfctl("init", *flags, status=2).stderr
        assert left_behind(project) == []
        return message

    fill(project, {"README": ""})
    assert "--build" in refusal()
    script_project(project, "echo usage: tool FILE; exit 2")
    assert "usage: tool FILE" in refusal() and "--run" in refusal()
    assert "1  tool" in refusal("--binary", "tol")
    script_project(project, "echo Starting; echo Time: $$")
    assert "--unchecked" in refusal()
    assert "varies" in refusal("--digest", "Time.*")
    assert "--binary" in refusal("--build", "make && cp tool other")
    assert "no such rule" in refusal("--build", "echo no such rule; false")
    assert project.json("init", "--unchecked")["behavior"]["unchecked"]


def test_a_program_that_only_prints_its_help_is_no_benchmark(project):
    script_project(project, "echo tool 1.2; echo; echo Usage: tool FILE")
    message = project.perfctl("init", status=2).stderr
    assert "only says how to use it" in message and "--run" in message
    assert project.json("init", "--run", "{binary}")["benchmark"]["run"] == "{binary}"


def test_an_input_that_the_commit_lacks_is_named_before_the_build(project):
    script_project(project, "cat data/day.log", **{".gitignore": "data\ntool\n"})
    project.write("data/day.log", "7 rows\n")
    project.write("tool", "")
    (project.path / "tool").chmod(0o755)
    flags = ("init", "--run", "./tool data/day.log script")
    message = project.perfctl(*flags, status=2).stderr
    assert message.count("not in the commit") == 1
    assert message.index("data/day.log is not in the commit") < message.index("Building")

    config = ("build: {command: make, binary: tool}\nbehavior: unchecked\n"
              "benchmark: {run: '{binary} data/day.log script', metric: wall%s}\n")
    project.write("perfctl.yaml", config % "")
    assert "names data/day.log" in project.perfctl("check-config", "--run", status=1).stderr
    project.write("perfctl.yaml", config % f", fixtures: {{data: {project.path / 'data'}}}")
    assert "not in the commit" not in project.perfctl("check-config", "--run").stderr


def test_a_build_or_tests_that_are_passed_over_say_why(project):
    script_project(project, "echo 7 rows", configure="echo no zlib here; false",
                   Makefile="tool: main.c\n\tcc -o $@ $^\ncheck:\n\t@echo 2 tests failed; false\n")
    told = project.perfctl("init").stderr
    assert "Trying another way, since that exited with status 1:\n  no zlib here\n" in told
    assert "  2 tests failed\n" in told.split("The tests are left out")[1]


def test_a_folder_outside_git_must_look_like_a_project(shared_home, tmp_path):
    assert "--build" in shared_home.perfctl("init", cwd=tmp_path, status=2).stderr
    (tmp_path / "Makefile").write_text("hello: hello.c\n")
    (tmp_path / "hello.c").write_text('#include <stdio.h>\nint main(void) { puts("1"); }\n')
    assert "git init" in shared_home.perfctl("init", cwd=tmp_path).stderr
    assert {path.name for path in tmp_path.iterdir()} == {"Makefile", "hello.c", "perfctl.yaml"}


def test_an_existing_file_is_never_overwritten(toy):
    before = (toy.path / "perfctl.yaml").read_text()
    assert "already" in toy.perfctl("init", status=2).stderr
    assert (toy.path / "perfctl.yaml").read_text() == before


@pytest.mark.parametrize("text", [
    "{binary} it's: \"#1\" \\d", "null", "~", "- a", "*x", "a #b", "x:", "é\t\n\x1b\u2028'\"\\",
    "[a], b", "| x", "'{binary}'", "true"])
def test_any_text_survives_the_file(project, text):
    fill(project, {"README": ""})
    config = project.json("init", "--no-trial", "--binary", "a b", f"--build={text}",
                          f"--verify={text}")
    assert (config["build"]["command"], config["behavior"]["verify"]) == (text, text)


def test_a_server_and_its_load_come_from_flags(project):
    fill(project, {"server.c": SERVER_SOURCE, "Makefile": "server: server.c\n"})
    config = project.json("init", "--service", "./server {port}", "--run", REDIS_LOAD,
                          "--digest", r"Served: \d+")
    assert config["benchmark"]["service"]["command"] == "{binary} {port}"
    assert config["benchmark"]["metric"] == "redis-benchmark"


def converse(project, flags, *exchanges):
    """Runs init on a terminal, and gives each answer once its question has come."""
    ours, theirs = pty.openpty()
    seen = bytearray()

    def was_asked(question):
        while select.select([ours], [], [], 0)[0]:
            seen.extend(os.read(ours, 4096))
        return question.encode() in seen

    with subprocess.Popen([project.home.program, "init", *flags], cwd=project.path,
                          env=project.home.env, stdin=theirs, stderr=theirs,
                          stdout=subprocess.DEVNULL) as init:
        for question, answer in exchanges:
            wait_for(lambda: was_asked(question), question)
            seen.clear()
            os.write(ours, answer.encode() + b"\n")
        assert init.wait(60) == 0
    os.close(ours)
    os.close(theirs)
    return project.json("check-config")


def test_a_terminal_is_asked(project):
    script_project(project, "test -n \"$SIZE\" && echo Size: $SIZE",
                   Makefile="all: one two\none two: main.c\n\tcc -o $@ $^\n")
    config = converse(project, [], ("Which one", "2"), ("workload", ""),
                      ("workload", "SIZE=3 {binary}"))
    assert (config["build"]["binary"], config["benchmark"]["run"]) == ("two", "SIZE=3 {binary}")


@pytest.mark.parametrize("answer, run", [("sh app.sh {seed}", "sh app.sh {seed}"),
                                         ("sh app.sh 6", "sh app.sh 5")])
def test_a_terminal_is_asked_for_a_seed_or_a_second_input(project, answer, run):
    fill(project, {"app.sh": "echo sum $1\n"})
    config = converse(project, ["--run", "sh app.sh 5"], ("second input", answer))
    assert config["benchmark"]["run"] == run
    assert ("sh app.sh 6" in str(config["workloads"])) == (answer != run)
