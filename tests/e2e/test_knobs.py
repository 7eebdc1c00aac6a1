"""Knobs: values of constants and variables, searched by a race."""

import os

import pytest

from projects import by_patch

# The toy's stages take 24, 12 and 4 ms. A batch of 256 and a depth of 3 bring the first two to 4.
SOURCE = {
    "spend(24)": "spend(BATCH == 256 ? 4 : BATCH == 64 ? 14 : BATCH == 1024 ? 9 : 24)",
    "spend(12)": 'spend(4 + 4 * abs(atoi(getenv("DEPTH") ?: "1") - 3))',
}
BATCH = r"batch: {file: costs.h, pattern: '#define BATCH (\d+)', values: [16, 64, 256, 1024]}"
DEPTH = "depth: {env: DEPTH, values: [0, 2, 3]}"


def set_knobs(toy, *knobs):
    for old, new in SOURCE.items():
        toy.replace("toy.c", old, new)
    toy.write("costs.h", "#define STORE_MS 4\n#define BATCH 16\n")
    toy.replace("Makefile", "toy.o: toy.c", "toy.o: toy.c costs.h")
    toy.configure("hypotheses:", "knobs:\n" + "".join(f"  {knob}\n" for knob in knobs)
                  + "hypotheses:")
    toy.exempt_from_clock()


def searched(session):
    return [h for h in session["hypotheses"] if h["source"] == "knob"][-1]


def result(toy, session, name):
    return toy.git("show", f"perfctl/{session['session']}:{name}")


def test_two_knobs_become_one_commit_that_fresh_pairs_confirm(toy):
    set_knobs(toy, BATCH, DEPTH)
    session = toy.start()
    found = searched(session)
    assert (found["status"], found["reason"]) == ("accepted", "faster"), found["detail"]
    assert found["title"] == "Set batch=256, depth=3"
    assert found["gain_pct"] == pytest.approx(100 * (40 / 12 - 1), rel=0.01)
    assert "#define BATCH 256\n" in result(toy, session, "costs.h")
    assert "DEPTH" in result(toy, session, "perfctl.tuning.yaml")
    assert "Chosen by a race. batch=256, depth=3: +233" in toy.git("log", "--format=%B", "-1",
                                                                   found["commit"])
    raced = {pair["revision"] for pair in toy.rows("pairs", session, "purpose = 'race'")}
    assert 6 < len(raced) < 15, "there are 15 other combinations"
    assert len(toy.rows("pairs", session, "purpose = 'compare'")) >= found["pairs"] > 3
    assert "weakened" in {gate["gate"] for gate in found["gates"] if gate["outcome"] == "passed"}


@pytest.mark.long
def test_a_value_that_a_gate_stops_gives_way_to_the_next_best(toy):
    toy.replace("toy.c", "state * 31 + 1", "state * 31 + 1 + (BATCH == 1024)")
    toy.replace("perfctl.yaml", "behavior:", "behavior:\n  verify: '! grep 256 costs.h'")
    set_knobs(toy, BATCH)
    session = toy.start()
    found = searched(session)
    assert (found["status"], found["title"]) == ("accepted", "Set batch=64"), found["detail"]
    message = " ".join(toy.git("log", "--format=%B", "-1", found["commit"]).split())
    assert "batch=256: verify_failed; batch=1024: behavior_changed" in message


@pytest.mark.long
def test_a_race_builds_no_more_than_its_budget_allows(toy):
    set_knobs(toy, r"batch: {file: costs.h, pattern: 'BATCH (\d+)', values: [1, 2, 3, 4, 5, 6, 7]}")
    toy.configure("command: make", "command: grep -q 'BATCH 16' costs.h || sleep 12; make")
    session = toy.start("--target-gain", "100000%", "--budget", "20s")
    assert searched(session)["status"] == "pending" and "budget ran out" in session["detail"]
    builds = [task for task in toy.rows("tasks", session, "kind = 'build'")
              if "batch=" in task["label"]]
    assert 1 <= len(builds) <= 2


