"""perfctl start, from a baseline to a result."""

import json
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from programs import perfctl, run
from projects import Toy, by_patch, outcomes

SESSION_KEYS = {"session", "status", "branch", "baseline_tps", "final_tps", "target_tps",
                "improvement_pct", "hypotheses", "artifacts"}
HYPOTHESIS_KEYS = {"number", "title", "source", "patch", "status", "reason", "detail", "targets",
                   "expected_gain_pct", "gain_pct", "gain_low_pct", "gain_high_pct", "pairs",
                   "self_before_ns", "self_after_ns", "tps_after", "commit"}
HOSTILE_TITLE = "Faster | <b>check</b> `x` '); DROP TABLE session; -- \x1b[31m"


@pytest.fixture(scope="module")
def finished(shared_home, tmp_path_factory):
    """One session that reaches its target, in a subfolder and under a path with spaces."""
    top = tmp_path_factory.mktemp("finished") / "my repo"
    with Toy(shared_home, top, "sub folder") as toy:
        toy.speed_up_check("1-check", f"Subject: [PATCH] {HOSTILE_TITLE}")
        toy.speed_up_parse("2-parse", "Parse less\n\nIt was too much.")
        toy.edit_patch("3-store", "costs.h", "4", "3", "Expected-Gain: 1%")
        toy.write("notes.txt", "not committed")
        toy.index = (top / ".git/index").read_bytes()
        toy.done = toy.perfctl("start", "--target-tps", "90,000", "--json")
        toy.session = json.loads(toy.done.stdout)
        yield toy


def test_the_result_has_the_contracts_keys_and_the_true_figures(finished):
    session = finished.session
    assert SESSION_KEYS <= session.keys()
    assert all(HYPOTHESIS_KEYS <= h.keys() for h in session["hypotheses"])
    assert re.fullmatch("[0-9a-f]{8}", session["session"])
    assert session["status"] == "target_reached"
    assert (session["baseline_tps"], session["target_tps"]) == (25000, 90000)
    assert session["final_tps"] == pytest.approx(100000)
    assert session["improvement_pct"] == pytest.approx(300)


def test_patches_go_by_expected_gain_until_the_target_is_reached(finished):
    assert outcomes(finished.session) == {"1-check": ("accepted", "faster"),
                                          "2-parse": ("accepted", "faster"),
                                          "3-store": ("pending", None)}
    parse, check = (by_patch(finished.session)[name] for name in ("2-parse", "1-check"))
    assert (parse["tps_after"], check["tps_after"]) == pytest.approx((50000, 100000))
    assert parse["targets"] == ["parse"]
    assert parse["self_after_ns"] < parse["self_before_ns"] / 2
    assert parse["gain_low_pct"] <= parse["gain_pct"] <= parse["gain_high_pct"]


def test_the_branch_holds_the_accepted_commits_and_nothing_of_the_users_moved(finished):
    branch = finished.session["branch"]
    subjects = finished.git("log", "--format=%s", f"main..{branch}").splitlines()
    assert subjects[1:] == ["Optimize check: +100.0% TPS (50000 -> 100000)",
                            "Optimize parse: +100.0% TPS (25000 -> 50000)"]
    commit = by_patch(finished.session)["2-parse"]["commit"]
    assert "It was too much." in finished.git("show", commit)
    assert finished.git("rev-parse", f"{commit}^") == finished.git("rev-parse", "HEAD")
    assert (finished.top / ".git/index").read_bytes() == finished.index
    assert finished.git("status", "--porcelain") == '?? "sub folder/notes.txt"\n'
    finished.git("fsck", "--strict")


def test_the_record_has_its_tables_and_keeps_titles_as_text(finished):
    record = finished.git("show", f"{finished.session['branch']}:docs/perf-hypotheses-uftrace.md")
    assert "| Category | Self-time | % of active | Per-TX avg |" in record
    assert ("| # | Hypothesis | Target function(s) | Self-time before | Status | Expected gain "
            "| Measured gain | TPS after |") in record
    assert "**Status:** target reached" in record
    assert r"Faster \| &lt;b>check&lt;/b> \`x\`" in record
    assert "\x1b" not in record + finished.done.stderr


def test_progress_warns_of_uncommitted_changes_and_forecasts(finished):
    assert re.search("uncommitted changes.*notes.txt", finished.done.stderr)
    assert "A patch may take" in finished.done.stderr


