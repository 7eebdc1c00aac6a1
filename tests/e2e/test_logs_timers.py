"""`perfctl logs timers`."""

import csv
import gzip
import io
import json
import random
from datetime import datetime, timedelta
from xml.etree import ElementTree

import pytest

from programs import perfctl

SVG = "{http://www.w3.org/2000/svg}"
BLOCK = ["--block", r"height=(\d+)"]


def run_of(blocks=120, growth=0.25):
    """(time, height, stage, milliseconds). commit grows; execute is larger, with spikes."""
    chance = random.Random(1)
    for block in range(blocks):
        when = datetime(2026, 3, 1, 23, 55) + timedelta(seconds=5 * block)
        spike = 400 if block % 37 == 20 else 0
        yield when, 7000 + block, "execute", round(chance.gauss(80, 6) + spike)
        yield when, 7000 + block, "commit", round(10 + growth * block + chance.gauss(0, 1))
        yield when, 7000 + block, "verify sig", 3


def text_log(timers, clock=lambda when: f"{when:%F %T}.123"):
    return "".join(f"{clock(when)} INFO [height={height}] <{stage}>timeCost: {ms}\n"
                   f"{clock(when)} DEBUG peer 12 said timeCost is high\n"
                   for when, height, stage, ms in timers)


def timers(log, *options):
    return json.loads(perfctl("logs", "timers", "-", "--json", *options, input=log).stdout)


def stages(report):
    return {stage["name"]: stage for stage in report["stages"]}


def totals(log, *options):
    return {name: stage["total_ms"] for name, stage in stages(timers(log, *options)).items()}


def test_figures_are_exact_and_the_degrading_stage_is_named():
    log = text_log(run_of())
    report = timers(log, *BLOCK)
    assert (report["lines"], report["matched"], report["skipped"]) == (720, 360, 360)
    assert list(stages(report)) == ["execute", "commit", "verify sig"]
    assert report["blocks"] == [str(7000 + block) for block in range(120)]
    for name, stage in stages(report).items():
        times = [ms for _, _, stage_name, ms in run_of() if stage_name == name]
        assert (stage["count"], stage["total_ms"], stage["max_ms"]) == (120, sum(times), max(times))
        assert stage["mean_ms"] == pytest.approx(sum(times) / 120)
        assert stage["p95_ms"] == sorted(times)[113] and stage["means_ms"] == times
        assert stage["degrades"] == (name == "commit")
    assert report["degrading"]["name"] == "commit"
    assert report["degrading"]["slope_per"] == "block"
    assert report["degrading"]["slope_ms"] == pytest.approx(0.25, rel=0.03)

    text = perfctl("logs", "timers", "-", *BLOCK, input=log).stdout
    assert "360 of 720 lines matched, 360 skipped" in text
    assert "commit degrades: +25" in text and "s per block, from 1" in text
    steady = perfctl("logs", "timers", "-", *BLOCK, input=text_log(run_of(growth=0))).stdout
    assert "No stage degrades" in steady


@pytest.mark.parametrize("clock", [
    lambda when: f"{when:%FT%T}.123456Z", lambda when: f"[{when:%Y/%m/%d %T},5]",
    lambda when: f"DEBG [{when.timestamp():.6f}]", lambda when: f"{when.timestamp() * 1000:.0f}",
    lambda when: f"{when:%b %e %T} host app[12]:", lambda when: f"I{when:%m%d %T}.000001 77",
    lambda when: f"10.0.0.1 [{when:%d/%b/%Y:%T} +0000]",
    lambda when: f"{when + timedelta(hours=when.day - 1):%FT%T}+0{when.day}:00"])
def test_without_blocks_the_run_is_split_by_time(clock):
    log = text_log(run_of(), clock)
    found = timers(log)["degrading"]
    assert (found["name"], found["slope_per"]) == ("commit", "second")
    assert found["slope_ms"] == pytest.approx(0.05, rel=0.03)
    assert len(timers(log, "--every", "1m")["blocks"]) == 10


def test_without_times_each_call_is_a_step():
    log = text_log(run_of(), clock=lambda when: "")
    found = timers(log)["degrading"]
    assert found["slope_per"] == "call" and found["slope_ms"] == pytest.approx(0.25, rel=0.03)
    assert "no time" in perfctl("logs", "timers", "-", "--every", "1s", input=log, status=2).stderr


def test_blocks_start_at_a_line_and_may_overlap():
    log = "<a>timeCost: 9\nnew\n<a>timeCost: 1\n<a>timeCost: 3\nnew\nnew\n<a>timeCost: 5\nnew\n"
    report = timers(log, "--block", "^new$")
    assert (report["blocks"], report["stages"][0]["means_ms"]) == (["1", "2", "4"], [9, 2, 5])
    log = "".join(f"height={height} <{stage}>timeCost: {height}\n" for height, stage in
                  [(1, "run"), (2, "run"), (1, "save"), (3, "run"), (2, "save")])
    assert stages(timers(log, *BLOCK))["save"]["means_ms"] == [1, 2, None]


