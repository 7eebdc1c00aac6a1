#!/usr/bin/python3
"""Sets the hottest functions and lines of `perfctl profile` beside those of perf, or of a runtime's
own profiler, for programs from Debian's archive. Each tool records runs of its own, in turns."""

import argparse
import json
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from debian_sources import Archive, run
from proof import CHAPTER, CONFIGS
from timing import PERFCTL, report, scratch

SHOWN = 5
GOAL_POINTS = 2

GOLDMARK_MAIN = """package main

import ("io"; "os"; "github.com/yuin/goldmark")

func main() {
    text, _ := os.ReadFile("manual.md")
    for i := 0; i < 100; i++ {
        goldmark.Convert(text, io.Discard)
    }
}
"""

MARKED_MAIN = """import { readFileSync } from "fs";
import { marked } from "./src/marked.js";
const text = readFileSync("manual.md", "utf8");
for (let i = 0; i < 100; i++) marked(text);
"""

YAML_MAIN = """import yaml
records = [{"id": n, "name": f"record {n}", "tags": ["a", "b"]} for n in range(100)]
for _ in range(60):
    yaml.load(yaml.dump(records, Dumper=yaml.SafeDumper), yaml.SafeLoader)
"""


@dataclass
class Weights:
    """Self weights, by a function's name and by "FILE:LINE" without the file's folder."""
    functions: Counter[str] = field(default_factory=Counter)
    lines: Counter[str] = field(default_factory=Counter)

    def add(self, function: str, file: str | None, line: int | None, weight: float) -> None:
        self.functions[function] += round(weight)
        if file and line:
            self.lines[f"{Path(file).name}:{line}"] += round(weight)


def shell(line: str, tree: Path) -> str:
    done = subprocess.run(line, shell=True, cwd=tree, text=True, stdin=subprocess.DEVNULL,
                          capture_output=True)
    if done.returncode != 0:
        raise SystemExit(f"`{line}` failed:\n{done.stderr}")
    return done.stdout


def by_perf(program: "Program", tree: Path, sums: Weights) -> None:
    """`perf report` counts inlined code as its caller's, so llvm-addr2line names the functions."""
    shell(f"perf record -N -e cpu-clock:u -F {program.hertz} -o peer.data {program.line()}", tree)
    binary = tree / program.command.split()[0]
    listing = shell("perf report -i peer.data --stdio -q -t '\t' --full-source-path "
                    "-F sample,srcline", tree)
    for count, place in re.findall(r"(?m)^ *(\d+) *\t(\S+:\d+)", listing):
        sums.lines[Path(place).name] += int(count)
    samples = re.findall(r"(?m)^ *(\w+) (.*) \((.*)\)$",
                         shell("perf script -i peer.data -F ip,sym,dso", tree))
    own = Counter(address for address, _, module in samples if module == str(binary))
    names = run("llvm-addr2line", "-f", "-e", binary, *own, folder=tree).splitlines()[::2]
    for name, count in zip(names, own.values()):
        sums.functions[re.sub(r"\.(constprop|isra|part|cold|abi0).*", "", name)] += count
    sums.functions.update(name for _, name, module in samples if module != str(binary))


def by_node(program: "Program", tree: Path, sums: Weights) -> None:
    shell(program.line().replace("node", "node --cpu-prof --cpu-prof-name=peer.json "
                                 f"--cpu-prof-interval={10 ** 6 // program.hertz}", 1), tree)
    for node in json.loads((tree / "peer.json").read_text())["nodes"]:
        frame = node["callFrame"]
        file = Path(frame["url"]).name
        name = frame["functionName"] or f"(anonymous {file}:{frame['lineNumber'] + 1})"
        sums.functions[name] += node["hitCount"]
        for position in node.get("positionTicks", []) if file else []:
            sums.lines[f"{file}:{position['line']}"] += position["ticks"]


def by_flight_recorder(program: "Program", tree: Path, sums: Weights) -> None:
    options = ("-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints "
               "-XX:StartFlightRecording=filename=peer.jfr,settings=none,"
               "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms")
    shell(program.line().replace("java", f"java {options}", 1), tree)
    listing = shell("jfr print --events jdk.ExecutionSample --stack-depth 1 peer.jfr", tree)
    for name, line in re.findall(r"stackTrace = \[\s*([^(\n]+)\(.*line: +(\d+)", listing):
        sums.add(name, name.split(".")[-2].split("$")[0] + ".java", int(line), 1)


def by_py_spy(program: "Program", tree: Path, sums: Weights) -> None:
    shell(f"py-spy record -r {program.hertz} -f raw -o peer.txt -- {program.line()}; "
          "test -s peer.txt", tree)
    for name, file, line, count in re.findall(r"(?m)([^; ]+) \(([^;]+):(\d+)\) (\d+)$",
                                              (tree / "peer.txt").read_text()):
        sums.add(f"{Path(file).name} {name}", file, int(line), int(count))


@dataclass
class Program:
    package: str | None  # None for one that is installed
    build: str
    command: str
    peer: Callable[["Program", Path, Weights], None]
    hertz: int
    chapters: int = 0  # in manual.md
    files: dict[str, str] = field(default_factory=dict)
    stdin: str = "/dev/null"

    def line(self) -> str:
        return f"{self.command} < {self.stdin} > /dev/null"


