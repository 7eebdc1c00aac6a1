"""From a session's result to a pull request: export, revert, --onto, and series of commits."""

import re

import pytest
from pytest import approx

from programs import run
from projects import by_patch, outcomes
from tunables import LTO, MIMALLOC, PGO, Tunable, tunings_of

ADA = "Ada Löw <ada@example.org>"
BEN = "Ben <ben@example.org>"
DATE = "Tue, 3 Mar 2020 10:00:00 +0530"
HELPER = "Add a constant\n\n```\ncommit 1234567 had none\n```\n\nSigned-off-by: " + ADA


def commit(toy, message, author):
    toy.git("add", "--all")
    toy.git("commit", "--quiet", f"--message={message}", f"--author={author}", f"--date={DATE}")


def write_series(toy):
    """A first commit that gains nothing, and a second that cannot build without it."""
    toy.git("checkout", "--quiet", "-b", "series")
    toy.write("costs.h", "#define STORE_MS 4\n#define PARSE_MS 4\n")
    commit(toy, HELPER, ADA)
    toy.replace("toy.c", "spend(24)", "spend(PARSE_MS)")
    commit(toy, "Parse @less\n\nIt uses the constant.", BEN)
    toy.git("checkout", "--quiet", "main")


def log(toy, revisions):
    text = toy.git("log", "--reverse", "--format=%an <%ae>%x01%aD%x01%B%x00", revisions)
    return [tuple(entry.strip().split("\1")) for entry in text.split("\0")[:-1]]


def gains(branch):
    return [change["measured"]["gain_pct"] for change in branch["changes"]]


def by_number(session):
    return {h["number"]: (h["status"], h["reason"]) for h in session["hypotheses"]
            if h["source"] == "patch"}


def test_a_series_is_tested_together_and_exported_as_its_commits(toy):
    write_series(toy)
    toy.git("format-patch", "--quiet", "--output-directory=patches", "main..series")
    toy.speed_up_check("check", "Optimize check: +900% TPS (1 -> 10)")
    session = toy.start()
    helper, parse, check = by_patch(session).values()
    assert {helper["status"], parse["status"], check["status"]} == {"accepted"}
    assert (parse["parents"], helper["commit"]) == ([1], parse["commit"])
    assert toy.git("log", "--format=%s", session["branch"]).count("Optimize") == 2

    before = toy.git("for-each-ref")
    for name in "main", "main/sub", "two words", "@{-1}", "perfctl":
        assert name in toy.perfctl("export", "--branch", name, status=2).stderr
    assert toy.git("for-each-ref") == before

    branch, = toy.json("export", "--branch", "fast")["branches"]
    assert gains(branch) == approx([33.3, 200], abs=0.1)
    assert branch["changes"][1]["title"] == "Parse @less"
    assert branch["measured"]["gain_pct"] == approx(300)
    assert toy.git("diff", "--name-only", "fast", session["best_commit"]) == ""
    _, first, second = log(toy, "main..fast")
    assert first == (ADA, DATE, HELPER)
    assert second[:2] == (BEN, DATE)
    assert re.fullmatch(r"Parse @less\n\nIt uses the constant.\n\n"
                        r"Measured-Gain: \+200.0% .* the 2 commits that end here", second[2])
    text = branch["description"]
    assert "+300.0%" in text and "| memory" in text and "\n    ./toy\n" in text
    assert "@less" not in text and "untested lines were not counted" in text
    assert toy.json("status")["session"] == session["session"]


@pytest.mark.long
def test_a_revert_keeps_what_still_gains_and_onto_carries_the_rest(toy):
    toy.speed_up_parse("1-parse")
    toy.speed_up_check("2-check")
    old = toy.start()
    assert "pending" in toy.perfctl("hypothesis", "revert", 3, status=2).stderr
    assert toy.json("hypothesis", "revert", 1)["reason"] == "reverted"
    old = toy.json("status")
    assert by_number(old) == {1: ("rejected", "reverted"), 2: ("accepted", "faster")}
    assert old["improvement_pct"] == approx(33.3, abs=0.1)
    assert toy.git("rev-parse", f"{old['branch']}^", f"{old['branch']}^^").split() == [
        old["best_commit"], old["baseline_commit"]]

    toy.git("mv", "toy.c", "main.c")
    toy.replace("main.c", "HOT static unsigned check", "/* Moved. */\nHOT static unsigned check")
    toy.replace("main.c", "spend(24)", "spend(14)")
    toy.write("Makefile", "toy: main.c\n\tgcc -O2 -o toy main.c\n")
    upstream = toy.commit()
    assert "nowhere" in toy.perfctl("resume", "--onto", "nowhere", status=2).stderr
    new = toy.json("resume", "--onto", "main", status=3)
    assert (new["baseline_commit"], by_number(new)) == (upstream, by_number(old))
    assert new["improvement_pct"] == approx(50, abs=0.1)
    assert toy.git("rev-parse", f"{old['branch']}^").strip() == old["best_commit"]


@pytest.mark.long
def test_separate_branches_hold_only_what_stands_alone(toy):
    write_series(toy)
    toy.git("checkout", "--quiet", "series")
    toy.replace("toy.c", "spend(12)", "spend(PARSE_MS / 2)")
    commit(toy, "Check less", BEN)
    toy.git("checkout", "--quiet", "main")
    toy.edit_patch("store", "toy.c", "spend(STORE_MS)", "spend(0.5)")
    toy.exempt_from_clock()
    toy.start()
    toy.perfctl("hypothesis", "add", "--rev", "main..series^")
    toy.perfctl("resume", status=3)
    number = toy.json("hypothesis", "add", "--rev", "series")["number"]
    toy.perfctl("resume", status=3)
    exported = toy.json("export", "--branch", "fast", "--separate")
    store, series = (branch["branch"] for branch in exported["branches"])
    assert (store, len(log(toy, f"main..{store}"))) == ("fast-1", 1)
    assert [entry[0] for entry in log(toy, f"main..{series}")] == [ADA, BEN]
    assert gains(exported["branches"][1]) == approx([100])
    left_out, = exported["left_out"]
    assert left_out["hypotheses"] == [number] and "does not build" in left_out["reason"]


