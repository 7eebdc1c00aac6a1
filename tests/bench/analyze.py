#!/usr/bin/python3
"""`perfctl analyze` beside `uftrace report` and `cat`, on recordings in the page cache.

It needs 4 GB in /var/tmp. With --quick it leaves out the 3 GB recording.
"""

import os
import shutil
import sys
from pathlib import Path

from recording import make_recording
from timing import PERFCTL, Command, measure, report, scratch


def analyze(data: Path) -> Command:
    return [PERFCTL, "analyze", data, "--top", "0", "--by", "all"]


def recorded(folder: Path, megabytes: int, callees: int = 6) -> Path:
    """A recording whose writing no longer competes for the machine."""
    data = make_recording(folder, megabytes, callees)
    os.sync()
    return data


def beside_peers(data: Path, has_goals: bool) -> bool:
    times = measure({
        "perfctl analyze, every function": analyze(data),
        "perfctl analyze --json, of every thread": [*analyze(data), "--json"],
        "uftrace report": ["uftrace", "report", "-d", data],
        "cat": f"cat '{data}'/*.dat >/dev/null",
    }, output=data.parent / "output")
    ours, as_json, uftrace, cat = (timing.seconds for timing in times.values())
    report("With --json, faster than uftrace report", uftrace / as_json)
    return all([
        report("Faster than uftrace report", uftrace / ours, at_least=60 if has_goals else None),
        report("Time of cat", ours / cat, at_most=3 if has_goals else None),
    ])


def tenfold(small: Path, large: Path) -> bool:
    times = measure({"300 MB": analyze(small), "3 GB": analyze(large)},
                    output=small.parent / "output")
    return all([
        report("Time of 300 MB", times["3 GB"].seconds / times["300 MB"].seconds, at_most=12),
        report("Resident", times["3 GB"].peak_bytes / 1e6, unit=" MB", at_most=200),
    ])


def main() -> bool:
    with scratch() as folder:
        print("300 MB, 2,000 functions, 65,000 distinct stacks")
        small = recorded(folder, 300)
        met = beside_peers(small, has_goals=True)

        print("\nThe same with 470,000 distinct stacks, which no longer fit a core's cache")
        bushy = recorded(folder, 300, callees=12)
        beside_peers(bushy, has_goals=False)
        shutil.rmtree(bushy)

        if "--quick" not in sys.argv:
            print("\nTen times as long")
            met &= tenfold(small, recorded(folder, 3000))
    return met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
