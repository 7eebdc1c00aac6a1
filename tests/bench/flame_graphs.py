#!/usr/bin/python3
"""`perfctl flame` beside flamegraph.pl, from collapsed stacks and from a uftrace recording."""

import os
import random
import sys
from pathlib import Path

from recording import make_recording
from timing import PERFCTL, measure, report, scratch

FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
STACKS_BYTES = 40_000_000
FUNCTIONS = 2000


def random_stacks(name: str, deepest: int) -> list[str]:
    """Walks through a call graph in which each function has four callees, and prefers the first."""
    chance = random.Random(1)
    names = [name.format(number % 40, number) for number in range(FUNCTIONS)]
    callees = [chance.sample(range(FUNCTIONS), 4) for _ in names]
    lines: list[str] = []
    size = 0
    while size < STACKS_BYTES:
        path = [0]
        for turn in chance.choices(range(4), (80, 16, 3, 1), k=chance.randint(5, deepest)):
            path.append(callees[path[-1]][turn])
        lines.append(f"{';'.join(names[step] for step in path)} {chance.randint(1, 100)}\n")
        size += len(lines[-1])
    return lines


def beside_peer(source: Path, peer_name: str, peer: str, goal: float) -> bool:
    os.sync()
    times = measure({"perfctl flame": f"'{PERFCTL}' flame '{source}' --flamegraph -",
                     peer_name: peer}, output=source.parent / "output.svg")
    return report(f"Faster than {peer_name}",
                  times[peer_name].seconds / times["perfctl flame"].seconds, at_least=goal)


def from_stacks(folder: Path, lines: list[str]) -> bool:
    source = folder / "stacks.folded"
    source.write_text("".join(lines))
    return beside_peer(source, "flamegraph.pl", f"perl {FLAMEGRAPH_PL} '{source}'", goal=15)


def main() -> bool:
    with scratch() as folder:
        print("40 MB of collapsed stacks: sorted, deep, with long C++ names")
        met = from_stacks(folder, sorted(random_stacks("app::part{}::Store<T>::operation_{}", 40)))

        print("\n40 MB of collapsed stacks: in no order, with short names")
        met &= from_stacks(folder, random_stacks("f{}_{}", 30))

        print("\nA 300 MB recording of 2,000 functions")
        data = make_recording(folder)
        dump = f"uftrace dump --flame-graph -d '{data}' | perl {FLAMEGRAPH_PL}"
        met &= beside_peer(data, "uftrace dump into flamegraph.pl", dump, goal=50)
    return met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
