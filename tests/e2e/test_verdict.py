"""`perfctl verdict` on files as people save them."""

import json

import pytest

from programs import perfctl

PAIRS = [(950.5 + 7 * (i % 5), 1140.25 - 9 * (i % 4)) for i in range(20)]


def table(header="baseline,candidate", row="{b},{c}", spell=str):
    return "\n".join([header] + [row.format(b=spell(b), c=spell(c), n=n)
                                 for n, (b, c) in enumerate(PAIRS, 1)]) + "\n"


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def judge(tmp_path, content, *options, status=0):
    path = tmp_path / "pairs.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return perfctl("verdict", path, *options, status=status)


def verdict(tmp_path, content, *options):
    return json.loads(judge(tmp_path, content, "--json", *options).stdout)


def test_it_stops_where_a_live_comparison_would(tmp_path):
    result = verdict(tmp_path, table() + "100,1\n" * 40)
    assert (result["verdict"], result["pairs"], result["level_pct"]) == ("faster", 8, 98)
    assert 10 < result["gain_low_pct"] < result["gain_pct"] < result["gain_high_pct"] < 25
    assert result["gain_pct"] == pytest.approx(17.1, abs=0.3)
    done = perfctl("verdict", "-", input=table())
    assert done.stdout == result["summary"] + "\n" and "pair 8 of these 20" in done.stderr


def test_options_change_the_decision(tmp_path):
    assert verdict(tmp_path, table(), "--min-gain", "30%")["verdict"] == "no_gain"
    assert verdict(tmp_path, table(), "--min-pairs", "15")["pairs"] == 15
    assert verdict(tmp_path, table(), "--false-accept", "0.01%")["pairs"] == 15
    few = verdict(tmp_path, table(), "--max-pairs", "4")
    assert (few["verdict"], few["gain_low_pct"]) == ("inconclusive", None)
    assert few["pairs_needed"] >= 8
    done = judge(tmp_path, table(), "--rule", "median3")
    assert "3 pairs" in done.stdout and "unchanged program faster" in done.stderr


