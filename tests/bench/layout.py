#!/usr/bin/python3
"""Gives sessions on programs from Debian's archive patches that only add an unused function, and so
only move code. Prints a row of docs/benchmarks.md for each program."""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from debian_sources import Archive, run
from timing import PERFCTL, scratch

LUA_SCRIPT = Path(__file__).resolve().parent / "proof/lua-compute/compute.lua"
HEADING = ("| Program | Patches | Accepted | Called slower | No gain | Inconclusive | Other "
           "| Median pairs | Time |\n|---|---|---|---|---|---|---|---|---|")
CONFIG = """build:
  command: {build}
  binary: {binary}
benchmark:
  run: "{{binary}} {arguments}"
  metric: wall
behavior:
  {check}
  sanitizers: false
hypotheses:
  tunings: false
  patches: patches
"""


@dataclass
class Program:
    package: str
    build: str
    binary: str
    arguments: str
    check: str
    files: str  # that patches go into: those with hot code, and some that are linked before them


PROGRAMS = {
    "lua": Program("lua5.4", "make -j2 linux", "src/lua", "compute.lua",
                   "digest: 'Result: (.+)'",
                   "src/lapi.c src/ldo.c src/lfunc.c src/lgc.c src/lobject.c src/lstring.c "
                   "src/ltable.c src/ltm.c src/lvm.c src/ltablib.c src/lstrlib.c src/lcode.c"),
    "bzip2": Program("bzip2", "make -j2 bzip2", "bzip2", "-k input.txt",
                     "files: [input.txt.bz2]",
                     "blocksort.c huffman.c compress.c bzlib.c"),
    "zlib": Program("zlib", "test -f configure.log || ./configure --static; make -j2 minigzip",
                    "minigzip", "-9 input.txt", "files: [input.txt.gz]",
                    "adler32.c crc32.c deflate.c trees.c zutil.c"),
}


def write_text(path: Path, chance: random.Random) -> None:
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(3000)]
    path.write_text(" ".join(chance.choices(words, [1 / n for n in range(1, 3001)], k=200000)))


def write_patch(tree: Path, program: Program, number: int, chance: random.Random) -> None:
    """Between two functions of one file, one of about 20 to 2,000 bytes."""
    path = tree / chance.choice(program.files.split())
    text = path.read_text(encoding="latin-1")
    ends = [end.end() for end in re.finditer(r"(?m)^}\n(?=\n)", text)
            if len(re.findall(r"(?m)^\s*#\s*if", text[:end.end()]))
            == len(re.findall(r"(?m)^\s*#\s*endif", text[:end.end()]))]
    place = chance.choice(ends)
    head = f"void unused_{number}(volatile int *cell)"
    body = "".join(f"    *cell = {n};\n" for n in range(round(3 * 100 ** chance.random())))
    path.write_text(f"{text[:place]}\n{head};\n{head}\n{{\n{body}}}\n{text[place:]}",
                    encoding="latin-1")
    run("git", "diff", f"--output=patches/{number:03}.patch", folder=tree)
    run("git", "checkout", "--quiet", ".", folder=tree)


def set_up(name: str, archive: Archive, tree: Path, patches: int, seed: int) -> str:
    """Makes the program's repository and its patches, and gives its version."""
    program = PROGRAMS[name]
    chance = random.Random(seed)
    version = archive.unpack_source(program.package, tree)
    shutil.copy(LUA_SCRIPT, tree)
    write_text(tree / "input.txt", chance)
    (tree / "perfctl.yaml").write_text(CONFIG.format(**vars(program)))
    run("git", "init", "--quiet", folder=tree)
    run("git", "add", "--all", "--force", folder=tree)
    run("git", "-c", "user.name=bench", "-c", "user.email=bench@perfctl.invalid", "commit",
        "--quiet", "--message=Add the program", folder=tree)
    (tree / "patches").mkdir()
    for number in range(patches):
        write_patch(tree, program, number, chance)
    return version


def judge(name: str, archive: Archive, folder: Path, patches: int, seed: int) -> str:
    tree = folder / name
    version = set_up(name, archive, tree, patches, seed)
    env = {**os.environ, "PERFCTL_HOME": str(folder / "home")}

    def perfctl(*arguments: str) -> str:
        return subprocess.run([PERFCTL, *arguments], cwd=tree, env=env, text=True,
                              stdout=subprocess.PIPE).stdout

    started = time.perf_counter()
    try:
        output = perfctl("start", "--json", "--target-gain", "1000%")
        minutes = (time.perf_counter() - started) / 60
        if not output:
            raise SystemExit(f"{name}: the session did not start")
        print(perfctl("report"), file=sys.stderr)
        trials = json.loads(perfctl("sql", "--json", "SELECT pairs FROM perfctl.comparisons "
                                                     "WHERE purpose = 'compare'"))
    finally:
        perfctl("shutdown")
    ends = Counter(h["status"] if h["status"] in ("accepted", "inconclusive") else h["reason"]
                   for h in json.loads(output)["hypotheses"] if h["patch"])
    counts = [ends[end] for end in ("accepted", "slower", "no_gain", "inconclusive")]
    pairs = statistics.median([trial["pairs"] for trial in trials] or [0])
    cells = [f"{name} {version}", patches, *counts, patches - sum(counts), f"{pairs:g}",
             f"{minutes:.1f} min"]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM",
                        help=f"any of {', '.join(PROGRAMS)}; all by default")
    parser.add_argument("--patches", type=int, default=100, metavar="N",
                        help="in all, shared out among the programs; 100 by default")
    parser.add_argument("--seed", type=int, default=1, help="chooses the patches")
    parser.add_argument("--downloads", type=Path, metavar="DIR", help="keep the downloads here")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="keep the repositories and the PERFCTL_HOME here")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    names = options.programs or list(PROGRAMS)
    if options.patches < len(names):
        parser.error("each program needs a patch")
    print(HEADING, flush=True)
    with scratch() as temporary:
        temporary.chmod(0o755)  # for PostgreSQL's user
        archive = Archive((options.downloads or temporary / "downloads").resolve())
        for place, name in enumerate(names):
            folder = (options.keep or temporary).resolve() / name
            folder.mkdir(parents=True)
            patches = len(range(place, options.patches, len(names)))
            print(judge(name, archive, folder, patches, options.seed), flush=True)


if __name__ == "__main__":
    main()
