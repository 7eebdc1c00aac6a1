#!/usr/bin/python3
"""`perfctl flame` beside flamegraph.pl, from collapsed stacks and from a uftrace recording."""

import os
import random
import sys
from collections.abc import Callable
from pathlib import Path

from recording import make_recording
from timing import PERFCTL, measure, report, scratch

FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
STACKS_BYTES = 40_000_000
FUNCTIONS = 2000
LONG_NAME = "app::part{}::Store<T>::operation_{}"


def fill(make_line: Callable[[], str]) -> list[str]:
    lines: list[str] = []
    size = 0
    while size < STACKS_BYTES:
        lines.append(make_line())
        size += len(lines[-1])
    return lines


def random_stacks(name: str, shallowest: int, deepest: int) -> list[str]:
    """Walks through a call graph in which each function has four callees, and prefers the first."""
    chance = random.Random(1)
    names = [name.format(number % 40, number) for number in range(FUNCTIONS)]
    callees = [chance.sample(range(FUNCTIONS), 4) for _ in names]

    def line() -> str:
        path = [0]
        calls = chance.randint(shallowest, deepest) - 1
        for turn in chance.choices(range(4), (80, 16, 3, 1), k=calls):
            path.append(callees[path[-1]][turn])
        return f"{';'.join(names[step] for step in path)} {chance.randint(1, 100)}\n"

    return fill(line)


def shared_prefixes() -> list[str]:
    """Each follows one of 200 stacks, and then calls any of 5,000 functions."""
    chance = random.Random(1)
    names = [f"company::product::module{number % 20}::detail::SomeClass{number // 20}"
             f"<std::vector<int>>::method_name_{number}" for number in range(5000)]
    prefixes = [chance.choices(names, k=chance.randint(6, 24)) for _ in range(200)]

    def stack() -> list[str]:
        return (chance.choice(prefixes) + chance.choices(names, k=24))[:chance.randint(8, 30)]

    return fill(lambda: f"{';'.join(stack())} {chance.randint(1, 100)}\n")


def beside_peer(source: Path, peer_name: str, peer: str, goal: float) -> bool:
    os.sync()
    times = measure({"perfctl flame": f"'{PERFCTL}' flame '{source}' --flamegraph -",
                     peer_name: peer}, output=source.parent / "output.svg")
    return report(f"Faster than {peer_name}",
                  times[peer_name].seconds / times["perfctl flame"].seconds, at_least=goal)


def from_stacks(folder: Path, lines: list[str], goal: float) -> bool:
    source = folder / "stacks.folded"
    source.write_text("".join(lines))
    return beside_peer(source, "flamegraph.pl", f"perl {FLAMEGRAPH_PL} '{source}'", goal)


def main() -> bool:
    with scratch() as folder:
        print("40 MB of collapsed stacks: sorted, deep, with long C++ names")
        met = from_stacks(folder, sorted(random_stacks(LONG_NAME, 6, 41)), goal=15)

        print("\n40 MB of collapsed stacks: in no order, with short names")
        met &= from_stacks(folder, random_stacks("f{}_{}", 6, 31), goal=15)

        print("\n40 MB of collapsed stacks: in no order, 8 to 30 deep, with long names")
        met &= from_stacks(folder, random_stacks(LONG_NAME, 8, 30), goal=25)

        print("\nThe same, with names twice as long and stacks that share their first frames")
        met &= from_stacks(folder, shared_prefixes(), goal=25)

        print("\nA 300 MB recording of 2,000 functions")
        data = make_recording(folder)
        dump = f"uftrace dump --flame-graph -d '{data}' | perl {FLAMEGRAPH_PL}"
        met &= beside_peer(data, "uftrace dump into flamegraph.pl", dump, goal=60)
    return met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