@pytest.mark.long
def test_a_child_takes_as_many_ancestors_as_it_needs_but_none_that_was_reverted(toy):
    toy.edit_patch("1-broken", "toy.c", "spend(12)", "spend(")
    with toy.patch("2-header"):
        toy.write("parse.h", "#define LESS 4\n")
    with toy.patch("3-include"):
        toy.write("costs.h", '#include "parse.h"\n#define STORE_MS 4\n')
    toy.edit_patch("4-use", "toy.c", "spend(24)", "spend(LESS)")
    toy.edit_patch("5-typo", "toy.c", "spend(12)", "spend(TYPO)")
    session = toy.start()
    assert [status for status, _ in outcomes(session).values()] == [
        "rejected", *["accepted"] * 3, "rejected"]
    typo = by_patch(session)["5-typo"]  # which conflicts with 1-broken
    assert (typo["reason"], typo["gates"][1]["outcome"]) == ("build_failed", "failed")
    assert "TYPO" in typo["detail"]
    assert by_patch(session)["4-use"]["parents"] == [2, 3]
    toy.perfctl("hypothesis", "revert", 2)
    session = toy.json("status")
    assert {status for status, _ in outcomes(session).values()} == {"rejected"}
    assert session["best_commit"] == session["baseline_commit"]


@pytest.mark.long
def test_a_revert_after_gc_builds_again_and_a_result_commit_keeps_its_title(toy):
    toy.speed_up_parse("1-parse", "Parse less\n\nIts body.")
    toy.speed_up_check("2-check")
    first = toy.start()
    toy.perfctl("gc", "--older-than", "0")
    toy.perfctl("hypothesis", "revert", 2)
    assert toy.json("status")["improvement_pct"] == approx(100)
    for path in (toy.path / "patches").iterdir():
        path.unlink()
    toy.start()
    added = toy.json("hypothesis", "add", "--rev", by_patch(first)["1-parse"]["commit"])
    assert added["title"] == "Parse less"
    toy.perfctl("resume", status=3)
    toy.perfctl("export", "--branch", "fast")
    (_, _, message), = log(toy, "main..fast")
    assert re.fullmatch(r"Parse less\n\nIts body.\n\nMeasured-Gain: .*", message)


BUILDS = {
    "make": ("make", "app", {}),
    "cmake": ("cmake -B out -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build out", "out/app", {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.7)\nproject(app C)\n"
                          "add_executable(app main.c answer.c)\ntarget_link_libraries(app dl)\n"}),
    "meson": ("meson setup out && ninja -C out", "out/app", {
        "meson.build": "project('app', 'c', default_options: ['optimization=2'])\n"
                       "executable('app', 'main.c', 'answer.c')\n"}),
    "autotools": ("autoreconf -i && ./configure && make", "app", {
        "configure.ac": "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
                        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "bin_PROGRAMS = app\napp_SOURCES = main.c answer.c\n"}),
}


@pytest.mark.long
@pytest.mark.parametrize("tool", BUILDS)
def test_tunings_go_into_the_build_files_and_hold_without_perfctl(shared_home, tmp_path, tool):
    command, binary, files = BUILDS[tool]
    with Tunable(shared_home, tmp_path / "app") as app:
        if files:
            app.git("rm", "--quiet", "Makefile")
        for name, text in files.items():
            app.write(name, text)
        app.build_with(command, binary)
        app.choose("[lto, pgo, mimalloc]")
        advice = tunings_of(app.start())["lto"]["keep"]
        assert "--with-tunings" in app.perfctl("export", "--branch", "fast", status=2).stderr
        has_pgo = tool != "meson"
        exported = app.json("export", "--branch", "fast", "--with-tunings",
                            status=0 if has_pgo else 3)
        assert len(exported["left_out"]) == (not has_pgo)

        def tps(revision, build):
            app.git("clean", "-fdxq")
            app.git("checkout", "--quiet", revision)
            run("sh", "-c", build, cwd=app.path)
            return float(re.search(r"TPS: (\S+)", run(app.path / binary).stdout)[1])

        assert tps("fast", command) == approx(1000 * LTO * MIMALLOC)
        if has_pgo:
            assert tps("fast", "./build-with-pgo.sh") == approx(1000 * LTO * MIMALLOC * PGO)
        assert "perfctl" not in app.git("diff", "main", "fast")
        if options := re.match("Configure with `(.+?)`", advice):
            assert tps("main", command.replace(" &&", f" {options[1]} &&")) == approx(1000 * LTO)


@pytest.mark.long
def test_an_edit_that_the_build_ignores_is_left_out(shared_home, tmp_path):
    with Tunable(shared_home, tmp_path / "app") as app:
        app.write("Makefile", "app:\n\tgcc -O2 -o app main.c answer.c -ldl\n")
        app.choose("[lto]")
        app.start()
        exported = app.json("export", "--branch", "fast", "--with-tunings", status=3)
        assert exported["branches"] == [] and app.git("branch", "--list", "fast") == ""
        assert "does not hold in the project's own build" in exported["left_out"][0]["reason"]