SAVED = {
    "bom-crlf": b"\xef\xbb\xbf" + table().replace("\n", "\r\n").encode(),
    "tabs": table("baseline\tcandidate", "{b}\t{c}"),
    "semicolons": table("sep=;\nBaseline;Candidate", "{b};{c}", european),
    "quoted-commas": table('"baseline","candidate"', '"{b}","{c}"', european),
    "thousands": table(row='"{b}","{c}"', spell="{:,}".format),
    "exponents": table(spell="{:.6E}".format),
    "titles": table("baseline vs candidate\nExported 2024-05-01,,\n\nbaseline,candidate"),
    "title-of-both": table("Baseline v1.2, candidate v1.3\nbaseline (TPS);candidate (TPS)",
                           "{b};{c}", european),
    "legend": table("Baseline (TPS),Candidate (TPS)\n# candidate = new, baseline = main"),
    "narrow-legend": table("run,baseline,candidate\n# baseline 9 s, candidate 9 s", "{n},{b},{c}"),
    "note-on-time": table(row="{b},{c}\n# baseline restarted a second time"),
    "wider-than-title": table("Baseline v1, candidate v2\nbaseline ops/s,candidate ops/s,run",
                              "{b},{c},{n}"),
    "rates-in-words": table("baseline_ops_sec,candidate TPS (30 s run)"),
    "rates-of-costs": table("baseline (instructions/s),candidate_MiB_s"),
    "rates": table("baseline_calls_per_ms,candidate d (MB / sec)"),
    "commented-header": table("# run,baseline,candidate", "{n},{b},{c}"),
    "swapped": table("candidate, baseline", "{c}, {b}"),
    "more-columns": table("run,note,Baseline (TPS),Candidate (TPS),", '#{n},"a,\n""b""",{b},{c},'),
    "gaps": table(row="{b},{c}\n,\n\n# warm\nbaseline,candidate"),
    "summary": table("run,baseline,candidate\nAverage,1,1000", "{n},{b},{c}"),
    "markdown": table("| baseline | candidate |\n|---|---:|", "| {b} | {c} |"),
    "aligned": table("baseline   candidate", "  {b}   {c}"),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_forms_read_alike(tmp_path, name):
    assert verdict(tmp_path, SAVED[name]) == verdict(tmp_path, table())


@pytest.mark.parametrize("rows, gain", [
    ("998;1.002\n1000,5;1004,51\n", 0.4),
    ("0,998;1,002\n", 0.4),
    ("14,000;14,056\n", 0.4),
])
def test_other_numbers_settle_an_ambiguous_one(tmp_path, rows, gain):
    result = verdict(tmp_path, "baseline;candidate\n" + rows)
    assert result["gain_pct"] == pytest.approx(gain, abs=0.01)


@pytest.mark.parametrize("content, cause", [
    ("", "the file is empty"),
    ("100,110\n", "needs the header baseline,candidate"),
    ("baseline,candidate\n", "no pairs"),
    ("baseline,candidate\n1,2\n3\n", "line 3 has no candidate"),
    ("baseline,candidate\n1,2\n\n0,2\n", "line 4: the baseline is '0'"),
    ("baseline,candidate\n1,-2\n", "line 2: the candidate is '-2'"),
    ("baseline,candidate\n1,NaN\n", "line 2: the candidate is 'NaN'"),
    ("baseline,candidate\n1,x\nbaseline,candidate\n1,2\n", "line 2: the candidate is 'x'"),
    ("Candidate v2, baseline v1\nbaseline tps,candidate tps\n1,2\n", "lines 1 and 2 both look"),
    ("# candidate v2, baseline v1\n# baseline tps,candidate tps\n1,2\n", "lines 1 and 2 both look"),
    ("baseline,candidate\n1,2\ncandidate,baseline\n2,1\n", "lines 1 and 3 both look"),
    ("baseline,candidate\n#DIV/0!,2\n", "line 2: the baseline is '#DIV/0!'"),
    ("baseline,candidate\n1,5,1,6\n", "line 2 has 4 cells"),
    ("baseline;candidate\n998;1.002\n", "line 2: '1.002' may have decimals"),
    ('baseline,candidate\n"1,2\n3,4\n', "line 2"),
])
def test_bad_files_name_the_line_and_the_cause(tmp_path, content, cause):
    done = judge(tmp_path, content, status=2)
    assert cause in done.stderr and "pairs.csv" in done.stderr and not done.stdout


@pytest.mark.parametrize("header", [
    "baseline (ms),candidate (ms)", "baseline_seconds,candidate_seconds", "baseline,Candidate [µs]",
    "Baseline ns/op,Candidate ns/op", "baseline / s,candidate / s", "baseline time,candidate time",
    "baseline (origin/main) ms,candidate (fix/cache) ms", "baseline_cputime,candidate_cputime",
    "baseline ms at 100 qps,candidate", "baseline_b_ms,candidate", "baseline,candidate cycles",
    "baseline_totalMs,candidate_totalMs", '"baseline\nms","candidate\nms"',
    "baseline (lower is better),candidate", "baseline ms,candidate ms\n# baseline v1, candidate v2",
    "baseline,candidate\nbaseline_wall_ns,candidate_wall_ns"])
def test_times_are_not_taken_for_throughputs(tmp_path, header):
    assert "names a time" in judge(tmp_path, table(header), status=2).stderr


@pytest.mark.parametrize("options", [
    "--min-gain 1", "--false-accept 0", "--false-accept 60%", "--max-pairs 0", "--rule best",
    "--min-pairs 9 --max-pairs 8"])
def test_bad_options_are_named(tmp_path, options):
    assert options.split()[0] in judge(tmp_path, table(), *options.split(), status=2).stderr
