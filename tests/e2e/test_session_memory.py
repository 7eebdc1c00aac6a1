"""What one session remembers of another, and sessions that wait for patches."""

import pytest

from programs import wait_for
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
