"""The ways in which PostgreSQL, and an idle link, can surprise a controller."""

import subprocess
import time
from pathlib import Path

import pytest

from databases import PROGRAMS, running_server
from faults import Lab
from programs import run, wait_for
from projects import Home, Toy, reachable_folder

LOCK = "x'7065726663746c'::bigint"


@pytest.fixture(scope="module")
def lab():
    with reachable_folder() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LC_ALL", "xx_XX.UTF-8")
        patch.setenv("PGOPTIONS", "-c synchronous_commit=off")
        with Lab(folder, from_scratch=True) as lab:
            patch.undo()
            lab.add("box", "build,trace,measure")
            yield lab


def psql(lab, script):
    return run("psql", "--no-psqlrc", "-qAt", "-c", script, lab.database_url()).stdout.strip()


def test_the_callers_environment_does_not_reach_the_cluster(lab):
    assert psql(lab, "SELECT string_agg(setting, ' ' ORDER BY name) FROM pg_settings WHERE name IN "
                     "('checkpoint_timeout', 'fsync', 'listen_addresses', 'server_encoding',"
                     " 'synchronous_commit')") == "86400 on  UTF8 on"


def test_no_function_keeps_a_later_migration_from_altering_a_table(lab):
    """PostgreSQL 15.20 refuses that where a function with a parsed body takes the table's row."""
    of_rows = ("SELECT proname FROM pg_proc JOIN pg_class ON reltype = ANY (proargtypes) "
               "WHERE relnamespace = 'perfctl_data'::regnamespace AND prosqlbody IS ")
    assert "is_held" in psql(lab, of_rows + "NULL")
    assert psql(lab, of_rows + "NOT NULL") == ""


def test_an_existing_servers_limits_and_encoding_are_not_taken_on_trust():
    with running_server() as server, reachable_folder() as folder, Home(folder / "home") as home:
        server.sql("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
        home.env["PERFCTL_DATABASE_URL"] = server.url(database="latin")
        assert "--encoding=UTF8" in home.perfctl("list", status=1).stderr

        home.env["PERFCTL_DATABASE_URL"] = server.add_database("strict")
        server.sql("ALTER ROLE strict SET statement_timeout = '2s'")
        server.sql("CREATE FUNCTION check_limit() RETURNS event_trigger LANGUAGE plpgsql AS"
                   " $$ BEGIN ASSERT current_setting('statement_timeout') = '0'; END $$;"
                   "CREATE EVENT TRIGGER migrating ON ddl_command_start"
                   " EXECUTE FUNCTION check_limit()", database="strict")
        assert home.json("list") == []


@pytest.mark.skipif(int(PROGRAMS.parent.name) < 17, reason="PostgreSQL 17 brought the setting")
def test_a_servers_limit_on_transactions_is_lifted():
    with running_server() as server, reachable_folder() as folder, Home(folder / "home") as home:
        home.env["PERFCTL_DATABASE_URL"] = server.add_database("strict")
        server.sql("CREATE FUNCTION check_limit() RETURNS event_trigger LANGUAGE plpgsql AS"
                   " $$ BEGIN ASSERT current_setting('transaction_timeout') = '0'; END $$;"
                   "CREATE EVENT TRIGGER migrating ON ddl_command_start"
                   " EXECUTE FUNCTION check_limit()", database="strict")
        server.sql("ALTER DATABASE strict SET transaction_timeout = '1min'")
        assert home.sql("SELECT current_setting('transaction_timeout') AS ms") == [{"ms": "0"}]


def test_output_of_any_bytes_is_stored(lab):
    with Toy(lab.user, lab.folder / "bytes") as toy:
        toy.configure("command: make", r'''command: "printf 'a\\377b\\0c\\n'; false"''')
        assert r"a\xffb\x00c" in toy.start(status=1)["detail"]


@pytest.mark.long
def test_a_result_that_the_database_refuses_fails_its_task_and_keeps_no_part(lab):
    psql(lab, "ALTER TABLE perfctl_data.run ADD CONSTRAINT picky CHECK (sequence < 2) NOT VALID")
    with Toy(lab.user, lab.folder / "refused") as toy:
        session = toy.start(status=1)
        psql(lab, "ALTER TABLE perfctl_data.run DROP CONSTRAINT picky")
        assert "picky" in session["detail"] and toy.rows("runs", session) == []
        assert toy.json("resume", status=3)["baseline_tps"] == 25000


@pytest.mark.long
def test_a_result_waits_while_the_database_is_read_only(lab):
    def set_read_only(value):
        psql(lab, f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        psql(lab, "SELECT pg_reload_conf()")
        wait_for(lambda: psql(lab, "SHOW transaction_read_only") == value, "the setting")

    trial = lab.trial("read-only")
    trial.begin_and_hold("measure")
    set_read_only("on")
    trial.release("measure")
    wait_for((lab.fleet.agents["box"].state / "spooled-result").exists, "the result")
    lab.fleet.serve.wait_for_log("read-only transaction")
    set_read_only("off")
    trial.finish()
    assert trial.tasks("attempts > 1") == []


@pytest.mark.long
def test_a_controller_that_lost_its_lock_writes_nothing_until_it_has_it_again(lab):
    trial = lab.trial("locked-out")
    trial.begin_and_hold("measure")
    rival = subprocess.Popen(["psql", "--no-psqlrc", "-qAt", lab.database_url()], text=True,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    print(f"SELECT 'locked' FROM pg_advisory_lock({LOCK});", file=rival.stdin, flush=True)
    wait_for(lambda: psql(lab, "SELECT pid FROM pg_locks WHERE NOT granted"), "the rival to wait")
    psql(lab, "SELECT pg_terminate_backend(pid) FROM pg_locks"
              " WHERE locktype = 'advisory' AND granted")
    assert rival.stdout.readline() == "locked\n"
    runs = psql(lab, "SELECT count(*) FROM perfctl.runs")
    trial.release("measure")
    wait_for((lab.fleet.agents["box"].state / "spooled-result").exists, "the result")
    refusals = lab.fleet.serve.log().count("another perfctl controller")
    lab.fleet.serve.wait_for_log("another perfctl controller", refusals + 1)
    assert psql(lab, "SELECT count(*) FROM perfctl.runs") == runs
    rival.communicate()
    trial.finish()
    assert trial.tasks("attempts > 1") == []


def wake_ups(process):
    return sum(int(line.split()[1]) for thread in Path(f"/proc/{process.pid}/task").iterdir()
               for line in (thread / "status").read_text().splitlines()
               if line.startswith("voluntary_ctxt_switches"))


@pytest.mark.long
def test_an_agent_without_a_controller_soon_sleeps_most_of_the_time(lab):
    box = lab.fleet.agents["box"]
    lab.fleet.serve.stop()
    time.sleep(6)
    before = wake_ups(box.process)
    time.sleep(10)
    assert wake_ups(box.process) - before <= 15
    lab.fleet.start()
    wait_for(lambda: lab.fleet.agent_row("box")["status"] == "idle", "it to be back")