def test_a_long_run_is_merged_into_fewer_rows():
    log = "".join(f"height={n} <s{n % 500}>timeCost: 1 <up>timeCost: {n}us\n" for n in range(20000))
    report = timers(log, *BLOCK, "--top", "1")
    assert report["block_size"] > 1 and report["blocks"][1] == str(report["block_size"])
    assert report["degrading"]["slope_ms"] == pytest.approx(0.001)
    up = report["stages"][0]
    assert (up["count"], up["max_ms"]) == (20000, 19.999)
    assert 0 < up["p95_error_pct"] < 0.8 and up["p95_ms"] == pytest.approx(19, rel=0.008)


def test_decimal_commas_settle_the_ambiguous_times_of_their_log():
    written = {"2,251 ms": 2.251, "1,5 ms": 1.5, "1500,512 us": 1.500512, "1.234,5 ms": 1234.5,
               "1\u202f234,5 s": 1234500, "12,5": 12.5}
    assert totals("".join(f"<{text}>timeCost: {text}\n" for text in written)) == pytest.approx(
        written)
    late = timers("<a>timeCost: 2,251\n" + "noise\n" * 50_000 + "<a>timeCost: 0,512\n")
    assert "in 1 before them a comma was read as grouping" in late["warnings"][0]
    points = "<a>timeCost: 1.234 ms\n<a>timeCost: 0.234\n<a>timeCost: 1234.567\n"
    assert timers(points)["warnings"] == []
    [warning] = timers(points + "<a>timeCost: 12,5 ms\n")["warnings"]
    assert "in 1 such as 1.234" in warning


@pytest.mark.parametrize("line, pattern, ms", [
    ("a took 1,500.5 ms", r"(\w+) took ([\d.]+)", 1500.5),
    ("a took 1,5 s", r"(\w+) took (\d+)", 1500),
    ("a,12,500", r"^(\w+),(\d+)", 12),
    ("a 12,500", r"^(\w+) (\d+),", 12),
])
def test_a_group_grows_to_its_whole_number(line, pattern, ms):
    assert totals(line + "\n", "--pattern", pattern) == {"a": ms}


def test_units_and_numbers():
    written = {"12": 12, "12ms": 12, "1.5 s": 1500, "300us": 0.3, "300µs": 0.3, "2500000ns": 2.5,
               "1m30.5s": 90500, "2 seconds": 2000, "1,234": 1234, "1.5e3": 1500, "20k": 20000,
               "20_000": 20000, "20 000 ms": 20000, "12 345 txs": 12, "1,234.5 us": 1.2345,
               "1.5\xa0s": 1500, "300μs": 0.3, "12,5,x": 12, "1.5\ts": 1500,
               "12,txs=5": 12, "12 s=5": 12, "12 messages": 12, "7.": 7, "0.000001 sec": 0.001,
               "1s200ms": 1200, "12 Seconds": 12000, "300 US": 0.3, "5 (s)": 5000, "7 M": 7,
               "1:02:03.5": 3723500, "2 s 300 ms": 2000}
    log = "".join(f"<{text}>timeCost: {text}\n" for text in written)
    assert totals(log) == pytest.approx(written)
    assert totals("a took 0.5s\n", "--pattern", r"(\w+) took (\d+)") == {"a": 500}
    assert totals("<a> timeCost=2\n<b>timeCost(s): 2\n<c>timeCost: 2ms\n", "--unit", "us") == {
        "a": 0.002, "b": 2000, "c": 2}
    report = timers("<a>timeCost: 1\n<a>timeCost: -5\n<a>timeCost: n/a\n")
    assert report["matched"] == 1 and report["warnings"][0].endswith("left out: 2")


@pytest.mark.parametrize("pattern", [
    r"(\w+) took ([\d.]+)", r"(\w+) took (\S+)", r"(\w+) took ([\d.]+)(\w+)",
    r"(?P<stage>\w+) took (?P<time>[\d.]+)(?P<unit>m?s)", r"^(\w+) took (.*)$",
    r"(?<name>\w+) took (?<value>[\d.]+)"])
def test_patterns(pattern):
    lines = ["load took 1.5s", "save took 20ms", "all good"]
    for log in (lines, [json.dumps({"level": "info", "msg": line}) for line in lines]):
        assert totals("\n".join(log), "--pattern", pattern) == {"load": 1500, "save": 20}


def test_patterns_with_the_time_first_or_alone():
    assert totals("spent 5us in gc\n", "--pattern", r"spent (\S+) in (\w+)") == {"gc": 0.005}
    assert totals("5 s for gc\n", "--pattern", r"(\d+) (s) for (\w+)") == {"gc": 5000}
    assert totals("x flush took: 7\n", "--pattern", r"flush took: (\d+)") == {"flush took": 7}
    assert totals("gc 7\n", "--pattern", r"(\w+) (?<us>\d+)") == {"gc": 0.007}


