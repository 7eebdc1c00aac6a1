"""Faults of the benchmark, which must not be laid to a patch or to noise."""

import pytest

from projects import outcomes

CONFIG = """benchmark: {run: sh app.sh, fixed_duration: true}
behavior: {digest: 'Line.*'%s}
hypotheses: {patches: patches}
"""

# SWAP stands for a condition. Runs leave nothing behind, so chance decides.
APP = """echo Average TPS: 1000
chance=$(od -An -N2 -tu2 /dev/urandom)
if SWAP; then echo Line b; echo Line a; else echo Line a; echo Line b; fi
"""


def script(project, swap, verify=False):
    project.write("perfctl.yaml", CONFIG % (", verify: 'true'" if verify else ""))
    project.write("app.sh", APP.replace("SWAP", swap))
    (project.path / "patches").mkdir()
    project.commit()


def test_a_patch_that_differs_only_now_and_then_is_still_rejected(project):
    script(project, "false")
    project.edit_patch("racy", "app.sh", "if false", "if [ $((chance % 4)) != 0 ]")
    assert outcomes(project.start()) == {"racy": ("rejected", "behavior_changed")}


@pytest.mark.parametrize("verify", [False, True], ids=["in a comparison", "in the first check"])
def test_a_difference_that_the_best_commit_shows_too_is_not_the_patchs(project, tmp_path, verify):
    began = tmp_path / "began"
    script(project, f"[ -e {began} ]", verify)
    project.start()
    # The baseline was steady. From now on either side swaps its lines.
    began.touch()
    patch = project.edit_patch("good", "app.sh", "1000", "2000")
    project.perfctl("hypothesis", "add", "--patch", patch)
    session = project.json("resume", status=1)
    assert "without the patch" in session["detail"] and "repeatable" in session["detail"]
    assert "rejected" not in [status for status, _ in outcomes(session).values()]


def test_a_benchmark_that_never_runs_the_build_is_refused(toy, tmp_path):
    installed = tmp_path / "installed"
    installed.write_text("#!/bin/sh\necho Average TPS: 5; echo State: 1\n")
    installed.chmod(0o755)
    toy.write("bench.sh", f"{installed}\n")
    toy.configure('"{binary}"', "sh bench.sh {binary}")
    toy.speed_up_parse()
    refusal = "never runs anything that was built"
    assert refusal in toy.start(status=1)["detail"]
    assert refusal in toy.perfctl("compare", "--revs", toy.commit(), toy.commit(), status=1).stderr


@pytest.mark.parametrize("run", [
    "./toy", "cat toy > copy && chmod +x copy && ./copy", "cc -O2 toy.c -o own && ./own",
    "./copy\n  prepare: cp toy copy"])
def test_any_use_of_the_build_counts(toy, run):
    toy.configure('"{binary}"', run)
    toy.perfctl("check-config", "--run")
