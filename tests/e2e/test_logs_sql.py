"""`perfctl logs sql`, on SQLite's trace lines and on the logs of a real PostgreSQL."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from programs import perfctl, run, wait_for
from projects import reachable_folder

FIND = "SELECT * FROM t WHERE id = ? AND name IN (...)"


def report_of(log, *options):
    source = {"input": log} if isinstance(log, str) else {}
    return json.loads(perfctl("logs", "sql", "-" if source else log, "--json", *options,
                              **source).stdout)


def queries(report):
    return {row["query"]: row for row in report["queries"]}


def trace(query, **time):
    members = json.dumps({**time, "query": query}, separators=(",", ":"))
    return f"DEBG [1661217664.809057] [src/db.rs:666] [main] sqlite trace profile {members}\n"


def test_sqlite_queries_are_grouped_and_ranked_by_total_time(tmp_path):
    chance = random.Random(1)
    times = [chance.randrange(40) for _ in range(200)]
    log = "".join(
        trace(f"SELECT *\n  FROM t WHERE id = {n} AND name IN ({', '.join([repr('a')] * (n + 1))})",
              millis=ms) + "INFO [1661217664.8] [main] all is well\n" for n, ms in enumerate(times))
    log += trace('UPDATE "a b" SET v = \'x\\\'', micros=900_000) + trace("COMMIT", millis=0)
    report = report_of(log)
    assert (report["lines"], report["matched"], report["skipped"]) == (402, 202, 200)
    assert list(queries(report)) == [FIND, 'UPDATE "a b" SET v = ?', "COMMIT"]
    find, update, _ = report["queries"]
    assert (find["count"], find["total_ms"], find["max_ms"]) == (200, sum(times), max(times))
    assert (find["mean_ms"], find["p95_ms"]) == (sum(times) / 200, sorted(times)[189])
    assert update["total_ms"] == 900

    in_docker = "".join(json.dumps({"log": line + "\n"}) + "\n" for line in log.splitlines())
    colored = log.replace("DEBG", "\x1b[34mDEBG\x1b[m").replace("profile ", "\x1b[1mprofile\x1b[m ")
    (tmp_path / "log.gz").write_bytes(gzip.compress(colored.replace("\n", "\r\n").encode()))
    assert report_of(in_docker)["queries"] == report["queries"]
    assert report_of(tmp_path / "log.gz")["queries"] == report["queries"]

    text = perfctl("logs", "sql", "-", "--top", "1", input=log).stdout
    assert "202 of 402 lines matched" in text and FIND in text and "COMMIT" not in text


def test_unescaped_sqlite_queries_are_read_whole_and_cut_ones_are_left_out():
    start = 'DEBG [1.5] [main] sqlite trace profile {"millis":%d,"query":"SELECT '
    report = report_of(start % 9 + 'a\n  FROM t"}\n' + start % 99 + 'a FR\nINFO restarted\n'
                       + start % 8 + 'a\n\nFROM "u"\n"}\n' + start % 7 + '"x", "y" FROM v"}\n')
    assert [(row["query"], row["total_ms"]) for row in report["queries"]] == [
        ("SELECT a FROM t", 9), ('SELECT a FROM "u"', 8), ('SELECT "x", "y" FROM v', 7)]
    assert report["matched"] == 3 and "mid-query" in report["warnings"][0]


def test_statements_stay_whole_in_other_wrappings():
    report = report_of("db-1 | 10:00:01 [41] LOG:  duration: 7.0 ms  statement: SELECT x\n"
                       "db-1 | \tFROM t\nweb1 | \tat Main.java\n"
                       'sqlite trace profile { "query" : "END" ,  "millis" : 2 }\n')
    assert list(queries(report)) == ["SELECT x FROM t", "END"]


def test_csv_chart_and_comparison(tmp_path):
    (tmp_path / "before").write_text(trace("select a from t where b<1", millis=80))
    log = trace("SELECT a FROM t WHERE b < 2", millis=20) + trace("=cmd|x", millis=1)
    chart = tmp_path / "c.svg"
    done = perfctl("logs", "sql", "-", "--against", tmp_path / "before", "--csv", "--chart", chart,
                   input=log)
    assert [(row["query"], row["total_ms"], row["before_total_ms"], row["change_pct"])
            for row in csv.DictReader(io.StringIO(done.stdout))] == [
        ("SELECT a FROM t WHERE b < ?", "20", "80", "-75"), ("'=cmd|x", "1", "0", "")]
    assert "SELECT a FROM t WHERE b < ?" in ElementTree.parse(chart).getroot().itertext()
    text = perfctl("logs", "sql", "-", "--against", tmp_path / "before", input=log).stdout
    assert re.search(r"b < \?\n +before +80.0 ms .* █{20}\n +after +20.0 ms .* █{5} +-75.0%", text)


def test_shapes_past_the_limit_are_one_group():
    report = report_of("".join(trace(f"SELECT c{n}", millis=1) for n in range(30100)), "--top", "1")
    assert (report["queries"][0]["query"], report["queries"][0]["count"]) == ("(all others)", 100)
    assert report["total_ms"] == 30100 and "30,000" in report["warnings"][0]


def test_a_log_without_queries_is_refused():
    said = perfctl("logs", "sql", "-", input="LOG:  duration: 1 ms\n", status=2).stderr
    assert "without a statement" in said and "log_min_duration_statement = 0" in said


SCRIPT = """\\set id random(1, 1000000)
SELECT count(*) /* report; it's 7 */
  FROM pg_class "c ""x"
  WHERE oid::int IN (1, :id) -- LOG:  duration: 5 ms
    AND relname <> 'a;''b
