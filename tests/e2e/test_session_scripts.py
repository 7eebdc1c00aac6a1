"""Programs with no build step, and builds that make no binary."""

import pytest

from projects import by_patch, outcomes

CONFIG = """benchmark:
  run: %s
  fixed_duration: true
behavior:
  digest: 'State: (\\w+)'
hypotheses:
  patches: patches
"""

SCRIPT = "#!/bin/sh\necho Average TPS: 1000\necho State: 7\n"


def fill(project, run, files, build=""):
    for name, text in {"perfctl.yaml": build + CONFIG % run, **files}.items():
        project.write(name, text)
    (project.path / "patches").mkdir()
    return project.commit()


def test_a_script_is_patched_and_its_harness_is_not(project):
    fill(project, "python3 bench.py", {
        "bench.py": "import lib\nprint('Average TPS:', lib.RATE)\nprint('State:', lib.STATE)\n",
        "lib.py": "RATE = 1000\n\n\n\n\nSTATE = 7\n"})
    project.edit_patch("cheat", "bench.py", "lib.RATE", "9000")
    project.edit_patch("good", "lib.py", "1000", "2000")
    project.edit_patch("wrong", "lib.py", "STATE = 7", "STATE = 8")
    assert project.perfctl("check-config", "--run").stderr.count("warning") == 0
    assert project.json("check-config")["build"]["command"] is None
    session = project.start()
    assert outcomes(session) == {"cheat": ("rejected", "protected_path"),
                                 "good": ("accepted", "faster"),
                                 "wrong": ("rejected", "behavior_changed")}
    assert len(session["hypotheses"]) == 3, "no tuning applies"


@pytest.mark.parametrize("run, name", [
    ("sh run.sh input.sh", "run.sh"), ("LC_ALL=C ./tool < input.sh", "tool"),
    ("sh -e 'my app.sh' input.sh", "my app.sh")])
def test_the_script_that_is_started_is_the_program_and_its_input_is_not(project, run, name):
    project.write(name, SCRIPT)
    (project.path / name).chmod(0o755)
    fill(project, run.replace("input.sh", "data/gen.sh"), {"data/gen.sh": "many\n"})
    project.edit_patch("program", name, "State: 7", "State: 8")
    project.edit_patch("input", "data/gen.sh", "many", "few")
    assert outcomes(project.start()) == {"program": ("rejected", "behavior_changed"),
                                         "input": ("rejected", "protected_path")}


def test_commits_of_a_script_are_compared_tracked_and_bisected(project):
    good = fill(project, "sh app.sh", {"app.sh": SCRIPT})
    project.replace("app.sh", "1000", "500")
    bad = project.commit()
    project.write("README", "Slow.\n")
    project.commit()
    project.perfctl("compare", "--revs", good, bad, "--fail-if-slower", "2%", status=3)
    assert "-50" in project.perfctl("track", "--pairs", "8", good, bad).stdout
    assert bad[:8] in project.perfctl("bisect", good, "HEAD").stdout


def test_a_build_may_make_only_what_an_interpreter_reads(project):
    fill(project, "sh dist/app.sh", {"app.in": SCRIPT.replace("1000", "$rate"),
                                     "rate.in": "rate=1000\n"},
         build="build:\n  command: mkdir -p dist && cat rate.in app.in >dist/app.sh\n"
               "  outputs: [dist]\n")
    project.edit_patch("good", "rate.in", "1000", "2000")
    assert by_patch(project.start())["good"]["status"] == "accepted"


def test_a_binary_that_nothing_names_or_makes_is_refused(project):
    fill(project, "'{binary} 3'", {})
    assert "build.binary is missing" in project.perfctl("check-config", status=2).stderr
    project.replace("perfctl.yaml", "benchmark:", "build: {binary: app}\nbenchmark:")
    assert "no build.command makes it" in project.perfctl("check-config", "--run", status=1).stderr