@pytest.mark.long
def test_values_that_gain_nothing_change_nothing(toy):
    set_knobs(toy, "depth: {env: DEPTH, values: [0, 7]}")
    session = toy.start()
    assert (searched(session)["status"], searched(session)["reason"]) == ("rejected", "slower")
    assert session["best_commit"] == session["baseline_commit"]


@pytest.mark.long
def test_a_knob_that_a_patch_has_removed_says_so(toy):
    set_knobs(toy, BATCH)
    toy.edit_patch("fixed", "costs.h", "BATCH 16", "BATCH (16 * 16)")
    session = toy.start()
    assert by_patch(session)["fixed"]["status"] == "accepted"
    assert searched(session)["reason"] == "does_not_apply"
    assert "does not match exactly once in the best commit's costs.h" in searched(session)["detail"]


@pytest.mark.long
def test_a_script_keeps_its_mode_and_its_line_ends(project):
    project.write("run.sh", '#!/bin/sh\n# Saved on Windows.\r\nRATE=10 # \r\necho "TPS: $RATE"\n'
                            "echo same > out\n")
    os.chmod(project.path / "run.sh", 0o755)
    project.write("bench.sh", 'exec ./run.sh | sed "s/TPS/Speed/"\n')
    project.write("perfctl.yaml", """benchmark:
  run: sh bench.sh
  metric: 'Speed: (\\d+)'
  fixed_duration: true
behavior: {files: [out]}
hypotheses: {tunings: false}
knobs:
  rate: {file: run.sh, pattern: '^RATE=(\\d+)', values: [20, 30]}
""")
    project.commit()
    session = project.start()
    found = searched(session)
    assert found["status"] == "accepted", found["detail"]
    changes = project.git("diff", "--numstat", "--summary", "HEAD", found["commit"])
    assert changes == "1\t1\trun.sh\n"


@pytest.mark.long
def test_a_knob_is_exported_reverted_and_carried_like_a_patch(toy):
    set_knobs(toy, BATCH, DEPTH)
    session = toy.start()
    toy.perfctl("export", "--branch", "sent")
    assert "#define BATCH 256" in toy.git("show", "sent:costs.h")
    assert "perfctl.tuning.yaml" not in toy.git("ls-tree", "sent")
    toy.write("README", "Moved on.\n")
    carried = toy.json("resume", "--onto", toy.commit(), status=3)
    assert (searched(carried)["status"], searched(carried)["title"]) == (
        "accepted", searched(session)["title"])
    toy.perfctl("hypothesis", "revert", searched(carried)["number"], status=None)
    assert "#define BATCH 16" in result(toy, carried, "costs.h")


@pytest.mark.long
def test_a_value_that_a_guard_holds_stays_held_beside_the_next_best(toy):
    toy.replace("toy.c", "/* set-up */", "for (long i = 0; BATCH == 256 && i < 4000; i++)"
                " { *(volatile char *)malloc(4096) = 1; }")
    set_knobs(toy, BATCH)
    found = {h["title"]: h["reason"] for h in toy.start()["hypotheses"] if h["source"] == "knob"}
    assert found == {"Set batch=256": "guard_failed", "Set batch=1024": "faster"}


@pytest.mark.long
@pytest.mark.parametrize("run", ["DEPTH=${DEPTH:-1} {binary}", "sh bench.sh {binary}"])
def test_only_the_config_may_search_a_variable_that_the_benchmark_uses(toy, run):
    toy.write("bench.sh", 'DEPTH=${DEPTH:-1} exec "$1"\n')
    toy.replace("perfctl.yaml", '"{binary}"', repr(run))
    set_knobs(toy, "unused: {env: UNUSED, values: [1]}")
    toy.start("--target-tps", "1", status=0)
    toy.perfctl("hypothesis", "add", "--knobs", DEPTH)
    found = searched(toy.json("resume"))
    assert found["reason"] == "protected_path" and "uses DEPTH" in found["detail"]
