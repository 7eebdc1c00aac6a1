"""What is past a limit of the controller is refused, within caps on it and on the command."""

import contextlib
import hashlib
import os
import re
import socket

import pytest

from dashboards import Site, add_intervals, psql
from limits import LIMITS, assert_names_limit, assert_refused, capped
from programs import run, wait_for
from projects import Home, Toy, by_patch, reachable_folder, read_process
from proposers import section

MESSAGE = "A message, such as a whole session's JSON"
CONTROLLER_CPU_SECONDS = 20  # for each test
CONTROLLER_MEGABYTES = 1000  # a sanitizer copies a download of 256 MiB as it grows


@pytest.fixture(scope="module")
def finished():
    with reachable_folder() as folder, Home(folder) as home, Toy(home, folder / "toy") as toy:
        home.env["ASAN_OPTIONS"] = home.env.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"
        toy.write("patches/bomb.patch", "diff --git a/a.bin b/a.bin\nnew file mode 100644\n"
                  f"index {'0' * 40}..{'1' * 40}\nGIT binary patch\n"
                  f"literal {LIMITS['Its binary content, old and new, unpacked'] + 1}\n"
                  "HcmV?d00001\n\n")
        toy.session = toy.start()
        toy.site = Site(home)
        toy.capped = lambda *arguments: capped(*arguments, env=home.env, cwd=toy.path)
        yield toy


def cpu_seconds(pid):
    fields = read_process(pid, "stat").rpartition(b")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.fixture
def toy(finished):
    """The controller must outlive each test, within its caps."""
    finished.perfctl("list")
    pid = finished.home.pid_of("local-controller")
    before = cpu_seconds(pid)
    yield finished
    assert cpu_seconds(pid) - before < CONTROLLER_CPU_SECONDS
    peak_kb = int(re.search(rb"VmHWM:\s*(\d+)", read_process(pid, "status"))[1])
    assert peak_kb >> 10 < CONTROLLER_MEGABYTES
    assert finished.home.sql("SELECT 1 AS one") == [{"one": 1}]


def test_a_patch_that_unpacks_past_the_limit_is_rejected(toy):
    bomb = by_patch(toy.session)["bomb"]
    assert bomb["reason"] == "does_not_apply"
    assert_names_limit(bomb["detail"].partition("limit of")[2],
                       "Its binary content, old and new, unpacked")


@pytest.mark.parametrize("row, query", [
    ("Rows of its result", "SELECT generate_series(1, 1e12)"),
    ("Size of its result", "SELECT repeat('x', 100000), generate_series(1, 1e12)"),
    ("Size of its result", "SELECT repeat(repeat('x', 1000), 100000)"),
    pytest.param("Its time", "SELECT pg_sleep(1000)", marks=pytest.mark.long)])
def test_a_query_past_a_limit_is_refused(toy, row, query):
    assert_refused(toy.capped("sql", query), row)


@pytest.mark.long
def test_a_query_that_takes_too_much_memory_is_stopped(toy):
    arrays = ", ".join(f"cardinality(array_agg(repeat(repeat('{letter}', 1000), 1000) || n))"
                       for letter in "abcd")
    ending = toy.capped("sql", f"SELECT {arrays} FROM generate_series(1, 500) n")
    assert ending.status != 0 and "out of memory" in ending.stderr, ending


def set_failed_builds(toy, count):
    """Hypotheses from number 1,001 on, each with a page of errors."""
    psql(toy.home, f"""
        DELETE FROM hypothesis_event WHERE number > 1000;
        DELETE FROM hypothesis WHERE number > 1000;
        INSERT INTO hypothesis (session, number, fingerprint, title, source, patch_name,
                                status, reason, detail, targets)
        SELECT '{toy.session['session']}', 1000 + n, n, repeat('t', 70), 'patch', repeat('p', 40),
               'rejected', 'build_failed', repeat('d', 4096), '{{parse,check}}'
        FROM generate_series(1, {count}) n""")


def test_a_brief_counts_the_attempts_past_the_limit(toy):
    most = LIMITS["Earlier attempts in a brief"]
    set_failed_builds(toy, most + 40)
    brief = toy.capped("hypothesis", "brief").stdout
    set_failed_builds(toy, 0)
    attempts = re.findall(r"^- .*", section(brief, "Tried so far"), re.M)
    assert len(attempts) == most + 1 and attempts[-1].startswith("- and 41 more"), "with the bomb"


@pytest.mark.long
def test_a_session_past_the_size_of_a_message_is_refused_and_kept(toy):
    session = toy.session["session"]
    set_failed_builds(toy, 3000)
    assert toy.capped("status", session).status == 0
    set_failed_builds(toy, 4000)
    for command in ["status"], ["hypothesis", "list"]:
        ending = toy.capped(*command, session)
        assert_refused(ending, MESSAGE)
        assert "perfctl sql" in ending.stderr
    assert toy.home.sql("SELECT count(*) FROM hypotheses WHERE number > 1000") == [{"count": 4000}]
    assert "d" * 4096 in toy.perfctl("hypothesis", "show", "5000", "--json").stdout
    assert len(toy.site.json(f"/sessions/{session}")["hypotheses"]) > 4000
    set_failed_builds(toy, 0)


@pytest.mark.parametrize("row, path", [("`limit` of the sessions", "/sessions"),
                                       ("`limit` of a history", "/history")])
def test_a_page_past_a_limit_is_refused(toy, row, path):
    toy.site.json(f"{path}?limit={LIMITS[row]}")
    assert_names_limit(toy.site.json(f"{path}?limit={LIMITS[row] + 1}", status=400)["error"], row)


def test_the_page_of_a_long_patch_leaves_out_the_rest(toy):
    most = LIMITS["Lines of a patch on its page"]
    number = by_patch(toy.session)["bomb"]["number"]
    psql(toy.home, "UPDATE hypothesis SET patch = convert_to("
                   f"E'diff --git a/a b/a\\n--- a/a\\n+++ b/a\\n@@ -0,0 +1,{most + 100} @@\\n' || "
                   f"repeat(E'+kept\\n', {most}) || repeat(E'+omitted\\n', 100), 'UTF8') "
                   f"WHERE number = {number}")
    page = toy.site.get(f"/sessions/{toy.session['session']}/hypotheses/{number}").text
    assert page.count("kept") >= most - 4 and "omitted" not in page and f"{most:,}" in page


def test_a_flame_graph_of_too_many_intervals_draws_a_sample(toy):
    most = LIMITS["Continuous profiles in one flame graph"]

    def flame_of(count):
        add_intervals(toy.home, toy.session["session"], count, {"count": str(count)}, seconds=1)
        return toy.site.get(f"/profiles/flame.svg?since=24h&label=count%3D{count}").text

    assert "one interval of every" not in flame_of(most)
    assert "one interval of every 20." in flame_of(20 * most)


def connect(site):
    return socket.create_connection(("127.0.0.1", site.port), timeout=120)


def is_answered(site):
    with contextlib.suppress(ConnectionError):
        return site.ask("/healthz").status == 200


@pytest.mark.long
def test_idle_connections_fill_the_dashboard_only_until_they_are_closed(toy):
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(connect(toy.site)) for _ in range(LIMITS["Connections"])]
        assert not is_answered(toy.site)
        toy.perfctl("list")
        assert all(connection.recv(1) == b"" for connection in idle)
        wait_for(lambda: is_answered(toy.site), "room for a connection")