def test_leads_name_functions_with_their_lines(finished):
    leads = [h for h in finished.session["hypotheses"] if h["source"] == "profile"]
    assert leads[0]["targets"][0] == "parse"
    assert re.fullmatch(r"sub folder/toy\.c:\d+", leads[0]["location"])
    assert all(lead["patch"] is None for lead in leads)
    hottest = finished.session["profile"][0]
    assert hottest["active_pct"] > 40
    assert hottest["per_tx"] == pytest.approx(hottest["self"] / 1000)


def test_flame_graphs_are_drawn_with_their_stacks(finished):
    artifacts = finished.session["artifacts"]
    for name in ("workers", "main", "worker-detail", "workers-final"):
        ElementTree.parse(artifacts[f"flamegraph-{name}.svg"])
        assert "main;parse" in Path(artifacts[f"flamegraph-{name}.folded"]).read_text()
    assert "parse" in Path(artifacts["callgraph-worker.txt"]).read_text()


def test_the_raw_recording_opens_in_analyze_and_in_uftrace(finished, tmp_path):
    assert "uftrace.data" in [a["name"] for a in finished.json("artifact", "list")]
    recording = tmp_path / "raw"
    finished.perfctl("artifact", "get", "uftrace.data", "-o", recording)
    assert "parse" in perfctl("analyze", recording).stdout
    assert "parse" in run("uftrace", "report", "-d", recording).stdout
    again = finished.perfctl("artifact", "get", "uftrace.data", "-o", recording, status=2)
    assert "in its way" in again.stderr
    assert "flamegraph-main.svg" in finished.perfctl("artifact", "get", "x", status=2).stderr


def test_the_report_says_it_all_in_words(finished):
    report = finished.perfctl("report").stdout
    for part in (r"Baseline: +25,000 TPS \(1,000 transactions in", "Final: +100,000 TPS",
                 "Target: +90,000 TPS", r"Improvement: +\+300.0%", "Status: +target reached",
                 "Peak memory", "Accepted", "Open leads", "/flamegraph-workers.svg"):
        assert re.search(part, report), part
    assert "\x1b" not in report


def test_other_commands_find_the_session(finished):
    session = finished.session
    assert finished.json("status") == finished.json("watch", session["session"][:6]) == session
    assert session["session"] in [s["session"] for s in finished.json("list")]
    assert finished.json("hypothesis", "list") == session["hypotheses"]
    assert "+    spend(4);" in finished.perfctl("hypothesis", "show", "2").stdout
    assert "no hypothesis 99" in finished.perfctl("hypothesis", "show", "99", status=2).stderr
    assert "no session 'zz'" in finished.perfctl("status", "zz", status=2).stderr
    build = finished.json("task", "list")[0]
    assert "gcc -O2 -g -c toy.c" in finished.perfctl("task", "log", build["id"]).stdout


def test_the_final_figure_comes_from_fresh_pairs_of_a_clean_build(finished):
    session = finished.session
    runs = finished.rows("runs", session, "purpose = 'final' AND set_aside IS NULL")
    assert {(run["commit"], run["tps"]) for run in runs} == {
        (session["baseline_commit"], 25000), (by_patch(session)["1-check"]["commit"], 100000)}
    assert len(runs) == 2 * session["final_pairs"]
    assert all(run["wall_ns"] > 0 and run["peak_memory_bytes"] > 0 for run in runs)
    tasks = finished.rows("tasks", session)
    assert [task["purpose"] for task in tasks][-2:] == ["clean_build", "final"]
    assert {(task["kind"], task["agent"]) for task in tasks} == {
        ("build", "local-build"), ("measure", "local-measure"), ("trace", "local-trace"),
        ("watch", "local-measure"), ("review", "local-build")}


def test_a_baseline_at_the_target_ends_the_session(toy):
    toy.speed_up_parse()
    session = toy.start("--target-tps", "20k", status=0)
    assert (session["status"], session["final_tps"]) == ("target_reached", 25000)
    assert outcomes(session) == {"parse": ("pending", None)}
    assert [task["purpose"] for task in toy.rows("tasks", session)] == ["build", "baseline"]


