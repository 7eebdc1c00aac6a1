#!/usr/bin/python3
"""What `perfctl compare` finds on real programs that are given a known amount of extra work.

It runs beside `--pairing sequential` and hyperfine. hyperfine gives no verdict, so it counts as
having found a difference if its ratio is further from 1 than its ± figure.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from debian_sources import Archive
from timing import PERFCTL, report, run_once, scratch

RUN_SECONDS = 0.15
CASES = {"2%": (0.02, ()), "1%": (0.01, ("--min-gain", "0.5%")), "unchanged": (0.0, ())}

LUA = """local sum = 0
for i = 1, tonumber(arg[1]) do sum = (sum * 31 + i) % 1000003 + math.floor(math.sqrt(i)) end
"""
LUA_ALLOCATING = """local kept = {}
for i = 1, tonumber(arg[1]) do kept[i % 5000] = {name = "n" .. i, parts = {i, i + 1}} end
"""
PYTHON = """import json, sys
rows = [{"id": i, "name": str(i) * 3, "parts": [1.5, i]} for i in range(20)]
for _ in range(int(sys.argv[1])):
    json.loads(json.dumps(rows))
"""
SQL = ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
       "SELECT sum(length(hex(i % 1000 * 7919))) FROM n")

# Takes the milliseconds to sleep, the flushes, a table's size in MB, and millions of updates.
MADE_UP = """#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    const unsigned long words = atol(argv[3]) << 17;
    volatile unsigned long *table = malloc(8 * words), state = 1;
    usleep(1000 * atoi(argv[1]));
    for (int left = atoi(argv[2]), fd = left ? creat("flushed", 0600) : 0; left > 0; left--) {
        write(fd, argv[0], 1), fsync(fd);
    }
    for (long left = 1000000 * atol(argv[4]); left > 0; left--) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        table[state & (words - 1)] += state;
    }
    return argc != 5;
}
"""
TRAPS = {"computing traded for sleep": ("0 0 1 80", "30 0 1 30"),
         "fewer flushes": ("0 400 1 20", "0 200 1 20"),
         "a table shrunk from 32 MB to 8 MB": ("0 0 32 30", "0 0 8 30")}

Judge = Callable[[tuple[str, str], tuple[str, ...]], Any]  # from two commands and options


@dataclass
class Program:
    line: Callable[[int], str]  # for an amount of work
    amount: int
    is_counted: bool = True  # in the totals; the others show the limits


def text_of(size: int) -> str:
    """A file of that many bytes, which is alike throughout."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(3000)]
    name = f"text-{size:09}"
    if not Path(name).exists():
        Path(name).write_text(" ".join(chance.choices(words, k=size // 5))[:size])
    return name


def find_programs(folder: Path, downloads: Path) -> dict[str, Program]:
    package = Archive(downloads).fetch("lua5.4_*.deb", "download", "lua5.4")
    subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    for name, text in ("sum.lua", LUA), ("keep.lua", LUA_ALLOCATING), ("rows.py", PYTHON):
        Path(name).write_text(text)
    lua = folder / "usr/bin/lua5.4"
    return {
        "xz": Program(lambda n: f"sh -c 'exec xz -0 -c {text_of(n)} > /dev/null'", 2_000_000),
        "gzip": Program(lambda n: f"sh -c 'exec gzip -9 -c {text_of(n)} > /dev/null'", 2_000_000),
        "SQLite": Program(lambda n: f"sqlite3 :memory: '{SQL.format(n)}'", 500_000),
        "Lua": Program(lambda n: f"{lua} sum.lua {n}", 3_000_000),
        "CPython": Program(lambda n: f"/usr/bin/python3 -BS rows.py {n}", 3000),
        "xz-6": Program(lambda n: f"sh -c 'exec xz -6 -c {text_of(n)} > /dev/null'", 500_000,
                        False),
        "Lua-allocating": Program(lambda n: f"{lua} keep.lua {n}", 300_000, False),
    }


def seconds_of(line: str) -> float:
    return min(run_once(f"exec {line}").seconds for _ in range(5))


def calibrate(program: Program) -> tuple[int, float]:
    """The amount for a run, and how much more of it makes the run twice as long."""
    start_up = seconds_of(program.line(1))
    each = (seconds_of(program.line(program.amount)) - start_up) / program.amount
    return int((RUN_SECONDS - start_up) / each), RUN_SECONDS / each


def ours(*arguments: str) -> Any:
    return json.loads(subprocess.run([PERFCTL, "compare", "--json", *arguments], check=True,
                                     capture_output=True).stdout)


def theirs(*lines: str) -> Any:
    subprocess.run(["hyperfine", "-N", "--warmup", "1", "--export-json", "peer.json", *lines],
                   check=True, capture_output=True)
    before, after = json.loads(Path("peer.json").read_text())["results"]
    ratio = before["mean"] / after["mean"]
    doubt = ratio * math.hypot(*(side["stddev"] / side["mean"] for side in (before, after)))
    verdict = "faster" if ratio - 1 > doubt else "slower" if 1 - ratio > doubt else "no_gain"
    return {"verdict": verdict, "pairs": len(before["times"]), "gain_pct": 100 * (ratio - 1)}


def share(results: list[Any], *verdicts: str) -> float:
    return 100 * sum(each["verdict"] in verdicts for each in results) / max(len(results), 1)


def median_pairs(results: list[Any]) -> float:
    return float(statistics.median([each["pairs"] for each in results] or [math.nan]))


def show(name: str, results: list[Any]) -> None:
    words = [f"{each['verdict']} {each['gain_pct']:+.1f}% in {each['pairs']}"
             + "s" * (each.get("pairing") == "sequential") for each in results]
    print(f"  {name:<38} {', '.join(words)}", flush=True)


def try_programs(programs: dict[str, Program], trials: int, peer_trials: int) -> None:
    ways: dict[str, tuple[int, Judge]] = {
        "auto": (trials, lambda lines, options: ours(*lines, *options)),
        "sequential": (peer_trials,
                       lambda lines, options: ours(*lines, *options, "--pairing=sequential")),
        "hyperfine": (peer_trials, lambda lines, _: theirs(*lines))}
    totals: dict[tuple[str, str], list[Any]] = {(case, way): [] for case in CASES for way in ways}
    for name, program in programs.items():
        amount, doubling = calibrate(program)
        for case, (gain, options) in CASES.items():
            lines = program.line(amount + round(gain * doubling)), program.line(amount)
            for way, (count, judge) in ways.items() if program.is_counted or case == "2%" else ():
                results = [judge(lines, options) for _ in range(count)]
                show(f"{name}, {case}, {way}", results)
                totals[case, way] += results * program.is_counted
    for (case, way), results in totals.items():
        print(f"{case}, {way}: of {len(results)}, {share(results, 'faster'):.0f}% faster, "
              f"{share(results, 'slower'):.0f}% slower, {share(results, 'no_gain'):.0f}% no gain; "
              f"a median of {median_pairs(results):g} pairs")
    report("A true 2%, found", share(totals["2%", "auto"], "faster"), "%", at_least=90)
    report("  in a median of", median_pairs(totals["2%", "auto"]), " pairs", at_most=15)
    report("A true 1%, found", share(totals["1%", "auto"], "faster"), "%", at_least=80)
    unchanged = totals["unchanged", "auto"]
    report("Unchanged, called different", share(unchanged, "faster", "slower"), "%", at_most=2)
    report("  in a median of", median_pairs(unchanged), " pairs", at_most=15)


def try_traps(runs: int) -> None:
    Path("made_up.c").write_text(MADE_UP)
    subprocess.run("cc -O2 -w made_up.c -o made_up", shell=True, check=True)
    for name, sides in TRAPS.items():
        lines = [f"./made_up {side}" for side in sides]
        truth = ours(*lines, "--pairing=sequential", "--runs", str(runs))
        found = ours(*lines, "--runs", str(runs))
        show(name, [truth, found])
        print(f"  {found['notes'][0]}")
        report(f"{name}, off by", 100 * abs(found["gain_pct"] / truth["gain_pct"] - 1), "%",
               at_most=10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="only these, or `traps`")
    parser.add_argument("--trials", type=int, default=4, help="for each program and case")
    parser.add_argument("--peer-trials", type=int, default=1, help="likewise, for each peer")
    parser.add_argument("--runs", type=int, default=40, help="for each trap")
    options = parser.parse_args()
    with scratch() as folder:
        os.chdir(folder)
        programs = {name: each for name, each in find_programs(folder, folder / "apt").items()
                    if name in options.programs or not options.programs}
        if programs:
            try_programs(programs, options.trials, options.peer_trials)
        if "traps" in options.programs or not options.programs:
            try_traps(options.runs)


if __name__ == "__main__":
    main()
