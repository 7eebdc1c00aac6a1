"""Servers and load generators, one run at a time, through `check-config --run`."""

import os
import re
import signal

import pytest

from databases import running_server
from programs import run, wait_for
from projects import host_pid, is_alive
from servers import REDIS_LOAD, WRK_LOAD, ToyServer


@pytest.fixture
def server(shared_home, tmp_path):
    with ToyServer(shared_home, tmp_path / "server") as server:
        yield server


def run_once(server, *arguments, shared=None, **keys):
    server.configure(*arguments, **keys)
    if shared:
        server.share(shared)
    return server.json("check-config", "--run")


def failure_of(server, *arguments, **keys):
    server.configure(*arguments, **keys)
    return server.perfctl("check-config", "--run", status=1).stderr


@pytest.mark.parametrize("keys", [
    {},
    {"ready": None},
    {"ready": None, "mode": "daemonizes"},
    {"ready": None, "mode": "buffers"},
    {"mode": "is-deaf", "stop": "SIGINT"},
    {"command": "sleep 600 & cd . && {binary} {port} | cat; true"},
    {"command": "cp server copy && ./copy {port}; true"},
], ids=str)
def test_the_server_is_awaited_loaded_and_stopped_cleanly(server, keys):
    result = run_once(server, **keys)
    assert result["output"]["digest"]["excerpt"] == "Ready\nServed: 20"
    assert result["run"]["peak_memory_bytes"] > 64 << 20
    assert result["run"]["cpu_ns"] > 20 * 2_000_000
    assert 0 < result["run"]["tps"] < 550


def test_a_command_stops_the_server(server):
    result = run_once(server, mode="is-deaf", stop="redis-cli -p {port} quit")
    assert result["output"]["digest"]["excerpt"] == "Ready\nServed: 21"


def test_a_server_need_not_catch_the_signal(server):
    assert run_once(server, mode="has-no-handler")["output"]["digest"]["excerpt"] == "Ready"


def test_the_port_reaches_prepare_and_the_environment(server):
    server.configure(command="test $PORT = $(cat port) && {binary} $PORT", ready=None)
    server.replace("perfctl.yaml", "  service:",
                   "  env: {PORT: '{port}'}\n  prepare: echo {port} > port\n  service:")
    assert server.json("check-config", "--run")["run"]["tps"] > 0


@pytest.mark.parametrize("keys, phrases", [
    ({"mode": "refuses"}, ["exited with status 3 before it was ready", "no such data folder"]),
    ({"mode": "stalls", "timeout": "1s"}, ["not ready after 1.00 s", "Ready to accept", "loading"]),
    ({"mode": "stalls", "timeout": "1s", "ready": None}, ["nothing listened on {port}"]),
    ({"mode": "crashes"}, ["lost its server", "SIGABRT", "out of slots"]),
    ({"mode": "crashes", "run": f"{REDIS_LOAD}; sleep 600"}, ["lost its server"]),
    ({"mode": "crashes-at-the-end"}, ["SIGABRT", "while stopping"]),
    ({"mode": "errs"}, ["ERR no room", "The server printed:\nloading"]),
    ({"mode": "errs", "run": f"{REDIS_LOAD} || true"}, ["requests that failed", "ERR no room"]),
    ({"mode": "hangs-up"}, ["Server closed the connection"]),
    ({"mode": "errs", "run": WRK_LOAD, "metric": "wrk"}, ["requests that failed", "Non-2xx"]),
    ({"mode": "hangs-up", "run": WRK_LOAD, "metric": "wrk"}, ["failed", "Socket errors"]),
    ({"metric": "wrk"}, ["printed no throughput as wrk does"]),
    pytest.param({"mode": "buffers", "timeout": "5s"}, ["its port is open", "leave out"],
                 marks=pytest.mark.long),
    pytest.param({"mode": "is-deaf", "timeout": "5s"}, ["after `SIGTERM`", "service.stop"],
                 marks=pytest.mark.long),
])
def test_a_failure_fails_the_run(server, keys, phrases):
    message = failure_of(server, **keys)
    assert all(phrase in message for phrase in phrases), message


def test_an_interruption_ends_the_server(server, tmp_path):
    pid_file = tmp_path / "pid"
    server.configure(run="sleep 600",
                     command=f"cat /proc/$$/stat > {pid_file}; exec {{binary}} {{port}}")
    server.share(tmp_path)
    with server.spawn("check-config", "--run") as check:
        pid = host_pid(wait_for(lambda: pid_file.exists() and pid_file.read_text(), "the server"))
        assert is_alive(pid)
        check.send_signal(signal.SIGINT)
        assert check.wait(60) != 0
    wait_for(lambda: not is_alive(pid), "the server's end")


def read_and_kept(server, tmp_path, load, metric, **keys):
    """The result, and the generator's own output."""
    kept = tmp_path / "output"
    result = run_once(server, f"{load} 2>&1 | tee {kept}", metric, shared=tmp_path, **keys)
    return result, kept.read_text()


@pytest.mark.parametrize("flags", ["", "-q", "--csv"])
def test_redis_benchmark_counts_all_of_its_tests(server, tmp_path, flags):
    result, output = read_and_kept(server, tmp_path, f"{REDIS_LOAD},get {flags}", "redis-benchmark")
    rates = [float(a or b) for a, b in
             re.findall(r'([\d.]+) requests per second|^"[GS]ET","([\d.]+)"', output, re.M)]
    assert len(rates) == 2
    assert result["run"]["tps"] == pytest.approx(2 / (1 / rates[0] + 1 / rates[1]))
    assert result["benchmark"]["fixed_duration"] is False
    assert set(latencies(result)) == {"p50", *([] if flags == "-q" else ["latency", "p95", "p99"])}


