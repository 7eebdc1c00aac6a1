"""track, history and bisect."""

import os
import re
import signal
import xml.dom.minidom
from pathlib import Path

import pytest
from dashboards import Site, psql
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


def shown(toy, good):
    """The search from `good`: its id, its report, its page, and its badge on both pages."""
    session = toy.home.sql("SELECT session FROM perfctl.sessions WHERE kind = 'bisect' AND "
                           f"baseline_commit = '{good}' ORDER BY created_at")[-1]["session"]
    site = Site(toy.home)
    page, listed = site.get(f"/sessions/{session}").text, site.get("/").text
    badge = re.compile(r'class="badge (\w+)">([\w ]+)')
    status = badge.search(page, page.index("<h1>")).groups()
    assert badge.search(listed, listed.index(f"/sessions/{session}")).groups() == status
    return session, toy.perfctl("report", session).stdout, page, status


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


def test_the_reference_is_a_point_of_the_series(toy):
    good, slow = commit(toy, "Good"), slow_down(toy)
    gate = ["track", "--pairs", "8", "--fail-if-slower", "3%"]
    rows = toy.json(*gate, "--reference", good, slow, status=3)
    assert [(row["commit"], row["change_pct"]) for row in rows] == [
        (good, None), (slow, pytest.approx(-50))]

    toy.git("checkout", "--quiet", good)
    commit(toy, "Meanwhile")
    ahead = commit(toy, "Ahead")
    rows = toy.json(*gate, "--reference", ahead, slow, status=3)
    assert [row["commit"] for row in rows] == [slow, ahead]

    toy.git("checkout", "--quiet", slow)
    mended = commit(toy, "Mend", old="spend(52)", new="spend(12)")
    toy.perfctl(*gate, "--reference", mended, slow, mended)


@pytest.mark.long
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
    site = Site(toy.home)
    series = site.json("/history")["session"]
    assert site.json(f"/history?session={series[:6]}")["commits"][0]["session"] == series
    assert "It takes two measured commits" in site.get(f"/history?session={series[:6]}").text
    assert "no session" in site.json("/history?session=z", status=404)["error"]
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
def test_a_resumed_search_names_a_longer_wait_and_the_skipped_suspects(toy):
    good = commit(toy, "Good", old="spend(12);", new="usleep(10000); spent_ms += 10;")
    broken = break_build(toy)
    hidden = commit(toy, "Nap", old="(10000); spent_ms += 10", new="(200000); spent_ms += 200")
    mended = mend_build(toy)
    killed = toy.spawn("bisect", good, mended)
    assert any("suspects left" in line for line in killed.stderr)
    killed.kill()
    killed.communicate()
    wait_for(lambda: shown(toy, good)[3] == ("plain", "unfinished"), "the search to rest")
    session, report, *_ = shown(toy, good)
    assert f"perfctl resume {session}" in report
    assert "cannot --detach" in toy.perfctl("resume", session, "--detach", status=2).stderr

    found = toy.json("resume", session)["bisection"]
    assert found["suspects"] == [mended, hidden, broken]
    [function] = found["functions"]
    assert function["name"] == "check"
    assert function["self_after_ns"] + function["off_cpu_after_ns"] > 190e6
    _, report, page, status = shown(toy, good)
    assert status == ("good", "done")
    for text in report, page:
        assert f"The first slow commit is {mended[:12]}" in text
        assert f"may also lie in {hidden[:12]}" in text and f"may also lie in {broken[:12]}" in text
        assert ("Off CPU" in text or "off the CPU" in text) == (function["off_cpu_after_ns"] > 0)
    assert f"or the skipped {hidden[:12]}" in toy.perfctl("report", session, "--markdown").stdout

    # Another thread that waits for work which grew is no cause.
    def named(self_after):
        psql(toy.home, f"""
            UPDATE profile_function SET total = 0, self = 0, idle = 0 WHERE session = '{session}';
            UPDATE profile_function f
            SET total = t, self = CASE name WHEN 'parse' THEN least(t, {self_after}) ELSE 0 END,
                idle = CASE name WHEN 'parse' THEN t - least(t, {self_after}) ELSE t END
            FROM (VALUES (0, 38e6), (1, 228e6)) run (revision, t)
            WHERE (session, f.revision) = ('{session}', run.revision)
              AND name IN ('parse', 'main')""")
        return [row["name"] for row in toy.json("report", session)["bisection"]["functions"]]

    assert named(228e6) == ["parse"]
    assert named(38e6) == ["parse", "main"]


@pytest.mark.long
def test_a_search_that_ends_at_no_slower_commit_is_inconclusive(toy):
    """The loss is spread over two commits, and neither is slower by the threshold."""
    toy.configure("behavior:", "decision:\n  min_gain: 20%\nbehavior:")
    good = commit(toy, "Good")
    commit(toy, "Half", old="spend(12)", new="spend(19)")
    bad = commit(toy, "The rest", old="spend(19)", new="spend(27)")
    found = toy.json("bisect", good, bad)
    assert (found["outcome"], found["commit"]) == ("inconclusive", None)
    _, report, page, status = shown(toy, good)
    assert status == ("unsure", "inconclusive")
    for text in report, page:
        assert "No single commit is shown to be the cause" in text
        assert "The first slow commit" not in text


def test_bisect_blames_nothing_without_a_regression(toy):
    good, bad = commit(toy, "Good"), commit(toy, "No worse")
    found = toy.json("bisect", good, bad)
    assert (found["commit"], found["suspects"], len(found["steps"])) == (None, [], 1)
    _, report, page, status = shown(toy, good)
    assert status == ("plain", "no regression")
    assert "No regression to look for" in report and "No regression to look for" in page
    assert "cannot be measured" in toy.perfctl("bisect", bad, break_build(toy), status=1).stderr
    _, report, page, status = shown(toy, bad)
    assert status == ("bad", "failed") and "oops" in report and "oops" in page
    assert "not an ancestor" in toy.perfctl("bisect", bad, good, status=2).stderr
    assert "no commits" in toy.perfctl("track", f"{bad}..{good}", status=2).stderr
