"""`perf-agent noise`, `tune` and `untune`. Tuning only ever sees a made-up /sys."""

import json
import os

import pytest

from programs import BIN, run

CPUS = "sys/devices/system/cpu"
FOUND = {
    f"{CPUS}/cpu0/cpufreq/scaling_governor": "powersave",
    f"{CPUS}/cpu1/cpufreq/scaling_governor": "schedutil",
    f"{CPUS}/cpu2/cpufreq/scaling_governor": "performance",
    f"{CPUS}/intel_pstate/no_turbo": "0",
    f"{CPUS}/smt/control": "on",
    "proc/sys/kernel/nmi_watchdog": "1",
    "proc/sys/kernel/randomize_va_space": "2",
}
QUIET = dict(zip(FOUND, ["performance", "performance", "performance", "1", "off", "0", "2"]))


class Host:
    def __init__(self, folder):
        self.root = folder / "root [1]"
        self.state = folder / "state"
        self.env = dict(os.environ, PERFCTL_HOST_LOCK=str(folder / "host.lock"))
        self.set(FOUND)

    def set(self, values):
        for name, value in values.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(value + "\n")

    def values(self):
        return {name: (self.root / name).read_text().strip() for name in FOUND}

    def agent(self, *arguments, **options):
        return run(BIN / "perf-agent", *arguments, env=self.env, **options)

    def tune(self, *arguments, **options):
        return self.agent("tune", "--root", self.root, "--state-dir", self.state, *arguments,
                          **options)

    def untune(self, *arguments, **options):
        return self.agent("untune", "--state-dir", self.state, *arguments, **options)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_tuning_is_undone_in_reverse(host):
    tuned = json.loads(host.tune("--json").stdout)
    assert [change["name"] for change in tuned] == [
        "governor", "governor", "turbo", "watchdog", "smt"]
    assert host.values() == QUIET
    restored = json.loads(host.untune("--json").stdout)
    assert [change["path"] for change in restored] == [change["path"] for change in tuned[::-1]]
    assert host.values() == FOUND
    assert "Nothing to put back" in host.untune().stdout


def test_tuning_again_keeps_what_was_found_first(host):
    host.tune("--keep", "smt,turbo")
    assert host.values()[f"{CPUS}/smt/control"] == "on"
    host.set({f"{CPUS}/cpu0/cpufreq/scaling_governor": "ondemand"})
    assert "ondemand -> performance" in host.tune().stdout
    assert "Nothing to change" in host.tune().stdout
    host.untune()
    assert host.values() == FOUND


def test_a_dry_run_and_a_wrong_name_change_nothing(host):
    assert "powersave -> performance" in host.tune("--dry-run").stdout
    assert "governor, turbo" in host.tune("--keep", "hyperthreads", status=2).stderr
    assert host.values() == FOUND and not host.state.exists()


def test_smt_that_cannot_be_switched_is_left(host):
    host.set({f"{CPUS}/smt/control": "notsupported"})
    assert "smt" not in host.tune().stdout.replace(str(host.root), "")


def test_nothing_changes_unless_the_journal_is_safe(host):
    (host.state / "tuning.json").mkdir(parents=True)
    assert "tuning.json" in host.tune(status=2).stderr
    assert host.values() == FOUND


@pytest.mark.parametrize("writes_before_the_crash", [0, 2, 4])
def test_untune_mends_a_tune_that_was_killed(host, tmp_path, writes_before_the_crash):
    victim = json.loads(host.tune("--dry-run", "--json").stdout)[writes_before_the_crash]["path"]
    # The first opening of the setting reads it, and the second would write it.
    run("strace", "-o", tmp_path / "trace", "-P", victim, "-e", "inject=openat:signal=KILL:when=2",
        BIN / "perf-agent", "tune", "--root", host.root, "--state-dir", host.state,
        env=host.env, status=(-9, 137))
    assert (host.state / "tuning.json").exists()
    assert sum(host.values()[name] != FOUND[name] for name in FOUND) == writes_before_the_crash
    host.untune()
    assert host.values() == FOUND


def test_what_cannot_be_put_back_is_kept_for_another_try(host):
    host.tune()
    turbo = host.root / CPUS / "intel_pstate/no_turbo"
    turbo.unlink()
    turbo.mkdir()
    assert "1 of 5 settings" in host.untune(status=1).stderr
    turbo.rmdir()
    turbo.write_text("1\n")
    assert len(json.loads(host.untune("--json").stdout)) == 1
    assert host.values() == FOUND


def test_noise_says_what_the_host_can_resolve(host):
    report = json.loads(host.agent("noise", "--duration", "500ms", "--json").stdout)
    assert report["noise_pct"] == max(report["workload_noise_pct"].values()) > 0
    assert report["resolvable_gain_pct"] > 0 and report["runs"] == 25
    pairs = [need["pairs"] for need in report["pairs_needed"]]
    assert pairs == sorted(pairs, reverse=True) and pairs[-1] > 0
    assert "can resolve a gain of" in host.agent("noise", "--duration", "100ms").stdout


@pytest.mark.parametrize("arguments, cause", [
    (["noise", "--duration", "5"], "unit"),
    (["noise", "--duration", "1ms"], "between"),
    (["noise", "--cpus", "1000"], "lscpu"),
    (["run", "--cpus", "two"], "--cpus"),
    (["run", "--state-dir", "/nonexistent"], "names no controller"),
])
def test_bad_options(host, arguments, cause):
    assert cause in host.agent(*arguments, status=2).stderr
