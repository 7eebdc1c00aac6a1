"""One session's data: the documented questions, its verdicts, backup and restore, and gc."""

import json
import os
import re
import signal
import subprocess
import tarfile

import pytest

from dashboards import psql
from databases import provide_cluster, running_server
from fleets import Fleet
from programs import ROOT, perfctl, wait_for
from projects import Home, Toy, outcomes, reachable_folder

# A restored controller has its own agents, and its own folder.
MOVING_COLUMNS = {"agents": "name", "artifacts": "session, name, is_folder, freed_at"}


class Past:
    """A home with a session that accepted one patch and rejected two, and a backup of it."""

    def __init__(self, home, folder):
        self.home = home
        self.toy = Toy(home, folder / "toy")
        (folder / "state").write_text("a fixture")
        self.toy.configure("benchmark:", f"benchmark:\n  fixtures: {{state: {folder}/state}}")
        self.toy.speed_up_parse()
        self.toy.edit_patch("slow", "toy.c", "spend(12)", "spend(20)")
        self.toy.edit_patch("wrong", "toy.c", "* 31 + 3", "* 31 + 4", "Tab\there, \\N and ü")
        self.session = self.toy.start()
        self.backup = folder / "past.backup"
        home.perfctl("db", "backup", self.backup)
        self.views = every_view(home)


def every_view(home):
    names = [row["viewname"] for row in
             home.sql("SELECT viewname FROM pg_views WHERE schemaname = 'perfctl'")]
    query = " UNION ALL ".join(
        f"SELECT '{name}' AS view, to_jsonb(v)::text AS row "
        f"FROM (SELECT {MOVING_COLUMNS.get(name, '*')} FROM {name}) v" for name in names)
    return sorted((row["view"], row["row"]) for row in home.sql(query))


@pytest.fixture(scope="module")
def past():
    with reachable_folder() as folder, Home(folder) as home:
        provide_cluster(home)
        yield Past(home, folder)


@pytest.fixture(scope="module")
def server():
    with running_server() as server:
        yield server


def go_on(past, home, patch_folder):
    """Resumes the session in another home, with one more patch."""
    session = past.session["session"]
    past.toy.speed_up_check().rename(patch_folder / "check.patch")
    home.perfctl("hypothesis", "add", "--session", session, "--patch", patch_folder / "check.patch",
                 cwd=past.toy.path)
    resumed = home.json("resume", session, cwd=past.toy.path, status=3)
    assert outcomes(resumed)["check"] == ("accepted", "faster")
    assert resumed["improvement_pct"] == pytest.approx(300)


def test_every_documented_question_has_an_answer(past):
    questions = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.S)
    assert len(questions) == 10
    answers = [past.home.sql(question) for question in questions]
    assert all(answers)
    assert [(row["status"], row["gain_pct"]) for row in answers[0]
            if row["gain_pct"]] == [("accepted", 100)]
    assert [row["share_pct"] for row in answers[3]] == [100]
    assert answers[4][0]["name"] == "parse"


def test_every_verdict_follows_from_the_runs(past):
    comparisons = past.toy.rows("comparisons", past.session)
    assert {row["verdict"] for row in comparisons} == {"faster", "slower"}
    for row in comparisons:
        which = f"(session, revision, purpose) = {row['session'], row['revision'], row['purpose']}"
        pairs = past.home.perfctl(
            "sql", "--csv", f"SELECT baseline, candidate FROM pairs WHERE {which} ORDER BY pair")
        from_runs = past.home.perfctl("sql", "--csv", f"""
            SELECT max(tps) FILTER (WHERE side = 'baseline') AS baseline,
                   max(tps) FILTER (WHERE side = 'candidate') AS candidate
            FROM runs WHERE counted AND {which} GROUP BY task, round ORDER BY task, round""")
        assert pairs.stdout == from_runs.stdout
        verdict = perfctl(
            "verdict", "-", "--json", "--min-pairs", row["pairs"], "--max-pairs", row["pairs"],
            "--rule", row["rule"], f"--min-gain={row['min_gain_pct']}%",
            f"--false-accept={row['false_accept_pct']}%", input=pairs.stdout)
        again = json.loads(verdict.stdout)
        for key in ("verdict", "pairs", "gain_pct", "gain_low_pct", "gain_high_pct"):
            assert again[key] == pytest.approx(row[key])


