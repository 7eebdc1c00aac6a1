"""`perfctl compare` on real commands. Most print their own metric, so that no test hangs on
timing."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from programs import BIN, perfctl, run, wait_for

TPS = ("--metric", "TPS: ([0-9.,]+)")
# Hangs, along with a process in a session of its own, whose id is then in ./stray.
HANG = "(setsid sh -c 'echo $$ >id; mv id stray; exec sleep 600' &); sleep 600"


@pytest.fixture(autouse=True)
def private_host(tmp_path, monkeypatch):
    monkeypatch.setenv("PERFCTL_HOST_LOCK", str(tmp_path / "host.lock"))
    monkeypatch.chdir(tmp_path)


def compare(*arguments, **options):
    return json.loads(perfctl("compare", "--json", *arguments, **options).stdout)


def start(*arguments, **options):
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.Popen([BIN / "perfctl", "compare", *arguments], stdout=subprocess.PIPE,
                            text=True, start_new_session=True, **options)


def stray_is_gone():
    try:
        return ") Z " in Path(f"/proc/{int(Path('stray').read_text())}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return Path("stray").exists()


def test_a_slow_command_is_slower_and_every_format_agrees():
    done = perfctl("compare", "true", "sleep 0.1", "--name", "quick", "--export-json", "r.json",
                   "--export-csv", "r.csv", "--export-markdown", "r.md")
    result = json.loads(Path("r.json").read_text())
    assert result["verdict"] == "slower" and result["gain_high_pct"] < 0
    assert result["summary"] in done.stdout and result["summary"] in Path("r.md").read_text()
    assert "Baseline:  quick" in done.stdout and "Peak memory" in done.stdout
    slow = result["commands"][1]
    assert slow["measures"]["wall_ns"]["min"] >= 1e8 and len(slow["runs"]) == result["pairs"]
    again = json.loads(perfctl("verdict", "r.csv", "--json").stdout)
    for key in ("verdict", "pairs", "gain_pct"):
        assert again[key] == pytest.approx(result[key])


def test_counters_are_real_or_said_to_be_missing():
    result = compare("true", "true", "--runs", "2")
    cycles = result["commands"][0]["measures"]["cycles"]
    missing = any("counters are not available" in note for note in result["notes"])
    assert missing if cycles is None else cycles["min"] > 0


def test_memory_is_each_commands_own():
    result = compare("true", "dd if=/dev/zero of=/dev/null bs=50M count=1", "--runs", "2")
    small, large = (side["measures"]["peak_memory_bytes"]["max"] for side in result["commands"])
    assert small < 5e6 and 50e6 < large < 60e6


def test_a_printed_metric_is_judged_in_its_direction():
    commands = ("echo TPS: 1,000", r"printf '50%%\r\033[32mTPS: 1.25e3\033[0m\n' >&2")
    done = perfctl("compare", *commands, *TPS)
    assert "Faster by 25.0%" in done.stdout and "'1,000' is read as 1000" in done.stderr
    result = compare(*commands, *TPS, "--lower-is-better")
    assert (result["verdict"], result["gain_pct"]) == ("slower", pytest.approx(-20))


def test_timed_commands_need_not_all_print_a_p99():
    assert len(compare("echo p99: 3 ms", "true", "--runs", "3")["commands"]) == 2


def test_each_of_several_commands_gets_a_verdict_at_a_stricter_level():
    result = compare("echo TPS: 100", "echo TPS: 50", "echo TPS: 100", "echo TPS: 120", *TPS,
                     "--export-csv", "r.csv")
    assert [side["verdict"] for side in result["commands"]] == [None, "slower", "no_gain", "faster"]
    assert result["verdict"] == "faster" and result["level_pct"] == pytest.approx(100 - 2 / 3)
    assert "Faster by 20.0%" in perfctl("verdict", "r.csv").stdout


@pytest.mark.parametrize("rates, limit, status", [
    ((100, 95), "2%", 3), ((100, 95), "10%", 0), ((100, 100), "0", 0), ((100, 120), "2%", 0),
    ((100, 99.5), "0.2%", 3), ((100, 95, 120), "2%", 3)])
def test_fail_if_slower(rates, limit, status):
    commands = [f"echo TPS: {rate}" for rate in rates]
    assert compare(*commands, *TPS, "--fail-if-slower", limit, status=status)["pairs"] >= 8


def test_runs_are_prepared_warmed_up_padded_and_ordered_by_the_seed():
    def order(seed):
        result = compare(*(f"echo {side}${{#PERFCTL_PADDING}} >>log" for side in "AB"),
                         "--prepare", "echo - >>log", "--runs", "30", "--seed", seed)
        lines = Path("log").read_text().split()
        Path("log").unlink()
        rounds = 1 + 30 + len(result["commands"][0]["runs_set_aside"])
        assert lines[::2] == ["-"] * 2 * rounds
        return lines[1::2][:60]

    runs = order(7)
    assert runs == order(7) != order(8)
    rounds = list(zip(runs[::2], runs[1::2]))
    assert all(a[0] != b[0] and a[1:] == b[1:] for a, b in rounds)
    assert {a[0] for a, _ in rounds} == {"A", "B"} and len({a[1:] for a, _ in rounds}) > 20


@pytest.mark.parametrize("arguments, cause", [
    (["true", "echo oops >&2; exit 7"], "exited with status 7\noops"),
    (["true", "no-such-program"], "exited with status 127"),
    (["true", "kill -SEGV $$"], "SIGSEGV"),
    (["true", "true", "--prepare", "false"], "--prepare `false` exited with status 1"),
    (["echo TPS: 1", "echo done", *TPS], "`echo done` printed nothing that matches"),
    (["echo TPS: 1", "echo TPS: 0", *TPS], "not above zero"),
])
def test_a_failed_run_is_never_a_number(arguments, cause):
    done = perfctl("compare", *arguments, status=1)
    assert cause in done.stderr and not done.stdout


@pytest.mark.parametrize("arguments, cause", [
    ([], "COMMAND COMMAND"),
    ([" "], "command 2 is empty"),
    (["true", "--metric", "TPS"], "has 0 groups"),
    (["true", "--timeout", "5"], "--timeout"),
    (["true", "--fail-if-slower", "2"], "not a percentage"),
    (["true", "--runs", "5", "--max-pairs", "9"], "either"),
    (["true", "--json", "--csv"], "only one"),
    (["true", "--csv", "out.csv"], "--export-csv"),
    (["true", "--fail-if-slower", "2%", "--runs", "5"], "at least 8 runs"),
    (["true", "--cpus", "many"], "not a list of CPUs"),
    (["true", "--export-json", "no/such/folder/r.json"], "cannot write"),
])
def test_bad_usage_runs_nothing(arguments, cause):
    assert cause in perfctl("compare", "touch ran", *arguments, status=2).stderr
    assert not Path("ran").exists()


def test_a_time_out_ends_the_whole_tree():
    done = perfctl("compare", "true", HANG, "--timeout", "2s", status=1)
    assert "timed out after 2.00 s" in done.stderr and stray_is_gone()


def test_ctrl_c_ends_the_tree_and_reports_the_rounds_so_far():
    hang_later = f"echo >>count; if [ $(wc -l <count) -gt 4 ]; then {HANG}; fi"
    with start("true", hang_later, "--json") as child:
        wait_for(Path("stray").exists, "the command to hang")
        os.killpg(child.pid, signal.SIGINT)
        out, err = child.communicate(timeout=60)
    assert child.returncode == 1 and "interrupted after" in err and stray_is_gone()
    assert json.loads(out)["verdict"] == "inconclusive"


def test_one_comparison_waits_for_another_whose_death_ends_its_tree():
    with start("true", HANG) as first:
        wait_for(Path("stray").exists, "the command to hang")
        with start("touch ran", "true", "--runs", "1") as second:
            assert "Waiting for another" in second.stderr.readline()
            assert not Path("ran").exists()
            os.killpg(first.pid, signal.SIGKILL)
            assert second.wait(timeout=60) == 0
    wait_for(stray_is_gone, "the tree to end")


def test_gigabytes_of_output_take_bounded_memory():
    loud = "head -c 2000000000 /dev/zero; echo TPS: 200"
    inner = f"'{BIN / 'perfctl'}' compare 'echo TPS: 100' '{loud}' --metric 'TPS: (.+)' " \
            "--runs 1 --no-warm-up --csv >inner.csv"
    env = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1"}
    outer = compare("true", f"PERFCTL_HOST_LOCK=inner.lock {inner}", "--runs", "1", "--no-warm-up",
                    env=env)
    assert Path("inner.csv").read_text() == "baseline,candidate\n100,200\n"
    assert outer["commands"][1]["measures"]["peak_memory_bytes"]["max"] < 100e6


def test_a_terminal_shows_progress(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    terminal, other_end = pty.openpty()
    run_on_terminal = start("sleep 0.15", "sleep 0.15", "--runs", "2", stderr=other_end)
    assert "Baseline" in run_on_terminal.communicate(timeout=60)[0]
    os.close(other_end)
    shown = run("cat", stdin=terminal, status=None).stdout
    os.close(terminal)
    assert "Warming up" in shown and "Round 2 of at most 2" in shown and "gain so far" in shown


def test_perf_runner_is_no_command_for_people():
    assert "serves the perfctl" in run(BIN / "perf-runner", status=2).stderr


WORKERS = r"""#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Forks eight workers that stay until all have their memory. MODE says whose 16 MB they use. */
int main(int argc, char **argv)
{
    const size_t size = 16000000;
    const int is = argv[argc - 1][0];
    char *memory = mmap(0, size, PROT_READ | PROT_WRITE,
                        MAP_ANONYMOUS | (is == 'm' ? MAP_SHARED : MAP_PRIVATE), -1, 0);
    int ready[2], done[2];
    char byte = 0;
    if (pipe(ready) || pipe(done)) return 1;
    if (is != 'o') memset(memory, 1, size);
    if (is == 'b') return munmap(memory, size) || usleep(100000);
    if (is == 'v') return vfork() ? 0 : (usleep(200000), _exit(0), 0);
    for (int i = 0; i < 8; i++) {
        if (fork() == 0) {
            if (is != 'i') memset(memory, 2, size);
            close(done[1]);
            _exit(write(ready[1], &byte, 1) + read(done[0], &byte, 1));
        }
    }
    for (int i = 0; i < 8; i++) if (read(ready[0], &byte, 1) != 1) return 1;
    usleep(500000);
    close(done[1]);
    while (wait(0) > 0) {}
    return 0;
}
"""


def test_peak_memory_is_the_sum_of_the_tree_with_shared_pages_once(tmp_path):
    program = tmp_path / "workers"
    run("gcc", "-x", "c", "-", "-o", program, input=WORKERS)
    blocks = {"own": 8, "copied": 9, "inherited": 1, "mapped": 1, "brief": 1, "vforked": 1}
    result = compare(*(f"{program} {mode}" for mode in blocks), "--runs", "3", "--no-warm-up")
    assert [round(side["measures"]["peak_memory_bytes"]["median"] / 16e6)
            for side in result["commands"]] == list(blocks.values())
