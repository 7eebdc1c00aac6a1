#!/usr/bin/python3
"""Runs whole sessions, with no patch given, on programs from Debian's archive, and prints a row
of docs/benchmarks.md for each, and then a summary.
Their configs and workloads are in tests/bench/proof."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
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

GOLDMARK_MAIN = """package main

import ("io"; "os"; "github.com/yuin/goldmark")

func main() {
    text, _ := io.ReadAll(os.Stdin)
    goldmark.Convert(text, os.Stdout)
}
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


def write_json(tree: Path, count: int) -> None:
    """records.json is measured, and places.json trains."""
    records = [{"id": n, "name": f"record {n}", "price": n / 8, "tags": ["a", "b", n % 7],
                "owner": {"id": n % 100, "active": n % 2 == 0}} for n in range(count)]
    places = [{"properties": {"label": f"Straße \"{n * 37 % 1009}\"", "closed": None},
               "line": [[n / 7 + step, -step / 3] for step in range(n % 6)]}
              for n in range(count // 2)]
    (tree / "records.json").write_text(json.dumps(records))
    (tree / "places.json").write_text(json.dumps({"features": places}, indent=2))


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
    write_json(tree, 6000)
    return version


def jq(archive: Archive, tree: Path) -> str:
    version = archive.unpack_source("jq", tree)
    subprocess.run(["autoreconf", "--install"], cwd=tree, check=True, capture_output=True)
    shutil.rmtree(tree / "autom4te.cache")
    write_json(tree, 25000)
    return version


def bzip2(archive: Archive, tree: Path) -> str:
    version = archive.unpack_source("bzip2", tree)
    write_json(tree, 25000)
    return version


def uglify_sources(archive: Archive, tree: Path) -> str:
    """UglifyJS's own code, as an input."""
    archive.unpack_source("uglify-js", tree / "uglify")
    text = "".join(path.read_text() for path in sorted(tree.glob("uglify/lib/*.js")))
    shutil.rmtree(tree / "uglify")
    return text


def esbuild(archive: Archive, tree: Path) -> str:
    version = archive.unpack_source("golang-github-evanw-esbuild", tree)
    archive.unpack_source("golang-golang-x-sys", tree / "x-sys")
    with open(tree / "go.mod", "a") as module:
        module.write("\nreplace golang.org/x/sys => ./x-sys\n")
    (tree / "input.js").write_text(f"(function () {{\n{uglify_sources(archive, tree)}}})();\n" * 4)
    typed = re.sub(r"(?m)^import .*", "", (tree / "lib/shared/common.ts").read_text())
    (tree / "input.ts").write_text("".join(f"namespace n{n} {{\n{typed}}}\n" for n in range(60)))
    return version


def uglify_js(archive: Archive, tree: Path) -> str:
    version = archive.unpack_source("uglify-js", tree)
    shutil.copy(tree / "lib/compress.js", tree / "input.js")
    return version


def saxon(archive: Archive, tree: Path) -> str:
    version = archive.unpack_source("libsaxon-java", tree)
    play = (tree / "samples/data/othello.xml").read_text()
    (tree / "samples/data/long.xml").write_text(
        re.sub(r"(?s)<ACT>.*</ACT>", lambda acts: acts[0] * 40, play))
    return version


def write_markdown(tree: Path) -> None:
    """manual.md is measured, and notes.md trains."""
    (tree / "manual.md").write_text("".join(CHAPTER.format(n=n) for n in range(25000)))
    (tree / "notes.md").write_text(
        "".join(path.read_text() for path in sorted(tree.glob("**/README.md"))) * 100)


def goldmark(archive: Archive, tree: Path) -> str:
    version = archive.unpack_source("golang-github-yuin-goldmark", tree)
    (tree / "convert").mkdir()
    (tree / "convert/main.go").write_text(GOLDMARK_MAIN)
    write_markdown(tree)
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
    write_markdown(tree)
    return version


@dataclass
class Program:
    title: str
    unpack: Callable[[Archive, Path], str]


PROGRAMS = {
    "lua-compute": Program("Lua {} (C)", lua),
    "sqlite": Program("SQLite {} (C)", sqlite),
    "redis": Program("Redis {} (C)", redis),
    "jq": Program("jq {} (C)", jq),
    "bzip2": Program("bzip2 {} (C)", bzip2),
    "jsoncpp": Program("JsonCpp {} (C++)", jsoncpp),
    "pulldown-cmark": Program("pulldown-cmark {} (Rust)", pulldown_cmark),
    "esbuild": Program("esbuild {} (Go)", esbuild),
    "goldmark": Program("goldmark {} (Go)", goldmark),
    "uglify-js": Program("UglifyJS {} (JavaScript)", uglify_js),
    "saxon": Program("Saxon {} (Java)", saxon),
}


@dataclass
class Outcome:
    cells: list[str]
    gain_pct: float = 0  # 0 unless it is confirmed
    tried: tuple[str, ...] = ()
    won: tuple[str, ...] = ()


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


def judge(title: str, session: Any, minutes: float) -> Outcome:
    is_confirmed = session["status"] != "failed" and (session["improvement_low_pct"] or 0) > 0
    judged = [t for t in session["tunings"] if t["status"] not in ("skipped", "pending", "testing")]
    cells = [title, describe_gain(session), *describe_tunings(session), f"{minutes:.1f} min"]
    return Outcome(cells, session["improvement_pct"] if is_confirmed else 0,
                   tuple(t["name"] for t in judged),
                   tuple(t["name"] for t in judged if t["status"] == "accepted"))


def failure(title: str, cause: str) -> Outcome:
    return Outcome([title, f"failed: {cause}", "", "", "", "", ""])


def prove(name: str, budget: str, archive: Archive, folder: Path,
          options: argparse.Namespace) -> Outcome:
    tree = folder / name
    try:
        title = set_up(name, archive, tree, options.tunings)
    except subprocess.CalledProcessError as error:
        return failure(name, f"{error.cmd[0]} could not set it up")
    env = {**os.environ, "PERFCTL_HOME": str(folder / "home")}

    def perfctl(*arguments: str) -> str:
        return subprocess.run([PERFCTL, *arguments], cwd=tree, env=env, text=True,
                              stdout=subprocess.PIPE).stdout

    started = time.perf_counter()
    try:
        # Out of reach, so that every tuning is tried.
        output = perfctl("start", "--json", "--target-gain", "1000%", "--budget", budget)
        minutes = (time.perf_counter() - started) / 60
        if not output:
            return failure(title, "the session did not start")
        print(perfctl("report"), perfctl("task", "list"), sep="\n", file=sys.stderr)
    finally:
        perfctl("shutdown")
    return judge(title, json.loads(output), minutes)


def summarize(outcomes: list[Outcome]) -> None:
    median = statistics.median(outcome.gain_pct for outcome in outcomes)
    print(f"\nMedian gain of {len(outcomes)}, counting 0 where none is confirmed: {median:+.1f}%")
    tried = Counter(name for outcome in outcomes for name in outcome.tried)
    won = Counter(name for outcome in outcomes for name in outcome.won)
    print("\n| Tuning | Won | Tried |\n|---|---|---|")
    for name in sorted(tried, key=lambda name: (-won[name], name)):
        print(f"| {name} | {won[name]} | {tried[name]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM[=BUDGET]",
                        help=f"any of {', '.join(PROGRAMS)}; all by default")
    parser.add_argument("--budget", default="9m", help="for each program without one of its own")
    parser.add_argument("--tunings", metavar="NAMES", help="try only these, such as lto,pgo")
    parser.add_argument("--downloads", type=Path, metavar="DIR", help="keep the downloads here")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="keep the repositories and the PERFCTL_HOME here")
    options = parser.parse_args()
    budgets = dict(word.partition("=")[::2] for word in options.programs or PROGRAMS)
    if unknown := set(budgets) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    print(HEADING, flush=True)
    outcomes = []
    with scratch() as temporary:
        archive = Archive((options.downloads or temporary / "downloads").resolve())
        for name, budget in budgets.items():
            folder = (options.keep or temporary).resolve() / name
            folder.mkdir(parents=True)
            temporary.chmod(0o755)  # for PostgreSQL's user
            outcomes.append(prove(name, budget or options.budget, archive, folder, options))
            print(f"| {' | '.join(outcomes[-1].cells)} |", flush=True)
            if options.keep is None:
                shutil.rmtree(folder)
    summarize(outcomes)


if __name__ == "__main__":
    main()