LOG:  duration: 9999 ms  statement: no';
SELECT pg_sleep(0.002), $tag$ ' $$ $tag$, E'\\'';
"""
COUNT = 'SELECT count(*) FROM pg_class "c ""x" WHERE oid::int IN (...) AND relname <> ?'
SLEEP = "SELECT pg_sleep(?), ?, ?"


class Server:
    """A cluster that logs in all three formats at once."""

    def __init__(self, folder):
        self.folder = folder
        self.tools = max(Path("/usr/lib/postgresql").glob("*/bin"),
                         key=lambda tools: int(tools.parent.name))
        self.owner = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        folder.chmod(0o777)
        (folder / "script.sql").write_text(SCRIPT)
        self.tool("initdb", "--no-sync", "--no-locale", "-U", "app", "data")

    def tool(self, name, *arguments):
        environment = {"PGHOST": str(self.folder), "PGUSER": "app", "PGDATABASE": "postgres"}
        return run(self.tools / name, *arguments, cwd=self.folder, env=environment, **self.owner)

    def log_of(self, protocol, settings):
        """The path of the text log of 3 clients with 10 transactions each."""
        logs = self.folder / f"logs-{len(list(self.folder.iterdir()))}"
        settings = {"listen_addresses": "", "unix_socket_directories": self.folder, "fsync": "off",
                    "logging_collector": "on", "log_destination": "stderr,csvlog,jsonlog",
                    "log_directory": logs, "log_filename": "pg.log", **settings}
        (self.folder / "data" / "postgresql.auto.conf").write_text(
            "".join(f"{key} = '{value}'\n" for key, value in settings.items()))
        self.tool("pg_ctl", "-D", "data", "-l", "start.log", "start")
        try:
            self.tool("pgbench", "-n", "-f", "script.sql", "-M", protocol, "-c", "3", "-t", "10")
        finally:
            self.tool("pg_ctl", "-D", "data", "stop")
        wait_for(lambda: all("system is shut down" in path.read_text() for path in logs.iterdir()),
                 "the logs to be written")
        return logs / "pg.log"


@pytest.fixture(scope="module")
def server():
    with reachable_folder() as folder:
        yield Server(folder)


TOGETHER = {"log_min_duration_statement": 0}
APART = {"log_statement": "all", "log_duration": "on"}


@pytest.mark.parametrize("protocol, settings", [
    ("simple", {**TOGETHER, "log_line_prefix": "%m [%p] %q%u@%d "}),
    ("extended", {**TOGETHER, "log_line_prefix": "%t [%p]: [%l-1] user=%u,db=%d,app=%a "}),
    ("prepared", {**TOGETHER, "log_line_prefix": "", "log_error_verbosity": "verbose"}),
    ("extended", {**APART, "log_line_prefix": "%t:%r:%u@%d:[%p]:"}),
    ("extended", {**TOGETHER, "log_statement": "all"}),
    ("prepared", {**TOGETHER, "log_statement": "all"}),
    ("simple", {**APART, "log_line_prefix": "%m [%p-%l] "})])
def test_a_real_postgresql_log(server, protocol, settings):
    log = server.log_of(protocol, settings)
    messages = [json.loads(line)["message"] for line in log.with_suffix(".json").open()]
    times = [float(found[1]) for message in messages
             if (found := re.match(r"duration: ([\d.]+) ms", message))]
    for path in (log, log.with_suffix(".csv"), log.with_suffix(".json")):
        report = report_of(path)
        assert {query: row["count"] for query, row in queries(report).items()} == {
            COUNT: 30, SLEEP: 30}, path
        assert report["total_ms"] == pytest.approx(sum(times)) and report["warnings"] == []
        assert report["matched"] == len(times)
        assert queries(report)[SLEEP]["mean_ms"] >= 2
        if protocol == "simple":
            assert max(row["max_ms"] for row in report["queries"]) == max(times)


@pytest.mark.parametrize("form", ["text", "json"])
def test_plans_count_only_where_no_statement_is_timed(server, form):
    settings = {"shared_preload_libraries": "auto_explain", "auto_explain.log_min_duration": 0,
                "auto_explain.log_format": form}
    for more, warnings in (({}, 0), (TOGETHER, 1)):
        log = server.log_of("extended", {**settings, **more})
        for path in (log, log.with_suffix(".csv"), log.with_suffix(".json")):
            report = report_of(path)
            assert {query: row["count"] for query, row in queries(report).items()} == {
                COUNT: 30, SLEEP: 30}, path
            assert len(report["warnings"]) == warnings


def calls(log):
    return {query: (row["count"], row["total_ms"])
            for query, row in queries(report_of(log)).items()}


@pytest.mark.parametrize("prefix", ["", "[7] "])
def test_a_statement_and_its_later_duration_are_one_step(prefix):
    assert calls("".join(f"{prefix}LOG:  {text}\n" for text in [
        "duration: 1 ms  parse <unnamed>: SELECT $1", "duration: 2 ms  bind <unnamed>: SELECT $1",
        "execute <unnamed>: SELECT $1", "duration: 4 ms",
        "execute fetch from <unnamed>/C_1: SELECT $1", "duration: 8 ms",
        "duration: 500 ms", "statement: DELETE FROM t", "duration: 16 ms"])) == {
        "SELECT ?": (1, 15), "DELETE FROM t": (1, 16)}


@pytest.mark.parametrize("prefix, tab", [
    ("Jan  5 10:00:00 db postgres[{0}]: [{1}-{2}] ", "#011"),
    ("Jan  5 10:00:00 db postgres[{0}]: [{2}] ", "\t"),
    ("2026-01-05T10:00:00+00:00 app[postgres.{0}]: [RED] [{1}-{2}] ", "\t")])
def test_the_pieces_of_syslog_are_joined(prefix, tab):
    assert calls("".join(prefix.format(*at) + f"{text}\n".replace("\t", tab) for *at, text in [
        (77, 3, 1, "LOG:  duration: 30 ms  bind S_1: SELECT -- all"),
        (77, 3, 2, " of them"), (78, 3, 1, "LOG:  duration: 10 ms  statement: SELECT"),
        (77, 3, 3, "\ta FROM orders"), (78, 3, 2, "\t\tb FROM us"),
        (78, 3, 3, "ers"), (77, 3, 4, "DETAIL:  parameters: $1 = 'a"), (77, 3, 5, "\tb'"),
        (78, 4, 1, "WARNING:  a"), (78, 4, 2, "\tb"),
        (77, 4, 1, "LOG:  duration: 5 ms  execute S_1: SELECT -- all#012#011a FROM orders")])) == {
        "SELECT a FROM orders": (1, 35), "SELECT b FROM users": (1, 10)}


def test_the_records_of_cloudnativepg():
    assert calls("".join(json.dumps({"level": "info", "msg": "record", "record": {
        "process_id": pid, "error_severity": severity, "message": message}}) + "\n"
        for pid, severity, message in [
            ("8", "LOG", "statement: SELECT a"), ("9", "LOG", "statement: SELECT broken"),
            ("9", "ERROR", "no such column"), ("9", "LOG", "duration: 1 ms"),
            ("8", "LOG", "duration: 2.5 ms")])) == {"SELECT a": (1, 2.5)}


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress])
def test_bzip2_and_xz_are_read_whole_or_refused(tmp_path, compress):
    log = tmp_path / "log"
    packed = compress("".join(trace(f"SELECT {n}", millis=1) for n in range(5000)).encode())
    log.write_bytes(packed * 2)
    assert calls(log) == {"SELECT ?": (10000, 10000)}
    for broken in (packed[:-20], packed[:500] + bytes([packed[500] ^ 1]) + packed[501:]):
        log.write_bytes(broken)
        assert "damaged or cut short" in perfctl("logs", "sql", log, status=2).stderr


def test_steps_of_sessions_that_take_turns_find_each_other():
    log = "".join(f"2026-03-01 12:00:00 UTC [{pid}] {text}\n" for pid, text in [
        (1, "LOG:  duration: 1 ms  parse <unnamed>: SELECT $1"),
        (2, "LOG:  duration: 10 ms  bind S_1/C_1: SELECT $1"),
        (1, "LOG:  duration: 2 ms  bind <unnamed>: SELECT $1"),
        (1, "DETAIL:  parameters: $1 = 'LOG:  duration: 77 ms  statement: x'"),
        (1, "LOG:  duration: 4 ms  execute <unnamed>: SELECT $1"),
        (2, "LOG:  duration: 0.02 s  execute S_1/C_1: SELECT $1"),
        (3, "LOG:  statement: SELECT broken"), (3, "ERROR:  no such column"),
        (3, "STATEMENT:  SELECT broken\n\tLOG:  duration: 5 ms  statement: y"),
        (4, "LOG:  duration: 50 ms  bind <unnamed>: SELECT slow_to_plan")])
    assert {query: (row["count"], row["total_ms"], row["max_ms"])
            for query, row in queries(report_of(log)).items()} == {
        "SELECT ?": (2, 37, 30), "SELECT slow_to_plan": (1, 50, 50)}