@pytest.mark.long
def test_an_artifact_past_the_limit_is_left_to_the_command(toy, tmp_path):
    row = "A log or artifact to download"
    large = tmp_path / "large"
    large.write_bytes(b"x" * (LIMITS[row] + 1))
    name = hashlib.blake2b(large.read_bytes(), digest_size=32).hexdigest()
    stored = toy.home.path / "blobs" / name
    run("zstd", "--quiet", "--rm", large, "-o", stored)
    session = toy.session["session"]
    psql(toy.home, f"INSERT INTO artifact VALUES ('{session}', 'large', '{name}', false)")
    page = toy.site.get(f"/sessions/{session}/artifacts/large", status=500).text
    assert "perfctl artifact get" in page
    assert_names_limit(page.partition("limit of")[2][:20], row)
    toy.perfctl("artifact", "get", "large", "-o", large)
    assert large.stat().st_size == LIMITS[row] + 1
    large.unlink()


def test_a_range_of_too_many_commits_is_refused(toy):
    row = "Commits of one `track`"
    commit = "commit refs/heads/many\ncommitter a <a@perfctl.invalid> 0 +0000\ndata 0\n"
    toy.git("fast-import", "--quiet", input=f"{commit}from HEAD^0\n" + commit * LIMITS[row])
    ending = toy.capped("track", "HEAD..many")
    assert ending.status == 2 and f"takes {LIMITS[row]};" in ending.stderr, ending