def test_each_run_has_its_readings_and_each_pair_its_id(past):
    runs = past.toy.rows("runs", past.session)
    readings = past.toy.rows("readings", past.session)
    assert {(row["task"], row["run"], row["metric"]):
            (row["value"], row["unit"], row["better"], row["is_goal"]) for row in readings} == {
        (run["task"], run["run"], metric): reading for run in runs for metric, reading in {
            "throughput": (run["tps"], "1/s", "higher", True),
            "wall": (run["wall_ns"], "ns", "lower", False),
            "cpu": (run["user_ns"] + run["system_ns"], "ns", "lower", False),
            "memory": (run["peak_memory_bytes"], "bytes", "lower", False)}.items()}
    pairs = past.toy.rows("pairs", past.session)
    assert len(readings) == 4 * len(runs) > 8 * len(pairs) > 0
    assert sorted((run["pair_id"], run["side"], run["tps"]) for run in runs if run["pair_id"]) == (
        sorted((pair["pair_id"], side, pair[side]) for pair in pairs
               for side in ("baseline", "candidate")))


def test_a_backup_moves_to_a_shared_server(past, server, home, folder):
    home.env["PERFCTL_DATABASE_URL"] = server.add_database("moved")
    home.perfctl("list")
    assert home.json("db", "restore", past.backup)["sessions"] == 1
    assert every_view(home) == past.views
    artifacts = home.json("report", past.session["session"])["artifacts"]
    assert all(path.startswith(str(home.path)) and os.path.exists(path)
               for path in artifacts.values() if path)
    assert "never overwritten" in home.perfctl("db", "restore", past.backup, status=2).stderr
    assert every_view(home) == past.views
    assert not list(home.path.glob("sessions/*/environment*"))


def test_a_restore_to_a_server_names_the_controller_in_its_way(past, server):
    past.home.perfctl("list")
    refused = past.home.perfctl("db", "restore", past.backup, "--database", server.url(), status=2)
    assert "perfctl shutdown" in refused.stderr


def test_only_the_table_of_sessions_is_cut_short_and_says_so(past, home):
    home.perfctl("db", "restore", past.backup)
    home.perfctl("list")
    for table, key in ("session", "id"), ("revision", "session"):
        psql(home, f"""
            INSERT INTO {table} SELECT twin.* FROM {table} t, generate_series(1, 50) i,
              jsonb_populate_record(t, jsonb_build_object('{key}', lpad(i::text, 8, '0'))) twin""")
    assert len(home.json("list")) == 51
    assert "newest 50" in home.perfctl("list").stderr


def test_a_backup_overwrites_no_file(past):
    before = past.backup.read_bytes()
    assert "exists" in past.home.perfctl("db", "backup", past.backup, status=2).stderr
    assert past.backup.read_bytes() == before and past.backup.stat().st_mode & 0o077 == 0


