"""The manual's job for pull requests."""

import shutil

import pytest
import yaml

from manual import blocks
from programs import BIN, run

WORKFLOW, = (block.text for block in blocks("yaml") if "pull_request" in block.text)
ACTIONLINT = (shutil.which("actionlint")
              or shutil.which(BIN.parent / "tools/actionlint/bin/actionlint"))


@pytest.mark.skipif(not ACTIONLINT, reason="needs actionlint; tests/run gets it with micromamba")
def test_actionlint_passes_the_job_and_not_a_broken_one():
    run(ACTIONLINT, "-", input=WORKFLOW)
    broken = WORKFLOW.replace("runs-on:", "run-on:")
    assert "run-on" in run(ACTIONLINT, "-", input=broken, status=1).stdout


def test_a_slower_pull_request_fails_with_a_summary(toy, tmp_path):
    toy.git("checkout", "-b", "idea")
    toy.replace("toy.c", "spend(12)", "spend(22)")
    toy.commit()
    toy.git("checkout", "--detach", "main")
    toy.git("merge", "--no-ff", "--no-edit", "idea")
    clone, summary = tmp_path / "clone", tmp_path / "summary"
    toy.git("clone", "--depth=2", f"file://{toy.top}", clone)
    env = {**toy.home.env, "PATH": f"{BIN}:{toy.home.env['PATH']}", "GITHUB_BASE_REF": "main",
           "GITHUB_STEP_SUMMARY": str(summary)}
    job = yaml.safe_load(WORKFLOW)["jobs"]["compare"]
    steps = {step.get("name"): step for step in job["steps"]}
    run("bash", "-ec", steps["Compare"]["run"], cwd=clone, env=env, status=3)
    run("bash", "-ec", steps["Summarize"]["run"], cwd=clone, env=env)
    text = summary.read_text()
    assert text.startswith("### Speed of this pull request\n\nBaseline: main\n\n**Slower"), text
    assert "20.0%" in text and "| memory" in text
