"""track, history and bisect."""

import os
import signal
import xml.dom.minidom
from pathlib import Path

import pytest
from dashboards import psql
from programs import wait_for
from projects import Toy


def commit(toy, subject, file="toy.c", old=None, new=None):
    if old is None:
        toy.write(f"notes/{subject}", subject)
    else:
        toy.replace(file, old, new)
    toy.git("add", "--all")
    toy.git("commit", "--quiet", "--message", subject)
    return toy.git("rev-parse", "HEAD").strip()


def break_build(toy):
    return commit(toy, "Break", old="/* set-up */", new="oops;")


def mend_build(toy):
    return commit(toy, "Mend", old="oops;", new="/* set-up */")


def slow_down(toy):
    return commit(toy, "Check <b>more</b> \x1b[31m", old="spend(12)", new="spend(52)")


def test_a_series_grows_in_the_order_of_history_around_one_reference_build(toy):
    assert "No commit is tracked yet" in toy.perfctl("history").stdout
    first, broken, mended = commit(toy, "First"), break_build(toy), mend_build(toy)
    slow, last = slow_down(toy), commit(toy, "Last")
    toy.perfctl("track", "--pairs", "8", first, last)
    toy.perfctl("track", "--pairs", "8", "--fail-if-slower", "10%", slow, status=3)
    toy.replace("perfctl.yaml", "command: make", "command: exit 1")
    result = toy.perfctl("track", "--pairs", "8", f"{first}..{last}")
    assert "keeps those that it began with" in result.stderr
    assert f"50.0% slower from {slow[:12]} on" in result.stdout
    assert f"perfctl bisect {mended[:12]} {slow[:12]}" in result.stdout
    assert "\x1b" not in result.stdout

    rows = toy.json("history")
    assert [row["commit"] for row in rows] == [first, broken, mended, slow, last]
    assert [row["ratio"] for row in rows] == [1, None, 1, pytest.approx(0.5), pytest.approx(0.5)]
    assert [row["is_change_point"] for row in rows] == [False, False, False, True, False]
    assert rows[1]["status"] == "build_failed" and "oops" in rows[1]["detail"]
    assert {row["reference_commit"] for row in rows} == {first}
    assert len(toy.rows("tasks", rows[0], "kind = 'build'")) == 1 + len(rows)
    assert len(toy.rows("runs", rows[0], "set_aside IS NULL")) == 4 * 2 * 8

    toy.perfctl("track", "--fail-if-slower", "10%", last)
    assert "was not measured" in toy.perfctl("track", "--fail-if-slower", "10%", broken,
                                             status=1).stderr
    assert toy.json("history", "--series", "other") == []


def test_gc_spares_the_reference_build_and_a_search_between_its_steps(home, folder):
    def freed(*flags):
        return {row["kind"]: row["count"] for row in home.json("gc", *flags)["freed"]
                if row["place"] == "controller"}

    toy = Toy(home, folder / "toy")
    first, slow = commit(toy, "First"), slow_down(toy)
    toy.perfctl("track", "--pairs", "8", first, slow)
    assert freed() == {}
    psql(home, "UPDATE task SET finished_at = finished_at - interval '8 days'")
    for blob in (home.path / "blobs").iterdir():
        os.utime(blob, (0, 0))
    assert freed()["sources"] == 1
    freed("--older-than", "0", "--close")
    commit(toy, "Last")
    assert toy.json("track", "--pairs", "8")[-1]["ratio"] == pytest.approx(0.5)

    closed = "SELECT closed_at IS NOT NULL AS closed FROM perfctl.sessions ORDER BY created_at"
    toy.perfctl("track", "--pairs", "8", "--reference", slow)
    freed("--older-than", "0")
    assert home.sql(closed) == [{"closed": True}, {"closed": False}]

    # Measured commits with none to blame yet are what a search leaves between its steps.
    psql(home, "UPDATE session SET kind = 'bisect'")
    assert freed("--older-than", "0") == {}
    psql(home, "UPDATE series_commit SET blamed = true")
    assert freed("--older-than", "0").keys() == {"builds", "sources"}


def test_a_reference_that_does_not_build_pins_nothing(toy):
    break_build(toy)
    assert "does not build" in toy.perfctl("track", status=1).stderr
    mended = mend_build(toy)
    assert [row["reference_commit"] for row in toy.json("track", "--pairs", "8")] == [mended]


def test_bisect_finds_a_commit_on_a_merged_branch_past_one_that_does_not_build(toy):
    good = commit(toy, "Good")
    toy.git("checkout", "--quiet", "-b", "side")
    before, slow = commit(toy, "Before"), slow_down(toy)
    commit(toy, "After")
    break_build(toy)
    mend_build(toy)
    commit(toy, "Later")
    toy.git("checkout", "--quiet", "main")
    commit(toy, "Meanwhile")
    toy.git("merge", "--quiet", "--no-edit", "side")

    interrupted = toy.spawn("bisect", good, "HEAD")
    assert any("suspects left" in line for line in interrupted.stderr)
    wait_for(lambda: toy.home.sql("SELECT 1 FROM perfctl.sessions WHERE status = 'running' "
                                  f"AND baseline_commit = '{good}'"), "the next step")
    interrupted.send_signal(signal.SIGINT)
    interrupted.communicate(timeout=60)

    found = toy.json("bisect", good, "HEAD")
    assert (found["commit"], found["parent_commit"], found["suspects"]) == (slow, before, [slow])
    assert found["gain_pct"] == pytest.approx(-50)
    assert "build_failed" in [step["status"] for step in found["steps"]]
    assert (found["functions"][0]["name"], found["functions"][0]["file"]) == ("check", "toy.c")
    xml.dom.minidom.parse(found["artifacts"]["flamegraph-diff.svg"])
    assert "check" in Path(found["artifacts"]["profile-diff.md"]).read_text()
    assert toy.json("report", found["session"])["profile"] == [], "GOOD itself was not traced"
    assert toy.json("report", found["session"])["first_slow_commit"]["commit"] == slow
    assert slow[:12] in toy.perfctl("report", found["session"]).stdout


@pytest.mark.long
def test_bisect_names_every_suspect_that_could_not_be_measured(toy):
    good = commit(toy, "Good")
    broken, hidden, mended = break_build(toy), slow_down(toy), mend_build(toy)
    text = toy.perfctl("bisect", good, mended).stdout
    assert f"The first slow commit is {mended[:12]}" in text
    assert f"may also lie in {hidden[:12]}" in text and f"may also lie in {broken[:12]}" in text


def test_bisect_blames_nothing_without_a_regression(toy):
    good, bad = commit(toy, "Good"), commit(toy, "No worse")
    found = toy.json("bisect", good, bad)
    assert (found["commit"], found["suspects"], len(found["steps"])) == (None, [], 1)
    assert "not an ancestor" in toy.perfctl("bisect", bad, good, status=2).stderr
    assert "no commits" in toy.perfctl("track", f"{bad}..{good}", status=2).stderr