def test_only_the_final_figure_can_declare_the_target(toy):
    toy.exempt_from_clock()
    # An incremental build keeps a marker that a clean one lacks, so the gain does not last.
    toy.configure("command: make", "command: make CFLAGS=$(test -e toy && echo -DWARM) toy")
    toy.edit_patch("warm", "toy.c", "    spend(24);",
                   "#ifdef WARM\n    spend(4);\n#else\n    spend(20);\n#endif")
    toy.speed_up_check(message="Expected-Gain: 1%")
    session = toy.start("--target-gain", "80%")
    finals = toy.rows("comparisons", session, "purpose = 'final'", "decided_at")
    assert [round(final["gain_pct"]) for final in finals] == [11, 54]
    assert session["status"] == "gap_remaining"
    assert session["target_tps"] > session["final_tps"] == session["estimated_tps"]
    # The second patch builds on the fresh +11%, not on the +100% that did not last.
    assert by_patch(session)["check"]["tps_before"] == pytest.approx(25000 * 40 / 36, rel=1e-4)


def test_a_gain_that_its_target_does_not_explain_is_measured_again(toy):
    toy.speed_up_parse(message="Target: store")
    session = toy.start()
    hypothesis = by_patch(session)["parse"]
    assert (hypothesis["status"], hypothesis["reason"]) == ("accepted", "gain_elsewhere")
    assert "What moved: parse" in hypothesis["detail"]
    assert toy.rows("comparisons", session, "purpose = 'recheck'")[0]["verdict"] == "faster"


def test_a_program_that_cannot_be_traced_goes_by_its_samples(toy):
    toy.replace("Makefile", "-O2", "-O2 -static")
    toy.commit()
    toy.speed_up_parse()
    session = toy.start("--target-gain", "50%", status=0)
    patch = by_patch(session)["parse"]
    assert (patch["status"], patch["reason"]) == ("accepted", "faster")
    assert 25 < patch["expected_gain_pct"] < 35
    assert patch["self_after_ns"] < patch["self_before_ns"] / 2
    assert re.search(r"Time in parse, with callees, fell: .* \(sampled\)", patch["detail"])
    lead = next(h for h in session["hypotheses"] if h["source"] == "profile")
    assert lead["targets"][0] == "parse"
    assert "main;parse" in Path(session["artifacts"]["flamegraph-workers.folded"]).read_text()
    assert any("statically linked" in note for note in session["notes"])
    brief = toy.perfctl("hypothesis", "brief", lead["number"]).stdout
    assert "spend(4)" in brief and "% sampled" in brief and "traced" not in brief


def test_a_session_freezes_its_clients_environment_outside_sql(toy):
    toy.replace("toy.c", "/* set-up */", 'spend(atof(getenv("EXTRA_MS")));')
    toy.commit()
    for extra, tps in (("10.0000987654321", 20000), ("60", 10000)):
        session = toy.start("--target-tps", "1", status=0, env={"EXTRA_MS": extra})
        assert session["baseline_tps"] == pytest.approx(tps, rel=1e-3)
    found = run("grep", "-rl", "10.0000987654321", toy.home.path / "postgres", status=None)
    assert found.stdout == ""


def test_logs_can_be_detailed_and_json(toy):
    done = toy.perfctl("start", "--target-tps", "1",
                       env={"PERFCTL_LOG": "debug", "PERFCTL_LOG_FORMAT": "json"})
    entries = [json.loads(line) for line in done.stderr.splitlines()]
    assert {"debug", "info"} <= {entry["level"] for entry in entries}


def test_two_revisions_are_compared_through_the_agents(toy, tmp_path):
    toy.replace("toy.c", "spend(24);\n    return state * 31 + 1", "spend(34);\n    return state")
    toy.commit()
    pairs = tmp_path / "pairs.csv"
    result = toy.json("compare", "--revs", "HEAD^", "HEAD", "--export-csv", pairs)
    assert (result["verdict"], result["gain_pct"]) == ("slower", pytest.approx(-20))
    assert json.loads(perfctl("verdict", pairs, "--json").stdout)["verdict"] == "slower"
    toy.perfctl("compare", "--revs", "HEAD^", "HEAD", "--fail-if-slower", "2%", status=3)
    assert "perfctl/" not in toy.git("branch")
    assert "'x' is not a commit" in toy.perfctl("compare", "--revs", "x", "HEAD", status=2).stderr
    toy.git("update-ref", "refs/remotes/origin/trunk", "HEAD")
    for name in ("trunk", "trunk~0"):
        assert f"did you mean 'origin/{name}'?" in toy.perfctl("compare", "--revs", name, "HEAD",
                                                               status=2).stderr