def test_a_damaged_backup_restores_nothing(past, server, home, folder):
    home.env["PERFCTL_DATABASE_URL"] = server.add_database("damaged")
    whole = past.backup.read_bytes()
    with tarfile.open(past.backup) as archive:
        last = archive.getmembers()[-1]
    flipped = bytearray(whole)
    flipped[last.offset_data + last.size // 2] ^= 1
    for content in (b"", b"text", whole[:700], whole[:last.offset], flipped):
        (folder / "bad").write_bytes(content)
        assert "cannot restore" in home.perfctl("db", "restore", folder / "bad", status=2).stderr
    assert server.sql("SELECT count(*) FROM pg_namespace WHERE nspname ~ 'perfctl'",
                      database="damaged") == "0"


def test_gc_frees_only_what_no_result_and_no_resumption_needs(past, home, folder):
    def freed(*flags):
        report = home.json("gc", *flags)
        return {row["kind"]: row["count"] for row in report["freed"]}

    def blobs():
        return {path.name for path in (home.path / "blobs").iterdir() if path.is_file()}

    home.perfctl("db", "restore", past.backup)
    (home.path / "blobs" / ("5" * 64)).write_text("no row names this")
    for path in (home.path / "blobs").iterdir():
        os.utime(path, (0, 0))
    before = blobs()
    assert freed() == {}
    planned = freed("--older-than", "0", "--dry-run")
    assert planned.keys() == {"traces", "builds"} and blobs() == before
    assert sum(freed("--max-size", "0", "--dry-run").values()) == sum(planned.values())
    assert freed("--older-than", "0") == planned
    assert len(before - blobs()) == sum(planned.values()) and "5" * 64 in blobs()
    (home.path / "blobs" / ("6" * 64)).write_text("this is on its way in")
    before = blobs()
    assert freed("--older-than", "0", "--unnamed").keys() == {"unnamed blobs"}
    rows = psql(home, "SELECT query_to_xml(format('SELECT t::text FROM %I t', tablename), true,"
                      " true, '') FROM pg_tables WHERE schemaname = 'perfctl_data'")
    named = {name for name in before if name in rows or name.encode().hex() in rows}
    assert blobs() == named | {"6" * 64}

    def results(views):
        return [row for row in views if row[0] != "artifacts"]
    assert results(every_view(home)) == results(past.views)
    session = past.session["session"]
    assert "gc" in home.perfctl("artifact", "get", "uftrace.data", "--session", session, cwd=folder,
                                status=1).stderr
    home.perfctl("report", session, "--html", folder / "report.html")
    go_on(past, home, folder)

    assert {"sources", "fixtures", "workspaces"} <= freed("--older-than", "0", "--close").keys()
    assert "closed" in home.perfctl("resume", session, cwd=past.toy.path, status=2).stderr
    assert home.json("report", session)["improvement_pct"] == pytest.approx(300)


class Heavy(Toy):
    """A toy whose program holds 20 MB that do not compress."""
    SIZE = 20 << 20

    def __init__(self, home, folder):
        super().__init__(home, folder / "toy")
        (folder / "ballast").write_bytes(os.urandom(self.SIZE))
        self.write("ballast.s", f'.section .rodata\n.incbin "{folder}/ballast"\n')
        self.replace("Makefile", "-o toy toy.o", "-o toy toy.o ballast.s -z noexecstack")
        self.commit()

    def copies(self, *folders):
        listing = subprocess.run(["du", "-scb", *folders], cwd=self.home.path, capture_output=True)
        return int(listing.stdout.split()[-2]) / self.SIZE

    def agents_copies(self):
        return self.copies("agents")


@pytest.mark.long
def test_a_running_session_holds_few_copies_of_a_large_binary(home, folder):
    """Four builds are stored, and each of the two programs in use has a copy and a spare."""
    toy = Heavy(home, folder)
    toy.configure("command: make",
                  "command: test ! -e toy || cmp toy twin && make && ln -f toy twin")
    toy.speed_up_parse()
    start = toy.spawn("start", "--target-gain", "200%")
    seen = []
    wait_for(lambda: seen.append(toy.copies("agents", "blobs")) or start.poll() is not None,
             "the session to end", seconds=300)
    assert 4 < max(seen) < 8.5
    [build] = toy.rows("tasks", toy.json("status"), "label LIKE '%Parse: building'")
    log = toy.perfctl("task", "log", build["id"]).stdout
    assert "on top of" in log and "from scratch" not in log


@pytest.mark.long
def test_a_home_at_rest_holds_few_copies_of_a_large_binary(home, folder):
    toy = Heavy(home, folder)
    toy.speed_up_parse()
    toy.start("--target-gain", "200%")
    assert toy.agents_copies() < 2
    toy.speed_up_check()
    assert toy.json("resume")["final_tps"] == pytest.approx(100000)
    assert toy.agents_copies() < 2

    toy.perfctl("track", "--pairs", "8")
    assert toy.agents_copies() > 3
    home.perfctl("shutdown")
    assert toy.agents_copies() < 2


@pytest.mark.long
def test_a_home_at_rest_keeps_the_builds_that_were_slow(home, folder):
    toy = Heavy(home, folder)
    toy.share(folder / "marks")
    toy.configure("command: make", f"command: if mkdir {folder}/marks/1; then sleep 30; fi; make")
    toy.speed_up_parse()
    toy.start("--target-gain", "200%")
    toy.speed_up_check()
    session = toy.json("resume")
    [build] = toy.rows("tasks", session, "label LIKE '%Check: building'")
    log = toy.perfctl("task", "log", build["id"]).stdout
    assert "on top of" in log and "from scratch" not in log


def test_gc_deletes_old_continuous_profiles_only_when_asked(home):
    def left():
        rows = home.sql("SELECT pid FROM perfctl.continuous_profiles ORDER BY pid")
        blobs = sorted(path.name[0] for path in (home.path / "blobs").iterdir() if path.is_file())
        return [row["pid"] for row in rows], blobs

    home.perfctl("list")
    for pid, days, blob in (1, 9, "a"), (2, 9, "b"), (3, 1, "b"), (4, 1, "c"):
        (home.path / "blobs" / (blob * 64)).write_text("a profile")
        psql(home, "INSERT INTO continuous_profile (token, labels, host, pid, program, started_at,"
                   "    finished_at, samples, cpu_ns, blob) "
                   f"SELECT '{pid}', '{{}}', 'host', {pid}, 'toy', at, at, 1, 1, '{blob * 64}' "
                   f"FROM (SELECT now() - interval '{days} days' AS at) x")
    home.perfctl("gc", "--max-size", "0")
    assert "continuous profiles" in home.perfctl("gc", "--continuous", "--dry-run").stdout
    assert left() == ([1, 2, 3, 4], ["a", "b", "c"])
    assert "Deleted 2 intervals" in home.perfctl("gc", "--continuous", "--max-size", "0").stdout
    assert left() == ([3, 4], ["b", "c"])


def test_gc_frees_the_scratch_of_a_killed_command_only(past, folder):
    def start(name):
        config = past.toy.path / f"{name}.yaml"
        config.write_text(f"build: {{command: touch {folder}/{name}; sleep 600, binary: x}}\n"
                          "benchmark: {run: '{binary}'}\nbehavior: unchecked\n"
                          f"sandbox: {{writable: [{folder}]}}\n")
        command = past.toy.spawn("check-config", "--run", config)
        wait_for((folder / name).exists, "the build")
        config.unlink()
        return command

    with start("killed") as killed, start("living") as living:
        killed.kill()
        killed.wait()
        report = past.home.json("gc")
        living.send_signal(signal.SIGINT)
    assert [(row["kind"], row["count"]) for row in report["freed"]] == [("scratch folders", 1)]


def test_a_failed_or_needless_migration_changes_nothing(server, home):
    home.env["PERFCTL_DATABASE_URL"] = server.add_database("blocked")
    own = {"user": "blocked", "database": "blocked"}
    tables = "SELECT string_agg(tablename, ',' ORDER BY tablename) FROM pg_tables " \
             "WHERE schemaname = 'perfctl_data'"
    server.sql("CREATE SCHEMA perfctl_data; CREATE TABLE perfctl_data.tuning ()", **own)
    assert "tuning" in home.perfctl("list", status=1).stderr
    assert server.sql(tables, **own) == "tuning"

    server.sql("ALTER TABLE perfctl_data.tuning RENAME TO migration;"
               "ALTER TABLE perfctl_data.migration ADD number integer;"
               "INSERT INTO perfctl_data.migration VALUES (999)", **own)
    assert "schema version 999" in home.perfctl("list", status=1).stderr
    server.sql("UPDATE perfctl_data.migration SET number = 11", **own)
    assert "no upgrade" in home.perfctl("list", status=1).stderr
    assert server.sql(tables, **own) == "migration"


def test_a_cluster_of_an_older_postgresql_is_left_alone(past, empty_home):
    home = empty_home
    data = home.path / "postgres/data"
    data.mkdir(parents=True)
    (data / "PG_VERSION").write_text("11\n")
    for command in (["list"], ["db", "restore", past.backup]):
        message = home.perfctl(*command, status=1).stderr
        assert "postgresql-11" in message and "db backup" in message and "db restore" in message
    assert [path.name for path in data.iterdir()] == ["PG_VERSION"]


@pytest.mark.long
def test_a_backup_of_a_running_session_can_be_resumed(home, folder):
    with Toy(home, folder / "toy") as toy, Home(folder / "other") as other:
        toy.speed_up_parse()
        toy.speed_up_check()
        session = toy.json("start", "--target-gain", "290%", "--detach")
        wait_for(lambda: toy.rows("comparisons", session), "a verdict")
        home.perfctl("gc", "--older-than", "0")
        home.perfctl("db", "backup", folder / "backup")
        assert toy.json("watch")["status"] == "target_reached"
        toy.git("branch", "-D", session["branch"])
        other.perfctl("db", "restore", folder / "backup")
        assert other.json("resume", session["session"], cwd=toy.path)["status"] == "target_reached"


@pytest.mark.long
def test_on_a_fleet_upkeep_is_the_owners_and_reaches_the_agents(folder):
    with Fleet(folder) as fleet:
        agent = fleet.add_agent("all")
        user = fleet.add_user("ada")
        Toy(user, folder / "toy").start("--target-tps", "1", status=0)
        for command in (["gc"], ["db", "url"], ["db", "backup", folder / "x"],
                        ["db", "restore", folder / "x"]):
            assert "own account" in user.perfctl(*command, status=1).stderr
        assert list(agent.state.glob("work/builds/*"))
        fleet.home.perfctl("gc", "--older-than", "0")
        agent.wait_for_log("Freed ")
        assert not list(agent.state.glob("work/builds/*"))
        fleet.home.perfctl("db", "backup", folder / "x")
        assert "stop it" in fleet.home.perfctl("db", "restore", folder / "x", status=2).stderr
