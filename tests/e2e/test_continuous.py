"""`perfctl profile --continuous`, and reading its intervals back by label and time."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

import pytest

from fleets import Fleet
from planted import FOREVER, User, build, hottest, stacks_in
from programs import wait_for
from projects import read_process

QUICKLY = ["--continuous", "--interval", "1s", "--frequency", "199", "--json"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("continuous"), "planted")


@contextlib.contextmanager
def sampling(home, pid, *labels, options=()):
    with home.spawn("profile", *QUICKLY, *options, "--pid", str(pid),
                    *(f"--label={label}" for label in labels)) as profiler:
        try:
            yield profiler
        finally:
            profiler.kill()


def stop(profiler):
    profiler.send_signal(signal.SIGTERM)
    out, err = profiler.communicate(timeout=120)
    assert profiler.returncode == 0 and "Sanitizer" not in err, err
    return json.loads(out)


def rows(home, service):
    return home.sql("SELECT * FROM perfctl.continuous_profiles"
                    f" WHERE labels->>'service' = '{service}' ORDER BY started_at")


def waiting(home):
    return sorted(home.path.glob("intervals/*.interval"))


def cpu_ns(pid):
    return int(read_process(pid, "schedstat").split()[0])


@pytest.fixture(scope="module")
def releases(shared_home, program):
    """The rows of a service whose second version spends its time elsewhere."""
    for version, mode, intervals in [("1", "cpu", 2), ("2", "lock", 1)]:
        with User(program.parent).running(program, mode) as subject:
            with sampling(shared_home, subject.pid, "service=api", f"version={version}",
                          options=["--coverage", "100%"]) as profiler:
                wait_for(lambda: sum(row["samples"] > 0 for row in rows(shared_home, "api")
                                     if row["labels"]["version"] == version) >= intervals,
                         "intervals with samples")
                second = shared_home.perfctl("profile", "--continuous", "--pid", subject.pid,
                                             status=1)
                assert "continuously already" in second.stderr
                assert stop(profiler)["waiting"] == 0
    return rows(shared_home, "api")


def test_intervals_follow_each_other_and_add_up(shared_home, releases):
    first = [row for row in releases if row["labels"]["version"] == "1"]
    assert all(a["finished_at"] == b["started_at"] for a, b in zip(first, first[1:]))
    assert first[0]["hottest"] == "hash_block"
    assert first[0]["labels"] == {"service": "api", "version": "1", "program": "planted",
                                  "host": os.uname().nodename}
    report = shared_home.json("analyze", "--label", "service=api", "--label", "version=1")
    assert hottest(report) == "hash_block"
    assert sum(t["active"] for t in report["threads"]) == sum(row["cpu_ns"] for row in first)


def test_time_ranges_split_the_intervals(shared_home, releases, tmp_path):
    def total(*choice):
        return shared_home.json("flame", "--label", "service=api", *choice, cwd=tmp_path)["total"]
    boundary = releases[1]["started_at"]
    assert total("--until", boundary) == releases[0]["cpu_ns"]
    assert total("--since", boundary) == sum(row["cpu_ns"] for row in releases[1:])
    assert total("--since", "1h") == total("--since", "2001-02-03 04:05") == total()


def test_two_periods_are_compared_at_equal_length(shared_home, releases, tmp_path):
    release = next(row["started_at"] for row in releases if row["labels"]["version"] == "2")
    by_time = shared_home.json("analyze", "--label", "service=api", "--since", release,
                               "--diff-since", "1h")
    by_label = shared_home.json("analyze", "--label", "service=api", "--label", "version=2",
                                "--diff-label", "version=1")
    assert by_time["diff"] == by_label["diff"]
    assert "its own included" in shared_home.perfctl("analyze", "--label", "service=api",
                                                     "--diff-since", "1h", status=2).stderr
    change = by_time["diff"][0]
    assert change["name"] == "hash_block" and change["after"] is None
    lengths = shared_home.sql(
        "SELECT sum(extract(epoch FROM finished_at - started_at))::float8 AS s, sum(cpu_ns)::float8"
        " AS ns FROM perfctl.continuous_profiles WHERE labels->>'service' = 'api'"
        " GROUP BY labels->>'version' ORDER BY labels->>'version'")
    shared_home.perfctl("flame", "--label", "service=api", "--since", release, "--diff-since", "1h",
                        "--flamegraph-stacks", "change.folded", cwd=tmp_path)
    before = sum(float(stack.split()[-1]) for stack in stacks_in(tmp_path / "change.folded"))
    assert before == pytest.approx(lengths[0]["ns"] * lengths[1]["s"] / lengths[0]["s"], rel=0.02)


def test_worker_processes_count_and_the_service_may_end(shared_home, program):
    with subprocess.Popen(["sh", "-c", f"{program} cpu {FOREVER} & echo $! >&2; wait"],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as master:
        worker = int(master.stderr.readline())
        try:
            with sampling(shared_home, master.pid, "service=forks") as profiler:
                wait_for(lambda: rows(shared_home, "forks"), "an interval")
                os.kill(worker, signal.SIGKILL)
                out, err = profiler.communicate(timeout=120)
        finally:
            if master.poll() is None:
                os.kill(worker, signal.SIGKILL)
    stored = rows(shared_home, "forks")
    assert profiler.returncode == 0 and "has ended" in err
    assert stored[0]["hottest"] == "hash_block" and len(stored) == json.loads(out)["intervals"]


def test_a_part_of_each_interval_stands_for_the_whole(shared_home, program):
    with User(program.parent).running(program, "cpu") as subject:
        with sampling(shared_home, subject.pid, "service=part",
                      options=["--coverage", "20%", "--frequency", "19"]) as profiler:
            wait_for(lambda: rows(shared_home, "part"), "the first interval")
            before_ns = cpu_ns(subject.pid)
            wait_for(lambda: len(rows(shared_home, "part")) >= 3, "more intervals")
            sampled_ns = cpu_ns(subject.pid) - before_ns
            stop(profiler)
    stored = shared_home.sql(
        "SELECT cpu_ns, samples, extract(epoch FROM finished_at - started_at)::float8 AS seconds"
        " FROM perfctl.continuous_profiles WHERE labels->>'service' = 'part' AND samples > 0"
        " ORDER BY started_at")
    # A sample is of 1/95 s, and a part lasts 0.2 s, or longer on a busy host.
    scales = [row["cpu_ns"] / (row["samples"] * 1e9 / 95) for row in stored]
    assert max(scales[:2]) > 3
    assert sum(row["cpu_ns"] for row in stored) > 0.4 * sampled_ns
    assert all(scale < 1.1 * max(1, row["seconds"] / 0.2) for scale, row in zip(scales, stored))


def test_an_outage_loses_nothing_and_counts_nothing_twice(folder, program):
    with Fleet(folder) as fleet, User(program.parent).running(program, "cpu") as subject:
        host = fleet.add_user("web-1")
        before_ns = cpu_ns(subject.pid)
        with sampling(host, subject.pid, "service=api") as profiler:
            wait_for(lambda: rows(fleet.home, "api"), "the first interval")
            started_ns = cpu_ns(subject.pid)
            fleet.serve.stop(signal.SIGKILL)
            wait_for(lambda: len(waiting(host)) >= 3, "intervals on disk")
            copies = shutil.copytree(host.path / "intervals", folder / "copies",
                                     ignore=lambda _, names: [n for n in names
                                                              if not n.endswith(".interval")])
            fleet.start()
            surely_sampled_ns = cpu_ns(subject.pid) - started_ns
            outcome = stop(profiler)
        used_ns = cpu_ns(subject.pid) - before_ns
        # As if their acknowledgments had been lost.
        shutil.copytree(copies, host.path / "intervals", dirs_exist_ok=True)
        (host.path / "intervals/0-torn.interval").write_bytes(b"\xff")
        assert "0-torn.interval.refused" in host.perfctl("profile", "--flush").stderr
        stored = rows(host, "api")
        assert hottest(host.json("analyze", "--since", "1h")) == "hash_block"
    assert not waiting(host) and outcome["waiting"] == 0
    assert (len(stored), sum(row["samples"] for row in stored)) == (
        outcome["intervals"], outcome["samples"])
    assert all(a["finished_at"] == b["started_at"] for a, b in zip(stored, stored[1:]))
    assert 0.5 * surely_sampled_ns < sum(row["cpu_ns"] for row in stored) < 1.2 * used_ns


@pytest.mark.parametrize("arguments, words", [
    (["profile", "--continuous", "--", "true"], "give it --pid"),
    (["profile", "--label", "a=b", "--", "true"], "go with --continuous"),
    (["profile", "--continuous", "--pid", "2147483647", "--label", "api"], "KEY=VALUE"),
    (["profile", "--continuous", "--pid", "2147483647", "--label", "a=b,c=d"], "repeat --label"),
    (["profile", "--continuous", "--pid", "2147483647", "--interval", "5ms"], "1s or more"),
    (["analyze"], "expected INPUT"),
    (["analyze", "perf.data", "--since", "1h"], "leave out perf.data"),
    (["analyze", "--since", "tuesday"], "such as 2h"),
    (["analyze", "--since", "1h", "--until", "2h"], "must be earlier"),
    (["flame", "--label", "service='; --"], "no continuous profile with service='; --"),
])
def test_bad_usage(shared_home, arguments, words):
    assert words in shared_home.perfctl(*arguments, status=2).stderr
