#!/usr/bin/python3
"""`perfctl compare` beside hyperfine: what a run costs, and how often each misleads.

hyperfine gives no verdict, so its summary ("1.05 ± 0.03 times faster") is read in two ways: by the
command that it names, and by whether the ratio is further from 1 than the ± figure.
"""

import argparse
import json
import math
import os
import statistics
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from timing import PERFCTL, report, run_once, scratch

RUNS = 1000
STEPS = 10_000_000
WORKLOAD = """
#include <stdlib.h>
static unsigned table[1 << 16];
int main(int argc, char **argv)
{
    unsigned state = 1;
    for (long steps = atol(argv[1]); steps > 0; steps--) {
        state = state * 1664525 + 1013904223;
        table[state >> 16] += state;
    }
    return table[argc] == 1;
}
"""


def ours(folder: Path, *arguments: str) -> Any:
    run_once([PERFCTL, "compare", "--json", *arguments], folder / "result.json")
    return json.loads((folder / "result.json").read_text())


def theirs(folder: Path, *arguments: str) -> Any:
    run_once(["sh", "-c", 'exec hyperfine "$@" 2>/dev/null', "sh", "-N", "--warmup", "1",
              "--export-json", folder / "result.json", *arguments])
    return json.loads((folder / "result.json").read_text())["results"]


def cost_per_run(folder: Path) -> bool:
    """What each reports for `true`, and what each spends on a run, all told."""
    runs = ("true", "true", "--runs", str(RUNS))
    reported, spent = [], []
    for _ in range(9):
        our_median = ours(folder, *runs)["commands"][0]["measures"]["wall_ns"]["median"] / 1e9
        reported.append(our_median / theirs(folder, *runs)[0]["median"])
        our_total = run_once([PERFCTL, "compare", *runs]).seconds
        their_total = run_once(f"hyperfine -N --warmup 1 {' '.join(runs)} 2>&1").seconds
        spent.append(our_total / their_total)
        print(f"  a run takes {our_total / 2 / RUNS * 1e6:.0f} us here, "
              f"{their_total / 2 / RUNS * 1e6:.0f} us in hyperfine", flush=True)
    return all([report(f"{what}, as a share of hyperfine's", 100 * statistics.median(ratios), "%",
                       at_most=100)
                for what, ratios in (("Time reported for `true`", reported),
                                     ("Time spent per run", spent))])


def hyperfine_readings(first: Any, second: Any) -> tuple[str, str]:
    ratio = first["mean"] / second["mean"]
    spread = ratio * math.hypot(*(side["stddev"] / side["mean"] for side in (first, second)))
    named = "faster" if ratio > 1 else "slower"
    return named if abs(ratio - 1) > 0.01 else "no_gain", \
        named if abs(ratio - 1) > spread else "inconclusive"


def trial(folder: Path, title: str, gain: float, times: int) -> dict[str, Counter[str]]:
    """Both tools get the same two commands, and at most the same number of runs."""
    commands = [f"{folder / 'workload'} {steps}" for steps in (STEPS, round(STEPS / (1 + gain)))]
    readers = ("perfctl", "hyperfine, by name (over 1%)", "hyperfine, beyond its ±")
    calls: dict[str, Counter[str]] = {reader: Counter() for reader in readers}
    seconds = [0.0, 0.0]
    for _ in range(times):
        start = time.perf_counter()
        verdict = ours(folder, *commands)["verdict"]
        middle = time.perf_counter()
        readings = hyperfine_readings(*theirs(folder, *commands, "--runs", "60"))
        seconds = [seconds[0] + middle - start, seconds[1] + time.perf_counter() - middle]
        for reader, call in zip(readers, (verdict, *readings)):
            calls[reader][call] += 1
    print(f"{title}, {times} times ({seconds[0] / times:.1f} s each here, "
          f"{seconds[1] / times:.1f} s in hyperfine):")
    for reader, counts in calls.items():
        print(f"  {reader:<30}", ", ".join(f"{n} {call}" for call, n in sorted(counts.items())))
    return calls


def how_often_each_misleads(folder: Path, times: int) -> None:
    (folder / "workload.c").write_text(WORKLOAD)
    run_once(["cc", "-O2", folder / "workload.c", "-o", folder / "workload"])
    for reader, counts in trial(folder, "A/A", 0, times).items():
        report(f"A/A called different by {reader}",
               100 * (counts["faster"] + counts["slower"]) / times, "%")
    for reader, counts in trial(folder, "A/B with 15% more speed", 0.15, times).items():
        report(f"A/B not called faster by {reader}", 100 - 100 * counts["faster"] / times, "%")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50, help="of each kind; 0 skips them")
    trials = parser.parse_args().trials
    with scratch() as folder:
        os.environ.setdefault("PERFCTL_HOST_LOCK", str(folder / "host.lock"))
        met = cost_per_run(folder)
        if trials > 0:
            how_often_each_misleads(folder, trials)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