def test_json_logs():
    def log_of(members):
        return "".join(json.dumps({**members(stage, ms), "height": height,
                                   "ts": when.timestamp()}) + "\n"
                       for when, height, stage, ms in run_of())

    expected = totals(text_log(run_of()))
    message = log_of(lambda stage, ms: {"msg": f"\x1b[1m<{stage}>\x1b[0mtimeCost: {ms}"})
    for log, options in [
            (message, []), (message.replace("<", "\\u003c").replace(">", "\\u003e"), []),
            (log_of(lambda stage, ms: {"timeCost": ms, "stage": stage}), []),
            (log_of(lambda stage, ms: {"f": {"elapsed_us": ms * 1000, "op": stage}}),
             ["--fields", "op,elapsed_us"])]:
        assert totals(log, *options) == expected
        assert timers(log, *options)["degrading"]["slope_ms"] == pytest.approx(0.05, rel=0.03)
        assert len(timers(log, *options, "--block", r'"height": (\d+)')["blocks"]) == 120


def test_however_the_log_was_saved(tmp_path):
    log = text_log(run_of())
    colored = log.replace("<", "\x1b[1;32m<").replace("timeCost: ", "\x1b(B\x1b[mtimeCost: \x1b[1m")
    forms = [log.encode(), log.replace("\n", "\r\n").encode("utf-8-sig"), colored.encode(),
             log.replace("\n", "\r").encode(), gzip.compress(log.encode()),
             log.encode().replace(b"peer", b"\0\xff" + b"x" * 9_000_000, 1)]
    found = []
    for form in forms:
        (tmp_path / "log").write_bytes(form)
        report = json.loads(perfctl("logs", "timers", tmp_path / "log", "--json").stdout)
        found.append([report[key] for key in ("lines", "stages", "blocks")])
    assert all(each == found[0] for each in found)


ODD_NAMES = ["=1+2", "+a", "-a", "@SUM(A1)", 'a,"b"', "~t", "a<b>&c", "表示"]


def test_csv_is_safe_in_a_spreadsheet(tmp_path):
    log = tmp_path / "log"
    log.write_text("".join(f"id==cmd <{name}>timeCost: 1.5\n" for name in ODD_NAMES))
    safe = ["'" * (name[0] in "=+-@") + name for name in ODD_NAMES]
    done = perfctl("logs", "timers", log, "--csv", "--block", r"id=(\S+)")
    assert list(csv.reader(io.StringIO(done.stdout))) == [
        ["block", *safe], ["'=cmd"] + ["1.5"] * len(safe)]
    done = perfctl("logs", "timers", log, "--csv", "--against", log)
    assert [row["stage"] for row in csv.DictReader(io.StringIO(done.stdout))] == safe


def test_the_chart_plots_each_stage(tmp_path):
    log = text_log(run_of()) + "".join(f"<{name}>timeCost: 1\n" for name in ODD_NAMES)
    perfctl("logs", "timers", "-", *BLOCK, "--chart", tmp_path / "c.svg", input=log)
    plots = ElementTree.parse(tmp_path / "c.svg").findall(f"{SVG}g")
    assert [plot[0].text for plot in plots] == ["commit", "execute", "verify sig", *ODD_NAMES]
    assert plots[0][1].text.startswith("degrades: +25")
    points = [tuple(map(float, point.split(",")))
              for point in plots[0].find(f"{SVG}polyline").get("points").split()]
    assert len(points) == 120 and points == sorted(points) and points[-1][1] < points[0][1] - 60


def test_against_draws_before_and_after(tmp_path):
    (tmp_path / "before").write_text("<a>timeCost: 40\n<gone>timeCost: 5\n")
    after = "<a>timeCost: 5\n<a>timeCost: 15\n<new>timeCost: 1\n"
    options = ["--against", tmp_path / "before"]
    found = stages(timers(after, *options))
    assert (found["a"]["change_pct"], found["a"]["before"]["mean_ms"]) == (-75, 40)
    assert found["gone"]["count"] == 0 and found["new"]["before"] is None

    chart = tmp_path / "c.svg"
    lines = perfctl("logs", "timers", "-", *options, "--chart", chart, input=after).stdout
    bars = [line for line in lines.splitlines() if "█" in line]
    assert [bar.count("█") for bar in bars[:2]] == [20, 5] and bars[1].endswith("-75.0%")
    before, now = ElementTree.parse(chart).find(f"{SVG}g").findall(f"{SVG}rect")
    assert float(before.get("width")) == 4 * float(now.get("width"))


@pytest.mark.parametrize("log, options, complaint", [
    ("", [], "the log is empty"), ("a\nb\n", [], "none of its 2 lines is a timer"),
    (None, ["--pattern", "(a"], "--pattern: '(a' is no regular expression"),
    (None, ["--pattern", "a"], "needs a group"), (None, ["--pattern", "(b)"], "matches --pattern"),
    (None, ["--block", "zzz"], "no line matches --block"), (None, ["--unit", "x"], "no unit"),
    (None, ["--block", "a", "--every", "1s"], "give one"), (None, ["--csv", "--json"], "stdout"),
    (None, ["--fields", "a"], "two keys"), (None, ["--against", "missing"], "missing: cannot be")])
def test_bad_input(log, options, complaint):
    log = "<a>timeCost: 1\n" if log is None else log
    assert complaint in perfctl("logs", "timers", "-", *options, input=log, status=2).stderr