def test_redis_benchmark_with_threads_is_refused(server):
    server.configure(f"{REDIS_LOAD} --threads 2")
    assert "every 250 ms" in server.perfctl("check-config", status=2).stderr
    server.write("load.sh", f"{REDIS_LOAD.replace('{port}', '$1')} --threads 2\n")
    server.commit()
    assert "every 250 ms" in failure_of(server, "sh load.sh {port}")


def latencies(result):
    return {each["name"]: each["value"] for each in result["output"]["readings"]
            if re.fullmatch(r"latency|p\d+", each["name"])}


def test_wrk(server, tmp_path):
    result, output = read_and_kept(server, tmp_path, f"{WRK_LOAD} --latency", "wrk")
    assert f"Requests/sec: {result['run']['tps']:9.2f}" in output
    assert result["benchmark"]["fixed_duration"] is True
    assert set(latencies(result)) == {"latency", "p50", "p99"}
    assert latencies(result)["p99"] >= latencies(result)["p50"] > 1e6


@pytest.fixture(scope="module")
def database():
    """The libpq variables for a PostgreSQL of the test's own."""
    with running_server() as postgres:
        env = {**os.environ, "PGHOST": str(postgres.folder), "PGUSER": "admin", "PGPORT": "5432",
               "PGDATABASE": "postgres"}
        run("pgbench", "-i", "-I", "dt", env=env)
        yield env


def read_saved(project, metric, command, env=None, status=0):
    """Runs a real tool, and has its output read."""
    project.write("perfctl.yaml", f"build: {{command: make, binary: x}}\nbehavior: unchecked\n"
                  f"benchmark: {{run: '{command} # {{binary}}', metric: {metric}}}\n")
    output = run("sh", "-c", f"{command} 2>&1", env=env, cwd=project.path, status=None).stdout
    project.write("output", output)
    if status != 0:
        return project.perfctl("check-config", "--output", "output", status=status).stderr
    config = project.json("check-config", "--output", "output")
    return config["output"]["metric"]["value"], config["benchmark"]["fixed_duration"], output


@pytest.mark.parametrize("flags, is_timed", [
    ("-t 20", False), ("-t 5 -C -r", False), ("-T 1 -P 1 -f query.sql@2", True)])
def test_pgbench(project, database, flags, is_timed):
    project.write("query.sql", "SELECT 1;")
    tps, fixed, output = read_saved(project, "pgbench", f"pgbench -n -f query.sql {flags}",
                                    database)
    assert f"\ntps = {tps:.6f} (" in output and fixed is is_timed


@pytest.mark.parametrize("state, flags, sign", [
    ("40001", "-T 1", "failed transactions"), ("40001", "-t 60", "actually processed"),
    ("22012", "-t 60", "aborted")])
def test_pgbench_with_failures(project, database, state, flags, sign):
    project.write("query.sql", f"DO $$ BEGIN RAISE SQLSTATE '{state}'; END $$;")
    project.write("fine.sql", "SELECT 1;")
    message = read_saved(project, "pgbench", f"pgbench -n {flags} -f query.sql -f fine.sql",
                         database, status=2)
    assert "requests that failed" in message and sign in message.splitlines()[0]


def test_latencies_of_pgbench_and_sysbench(project, database):
    project.write("query.sql", "SELECT pg_sleep(0.002);")
    for metric, command, patterns in [
            ("pgbench", "pgbench -n -r -t 9 -f query.sql -f query.sql",
             {"latency": r"\nlatency average = (\S+) ms"}),
            ("sysbench", "sysbench cpu --time=0 --events=20 --percentile=99 run",
             {"latency": r"avg: +(\S+)", "p99": r"99th percentile: +(\S+)"})]:
        output = read_saved(project, metric, command, database)[2]
        assert latencies(project.json("check-config", "--output", "output")) == pytest.approx(
            {name: 1e6 * float(re.search(each, output)[1]) for name, each in patterns.items()})


def sysbench_on(database):
    return (f"sysbench --db-driver=pgsql --pgsql-host={database['PGHOST']} --pgsql-user=admin "
            "--pgsql-db=postgres --time=0 --events=30")


@pytest.mark.parametrize("test, pattern, is_timed", [
    ("cpu --time=0 --events=50", r"events per second: +([\d.]+)", False),
    ("memory --memory-total-size=64M", r"\(\s*([\d.]+) per second", None),
    ("threads --time=1", r"total number of events: +(\d+)", True)])
def test_sysbench(project, test, pattern, is_timed):
    tps, fixed, output = read_saved(project, "sysbench", f"sysbench {test} run")
    seconds = float(re.search(r"total time: +([\d.]+)", output)[1]) if "threads " in test else 1
    assert tps == pytest.approx(float(re.search(pattern, output)[1]) / seconds)
    assert fixed is is_timed


def test_sysbench_on_a_database(project, database):
    oltp = f"{sysbench_on(database)} --table-size=100 oltp_read_only"
    run("sh", "-c", f"{oltp} prepare", env=database)
    tps, _, output = read_saved(project, "sysbench", f"{oltp} run", database)
    assert re.search(rf"transactions: +30 +\({tps:.2f} per sec", output)

    project.write("conflict.lua", """
function thread_init() connection = sysbench.sql.driver():connect() end
function event()
  odd = not odd
  if odd then connection:query("DO $$ BEGIN RAISE SQLSTATE '40P01'; END $$") end
  connection:query("SELECT 1")
end
""")
    message = read_saved(project, "sysbench", f"{sysbench_on(database)} conflict.lua run", database,
                         status=2)
    assert "ignored errors" in message.splitlines()[0]
