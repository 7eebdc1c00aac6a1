"""Times commands side by side, and prints how they compare.

Speeds differ between machines and between minutes, so a benchmark reports ratios to a peer that
it measured in the same run.
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PERFCTL_BIN", ROOT / "build" / "bin")).resolve()
PERFCTL = BIN / "perfctl"

# A list of words, or one line for the shell.
Command = Sequence[str | Path] | str


@dataclass
class Timing:
    seconds: float  # the median
    peak_bytes: int  # the largest resident size; never below this script's own, about 15 MB


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for large files, on a disk rather than in memory."""
    with tempfile.TemporaryDirectory(prefix="bench-", dir="/var/tmp") as folder:
        yield Path(folder)


def run_once(command: Command, output: Path | str = os.devnull) -> Timing:
    """Runs a command that must succeed, with its stdout in `output`."""
    with open(output, "wb") as out:
        start = time.perf_counter()
        child = subprocess.Popen(command, shell=isinstance(command, str), stdout=out,
                                 stdin=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Timing(seconds, usage.ru_maxrss * 1024)


def measure(commands: Mapping[str, Command], rounds: int = 9, budget: float = 20,
            output: Path | str = os.devnull) -> dict[str, Timing]:
    """Runs the commands in turns, and prints and returns each one's timing.

    A command sits out the later rounds once it has used `budget` seconds.
    """
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if sum(run.seconds for run in runs[name]) < budget:
                runs[name].append(run_once(command, output))
    timings = {}
    for name, done in runs.items():
        seconds = [run.seconds for run in done]
        timings[name] = Timing(statistics.median(seconds), max(run.peak_bytes for run in done))
        print(f"  {name:<44} {timings[name].seconds:9.3f} s  "
              f"({min(seconds):.3f} to {max(seconds):.3f}, {len(done)} runs)", flush=True)
    return timings


def report(what: str, value: float, unit: str = "x", at_least: float | None = None,
           at_most: float | None = None) -> bool:
    """Prints a figure with its goal, if it has one, and returns whether that is met."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    goals = [f"{word} {limit:g}{unit}" for word, limit in
             (("at least", at_least), ("at most", at_most)) if limit is not None]
    verdict = f"  (goal: {' and '.join(goals)}; {'met' if met else 'MISSED'})" if goals else ""
    print(f"{what}: {value:.1f}{unit}{verdict}", flush=True)
    return met
