#!/usr/bin/python3
"""`perfctl analyze` beside `perf report --sort srcline`, on recordings of 100,000 samples.

The program is made up: 300 functions of 20 lines and an inlined helper, which call each other and
the C library. It needs 1 GB in /var/tmp.
"""

import argparse
import collections
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

from timing import PERFCTL, measure, report, scratch

SAMPLES = 100_000
HERTZ = 10_000
FUNCTIONS = 300
STACKS: dict[str, list[str]] = {
    "no stacks": [],
    "frame pointers": ["--call-graph", "fp", "--user-callchains"],
    "DWARF stacks": ["--call-graph", "dwarf", "--user-callchains", "-m", "1024"]}


def source(seconds: float) -> str:
    chance = random.Random(1)
    lines = ["#include <stdlib.h>", "#include <time.h>", "void *volatile kept;",
             "static inline unsigned long mix(unsigned long x) {",
             "    x ^= x >> 29;", "    return x * 0x9e3779b97f4a7c15;", "}"]
    for number in reversed(range(FUNCTIONS)):
        lines.append(f"__attribute__((noinline)) unsigned long f{number}(unsigned long x) {{")
        for _ in range(18):
            lines.append(chance.choice([f"    x += x % {chance.randrange(3, 999)};",
                                        f"    x = mix(x + {chance.randrange(999)});"]))
        callees = [min(FUNCTIONS, number + chance.randint(1, 60)) for _ in range(2)]
        calls = [f"f{callee}(x)" if callee < FUNCTIONS else "(free(kept = malloc(x % 99)), x)"
                 for callee in callees]
        lines += [f"    return (x >> 40 & 1 ? {calls[0]} : {calls[1]}) + 1;", "}"]
    return "\n".join([*lines, "int main(void) {", "    unsigned long x = 1;",
                      f"    while (clock() < {seconds} * CLOCKS_PER_SEC)",
                      "        for (int i = 0; i < 1000; i++) x = f0(x + i);",
                      "    return x == 1;", "}\n"])


def text_of(command: list[str | Path]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def largest_difference(data: Path, said: str) -> float:
    """Among perf's ten hottest lines of the program, in points."""
    functions = json.loads(text_of([PERFCTL, "analyze", data, "--json", "--top", "0"]))["functions"]
    ours: dict[int, float] = collections.defaultdict(float)
    for line in (line for function in functions for line in function["lines"]):
        ours[line["line"]] += line["self"] * line["file"].endswith("app.c")
    total: int = sum(function["self"] for function in functions)
    theirs: dict[int, float] = collections.defaultdict(float)
    for share, number in re.findall(r"([\d.]+)% +app\.c:(\d+)", said):
        theirs[int(number)] += float(share)
    hottest = sorted(theirs, key=theirs.__getitem__)[-10:]
    return max(abs(100 * ours[number] / total - theirs[number]) for number in hottest)


def beside_perf(folder: Path, options: list[str]) -> bool:
    data = folder / "perf.data"
    text_of(["perf", "record", "-N", "-o", data, "-e", "cpu-clock:u", "-F", str(HERTZ), *options,
             folder / "app"])
    os.sync()
    peer: list[str | Path] = ["perf", "report", "-i", data, "--stdio", "--sort", "srcline",
                              "--no-children", "-g", "none"]
    times = measure({"perfctl analyze": [PERFCTL, "analyze", data],
                     "perf report --sort srcline": peer}, rounds=5, output=folder / "output")
    ours, theirs = (timing.seconds for timing in times.values())
    met = [report("Faster than perf report", theirs / ours, at_least=10),
           report("Largest difference of a line", largest_difference(data, text_of(peer)),
                  unit=" points", at_most=2)]
    data.unlink()
    return all(met)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of samples")
    samples = SAMPLES * parser.parse_args().scale
    met = True
    with scratch() as folder:
        (folder / "app.c").write_text(source(samples / HERTZ))
        text_of(["gcc", "-O2", "-g", "-fno-omit-frame-pointer", folder / "app.c", "-o",
                 folder / "app"])
        for name, options in STACKS.items():
            print(f"\n{samples:,.0f} samples, {name}")
            met &= beside_perf(folder, options)
    return met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