PEER_NAMES: dict[object, str] = {by_perf: "perf", by_node: "--cpu-prof",
                                 by_flight_recorder: "JFR", by_py_spy: "py-spy"}

# V8's own profile counts inlined code as its caller's, so both tools see Node without inlining.
PROGRAMS = {
    "cmark": Program("cmark", "cmake -B out -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMARK_TESTS=OFF "
                     "-DCMARK_SHARED=OFF -DCMAKE_EXE_LINKER_FLAGS=-no-pie && "
                     "cmake --build out", "out/src/cmark manual.md", by_perf, 9973,
                     100000),
    "lua": Program("lua5.4", "make linux MYCFLAGS=-g MYLDFLAGS=-no-pie",
                   f"src/lua {CONFIGS}/lua-compute/compute.lua", by_perf, 9973),
    "goldmark": Program("golang-github-yuin-goldmark", "go build -o bin/convert ./convert",
                        "bin/convert", by_perf, 4999, 500, {"convert/main.go": GOLDMARK_MAIN}),
    "marked": Program("node-marked", "true", "node --no-turbo-inlining main.js", by_node, 2000, 500,
                      {"main.js": MARKED_MAIN}),
    "xz-java": Program("xz-java", "javac -d classes -sourcepath src src/XZEncDemo.java",
                       "java -cp classes XZEncDemo", by_flight_recorder, 1000, 40000,
                       stdin="manual.md"),
    "pyyaml": Program(None, "true", "/usr/bin/python3 main.py", by_py_spy, 1000, 0,
                      {"main.py": YAML_MAIN}),
}


def by_perfctl(program: Program, tree: Path, sums: Weights) -> None:
    """Leaves out what the peer does not see: the kernel, or all but the program's main thread."""
    done = subprocess.run(
        f"{PERFCTL} profile --json --top 0 --by thread --frequency {program.hertz} -- "
        f"{program.command} < {program.stdin}", shell=True, cwd=tree, stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL, check=True)
    document = json.loads(done.stdout)
    busiest = max(document["threads"], key=lambda thread: float(thread["active"]))
    for function in (document if program.peer is by_perf else busiest)["functions"]:
        name = function["name"].removesuffix(".abi0")
        if program.peer is by_py_spy:
            name = f"{Path(function['file']).name} {name.split('.')[-1]}"
        if not name.startswith("[kernel"):
            sums.functions[name] += round(function["self"])
            for line in function["lines"] or []:
                sums.lines[f"{Path(line['file']).name}:{line['line']}"] += round(line["self"])


def shares(what: str, one: Weights, other: Weights) -> dict[str, list[float]]:
    """Both sides' percentages, for the top of either's list."""
    sides = [(getattr(side, what), side.functions.total()) for side in (one, other)]
    return {name: [100 * weights[name] / whole for weights, whole in sides]
            for top, _ in sides for name, _ in top.most_common(SHOWN)}


def compare(what: str, ours: Weights, theirs: Weights, peer: str) -> float:
    """Prints the top of both lists, and gives the largest difference."""
    print(f"  {what.capitalize():<64} {'perfctl':>8} {peer:>11} {'points':>7}")
    largest = 0.0
    for name, (mine, other) in shares(what, ours, theirs).items():
        print(f"  {name[-64:]:<64} {mine:7.1f}% {other:10.1f}% {mine - other:+7.1f}")
        largest = max(largest, abs(mine - other))
    return largest


def check(name: str, archive: Archive, tree: Path, samples: float) -> bool:
    program = PROGRAMS[name]
    version = archive.unpack_source(program.package, tree) if program.package else "as installed"
    manual = "".join(CHAPTER.format(n=n) for n in range(program.chapters))
    for file, text in {"manual.md": manual, **program.files}.items():
        (tree / file).parent.mkdir(exist_ok=True)
        (tree / file).write_text(text)
    shell(program.build, tree)
    ours, halves, runs = Weights(), [Weights(), Weights()], 0
    while runs < 2 or sum(half.functions.total() for half in halves) < samples:
        by_perfctl(program, tree, ours)
        program.peer(program, tree, halves[runs % 2])
        runs += 1
    theirs = Weights(halves[0].functions + halves[1].functions, halves[0].lines + halves[1].lines)
    apart = max(abs(one - other) for what in ("functions", "lines")
                for one, other in shares(what, halves[0], halves[1]).values())
    print(f"{name} {version}: {runs} runs each, and {theirs.functions.total()} samples of the "
          f"peer's, whose even and odd runs differ by up to {apart:.1f} points")
    points = [compare(what, ours, theirs, PEER_NAMES[program.peer])
              for what in ("functions", "lines")]
    return report(f"{name}, largest difference", max(points), " points", at_most=GOAL_POINTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM",
                        help=f"any of {', '.join(PROGRAMS)}; the last needs py-spy")
    parser.add_argument("--scale", type=float, default=1, help="of the 20,000 samples for each")
    parser.add_argument("--downloads", type=Path, metavar="DIR", help="keep the downloads here")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    names = options.programs or [name for name, program in PROGRAMS.items()
                                 if program.peer is not by_py_spy or shutil.which("py-spy")]
    with scratch() as folder:
        archive = Archive((options.downloads or folder / "downloads").resolve())
        met = [check(name, archive, folder / name, 20000 * options.scale) for name in names]
    raise SystemExit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
