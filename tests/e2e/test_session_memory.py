"""What one session remembers of another, and sessions that wait for patches."""

import json

import pytest

from programs import perfctl, wait_for
from projects import by_patch
from proposers import attached
from tunables import Tunable, tunings_of


def remembered(session):
    return {name: h["remembered_session"] for name, h in by_patch(session).items()}


def test_a_rejected_patch_is_measured_again_only_when_asked_or_on_other_code(toy):
    wrong = toy.edit_patch("wrong", "toy.c", "* 31 + 2", "* 31 + 5")
    toy.edit_patch("slow", "toy.c", "spend(24)", "spend(34)")
    toy.edit_patch("broken", "toy.c", "spend(24)", "oops")
    first = toy.start()

    # Neither the commit, nor the patch's name and message, nor the target make it another trial.
    toy.commit()
    wrong.with_name("renamed.patch").write_text("Another title\n\n" + wrong.read_text())
    wrong.unlink()
    second = toy.start("--target-gain", "70%")
    assert remembered(second) == {"renamed": first["session"], "slow": first["session"],
                                  "broken": None}
    slow = by_patch(second)["slow"]
    assert (slow["reason"], slow["pairs"]) == ("slower", None) and "--retest" in slow["detail"]
    assert len(toy.rows("tasks", second, "kind = 'measure'")) == 1
    brief = toy.perfctl("hypothesis", "brief").stdout
    assert f"of session {first['session']}" in brief and "rejected (slower)**, -20.0%" in brief

    second = toy.json("resume", "--retest", status=3)
    assert set(remembered(second).values()) == {None}
    assert by_patch(second)["slow"]["gain_pct"] == pytest.approx(-20, abs=0.1)

    for name in ("slow", "broken"):
        (toy.path / f"patches/{name}.patch").unlink()
    toy.replace("costs.h", "4", "5")
    toy.commit()
    assert remembered(toy.start()) == {"renamed": None}


@pytest.mark.long
def test_the_trials_of_one_change_count_together(toy, tmp_path):
    toy.exempt_from_clock()
    lucky = tmp_path / "lucky"
    toy.replace("toy.c", "/* set-up */", f'access("{lucky}", F_OK);')
    toy.commit()
    patch = toy.edit_patch("moody", "toy.c", "spend(24);",
                           f'spend(access("{lucky}", F_OK) ? 34 : 4);')
    first = toy.start()
    second = toy.start("--target-gain", "50%", "--retest")
    lucky.touch()
    number = toy.json("hypothesis", "add", patch, "--retest")["number"]
    session = toy.json("resume")

    lost, kept = session["hypotheses"][0], session["hypotheses"][number - 1]
    assert (lost["status"], lost["kept_as"]) == ("rejected", number)
    assert (kept["status"], kept["kept_as"]) == ("accepted", None)
    assert "false accept rate of 0.17%" in kept["detail"]
    for earlier in (first, second):
        pairs = by_patch(earlier)["moody"]["pairs"]
        assert f"#1 of session {earlier['session']} (slower: -20.0% in {pairs} pairs)" in (
            kept["detail"])
    assert "Not included" not in toy.perfctl("report", "--markdown").stdout
    assert "Rejected" not in toy.perfctl("report").stdout
    for arguments in (["hypothesis", "list"], ["report", "--html", "-"]):
        assert f"but kept as #{number}" in toy.perfctl(*arguments).stdout

    rows = toy.rows("comparisons", session, "purpose <> 'recheck'", "decided_at")
    assert [row["false_accept_pct"] for row in rows] == pytest.approx([1 / 2, 1 / 6, 1])
    pairs = toy.perfctl("sql", "--csv", "SELECT baseline, candidate FROM pairs WHERE purpose ="
                        f" 'compare' AND (session, hypothesis) = {session['session'], number}")
    again = perfctl("verdict", "-", "--json", f"--false-accept={1 / 6}%", input=pairs.stdout)
    assert json.loads(again.stdout)["pairs"] == rows[1]["pairs"] > by_patch(first)["moody"]["pairs"]


@pytest.mark.long
def test_another_benchmark_or_compiler_setting_is_another_trial(toy):
    toy.edit_patch("wrong", "toy.c", "* 31 + 2", "* 31 + 5")
    first = toy.start()
    assert remembered(toy.start(env={"LDFLAGS": "-s"})) == {"wrong": None}
    toy.replace("perfctl.yaml", "behavior:", "name: renamed\nbehavior:")
    assert remembered(toy.start()) == {"wrong": first["session"]}
    toy.replace("perfctl.yaml", '"{binary}"', '"{binary} --larger"')
    assert remembered(toy.start()) == {"wrong": None}


def test_a_rejected_tuning_is_remembered_too(shared_home, tmp_path):
    with Tunable(shared_home, tmp_path / "app") as app:
        app.choose("[o3]")
        app.configure('run: "{binary}"', "run: ./app")
        first, second = app.start(), app.start()
        tried, recalled = tunings_of(first)["o3"], tunings_of(second)["o3"]
        assert (tried["status"], tried["remembered_session"]) == ("rejected", None)
        assert (recalled["reason"], recalled["remembered_session"]) == (tried["reason"],
                                                                        first["session"])
        assert len(app.rows("tasks", second, "kind = 'measure'")) == 1
        again = tunings_of(app.json("resume", "--retest", status=3))["o3"]
        assert again["remembered_session"] is None and again["pairs"] > 0


def test_a_session_waits_for_patches_until_it_is_finished(toy):
    def add(patch, *flags):
        number = toy.json("hypothesis", "add", "--patch", "-", *flags, input=patch)["number"]
        wait_for(lambda: toy.json("hypothesis", "show", number)["reason"], "the verdict")
        return toy.json("hypothesis", "show", number)

    path = toy.edit_patch("wrong", "toy.c", "* 31 + 2", "* 31 + 5")
    patch = path.read_text()
    path.unlink()
    with attached(toy, "start", "--target-gain", "50%", "--wait-for-patches") as client:
        next(line for line in client.stderr if "Waiting for patches" in line)
        assert toy.json("status")["waiting_for"] == "patches"
        first = add(patch)
        assert add(patch, "--title", "Again")["remembered_number"] == first["number"]
        asked = add(patch, "--retest")
        assert (asked["reason"], asked["remembered_number"]) == ("behavior_changed", None)
        assert toy.json("status")["status"] == "running"
        assert toy.json("finish", status=3)["status"] == "gap_remaining"
        assert client.wait(60) == 3
