#!/usr/bin/python3
"""Runs whole sessions, with no patch given, on programs from Debian's archive, and prints a row
of docs/benchmarks.md for each. Their configs and workloads are in tests/bench/proof."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from debian_sources import Archive, run
from timing import PERFCTL, scratch

CONFIGS = Path(__file__).resolve().parent / "proof"
HEADING = ("| Program | Confirmed gain | Accepted | No gain shown | Failed | Out of time | Time |\n"
           "|---|---|---|---|---|---|---|")

VENDORED = """[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "vendor"
"""

CHAPTER = """## Chapter {n}

Some *emphasis*, **strong words**, `code` and a [link](chapter-{n}.html "title") &amp; more,
over two lines of plain text that a reader would skim.

- an item
  1. a nested one, with _style_
- > a quotation

| key | value |
|-----|------:|
| n   | {n}   |

```c
int chapter = {n};
```

"""


def lua(archive: Archive, tree: Path) -> str:
    return archive.unpack_source("lua5.4", tree)


def sqlite(archive: Archive, tree: Path) -> str:
    version = archive.unpack_source("sqlite3", tree)
    shutil.rmtree(tree / "www", ignore_errors=True)  # the web site, which Debian adds
    return version


def redis(archive: Archive, tree: Path) -> str:
    return archive.unpack_source("redis", tree)


def jsoncpp(archive: Archive, tree: Path) -> str:
    version = archive.unpack_source("libjsoncpp", tree)
    records = [{"id": n, "name": f"record {n}", "price": n / 8, "tags": ["a", "b", n % 7],
                "owner": {"id": n % 100, "active": n % 2 == 0}} for n in range(1500)]
    (tree / "records.json").write_text(json.dumps(records))
    return version


def pulldown_cmark(archive: Archive, tree: Path) -> str:
    version = archive.unpack_crate("pulldown-cmark", tree)
    for crate in ("bitflags", "getopts", "memchr", "unicase", "unicode-width", "version-check"):
        archive.unpack_crate(crate, tree / "vendor" / crate)
    # Cargo wants at hand even the crates that only tests and unused features need.
    manifest = tree / "Cargo.toml"
    manifest.write_text(re.sub(r"(?m)^\[(dev-dependencies\..*|dependencies\.serde)\]\n(.+\n)*", "",
                               manifest.read_text()))
    (tree / ".cargo").mkdir()
    (tree / ".cargo/config.toml").write_text(VENDORED)
    (tree / "manual.md").write_text("".join(CHAPTER.format(n=n) for n in range(25000)))
    return version


@dataclass
class Program:
    title: str
    unpack: Callable[[Archive, Path], str]
    budget: str


PROGRAMS = {
    "lua-compute": Program("Lua {}, computing", lua, "4m"),
    "lua-allocating": Program("Lua {}, allocating", lua, "4m"),
    "sqlite": Program("SQLite {}", sqlite, "5m"),
    "redis": Program("Redis {}", redis, "5m"),
    "jsoncpp": Program("JsonCpp {}", jsoncpp, "4m"),
    "pulldown-cmark": Program("pulldown-cmark {}", pulldown_cmark, "4m"),
}


def set_up(name: str, archive: Archive, tree: Path, tunings: str | None) -> str:
    """Makes the program's repository, and gives its title."""
    version = PROGRAMS[name].unpack(archive, tree)
    shutil.copytree(CONFIGS / name, tree, dirs_exist_ok=True)
    if tunings is not None:
        with open(tree / "perfctl.yaml", "a") as config:
            config.write(f"hypotheses:\n  tunings: [{tunings}]\n")
    run("git", "init", "--quiet", folder=tree)
    run("git", "add", "--all", "--force", folder=tree)
    run("git", "-c", "user.name=bench", "-c", "user.email=bench@perfctl.invalid", "commit",
        "--quiet", "--message=Add the program", folder=tree)
    return PROGRAMS[name].title.format(version)


def describe_gain(session: Any) -> str:
    if session["status"] == "failed":
        return f"failed: {session['detail'].splitlines()[0]}"
    if session["improvement_low_pct"] is None:
        return "none"
    return "{:+.1f}% ({:+.1f}% to {:+.1f}%)".format(
        *(session[f"improvement{end}_pct"] for end in ("", "_low", "_high")))


def describe_tunings(session: Any) -> list[str]:
    """The cells Accepted, No gain shown, Failed and Out of time."""
    cells: list[list[str]] = [[], [], [], []]
    hypotheses = {hypothesis["number"]: hypothesis for hypothesis in session["hypotheses"]}
    for tuning in session["tunings"]:
        if tuning["status"] == "skipped":
            continue
        name, judged = tuning["name"], hypotheses[tuning["hypothesis"]]
        if judged["status"] == "accepted":
            jointly = " jointly" if judged["together_with"] else ""
            replaced = "" if tuning["in_effect"] else ", later replaced"
            cells[0].append(f"{name} ({judged['gain_pct']:+.0f}%{jointly}{replaced})")
        elif judged["reason"] in ("no_gain", "slower", "too_noisy", "same_binary"):
            cells[1].append(name + (" (slower)" if judged["reason"] == "slower" else ""))
        elif judged["reason"] is not None:
            cells[2].append(f"{name} ({judged['reason']})")
        else:
            cells[3].append(name)
    return [", ".join(cell) for cell in cells]


def prove(name: str, archive: Archive, folder: Path, options: argparse.Namespace) -> str:
    tree = folder / name
    title = set_up(name, archive, tree, options.tunings)
    env = {**os.environ, "PERFCTL_HOME": str(folder / "home")}

    def perfctl(*arguments: str) -> str:
        return subprocess.run([PERFCTL, *arguments], cwd=tree, env=env, text=True,
                              stdout=subprocess.PIPE).stdout

    started = time.perf_counter()
    try:
        # Out of reach, so that every tuning is tried.
        output = perfctl("start", "--json", "--target-gain", "1000%", "--budget",
                         options.budget or PROGRAMS[name].budget)
        minutes = (time.perf_counter() - started) / 60
        if not output:
            raise SystemExit(f"{name}: the session did not start")
        print(perfctl("report"), perfctl("task", "list"), sep="\n", file=sys.stderr)
    finally:
        perfctl("shutdown")
    session = json.loads(output)
    cells = [title, describe_gain(session), *describe_tunings(session), f"{minutes:.1f} min"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM",
                        help=f"any of {', '.join(PROGRAMS)}; all by default")
    parser.add_argument("--budget", help="for each session, such as 2m; by default 4m or 5m")
    parser.add_argument("--tunings", metavar="NAMES", help="try only these, such as lto,pgo")
    parser.add_argument("--downloads", type=Path, metavar="DIR", help="keep the downloads here")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="keep the repositories and the PERFCTL_HOME here")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    print(HEADING, flush=True)
    with scratch() as temporary:
        archive = Archive((options.downloads or temporary / "downloads").resolve())
        for name in options.programs or PROGRAMS:
            folder = (options.keep or temporary).resolve() / name
            folder.mkdir(parents=True)
            temporary.chmod(0o755)  # for PostgreSQL's user
            print(prove(name, archive, folder, options), flush=True)
            if options.keep is None:
                shutil.rmtree(folder)


if __name__ == "__main__":
    main()
