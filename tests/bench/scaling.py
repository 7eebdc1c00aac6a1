#!/usr/bin/python3
"""What ten times the usual input costs: scaling.py [files] [hypotheses] [threads]

CPU time and memory are those of all processes together: the client, the controller, PostgreSQL,
the agents, and what they start. The program itself does next to nothing.
"""

import argparse
import difflib
import json
import os
import subprocess
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from timing import PERFCTL, report, scratch
from usage import Usage, adopt_daemons, metered

GOAL = 12  # "about ten times"
REPEATS = 5  # of a command that is over in a moment

# Its TPS is a constant, so that verdicts are certain. `fixed_duration` turns the clock gate off.
PROGRAM = r"""#include "label.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define HOT __attribute__((noinline, noclone))
#define SPIN(turns) for (volatile int i = 0; i < (turns); i++)

HOT static void parse(void) { SPIN(200000); }
HOT static void store(void) { SPIN(100000 + 0); }
HOT static void *work(void *barrier)
{
    pthread_barrier_wait(barrier);
    parse();
    store();
    return NULL;
}

static double tps(void);

int main(int argc, char **argv)
{
    const int count = atoi(argv[argc - 1]);
    pthread_t threads[count];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, &barrier);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf(LABEL "%f\nState: 1\n", tps());
}

static double tps(void)
{
    double tps = 1000;
""" + "".join(f"    tps *= 1.0; /* {n} */\n\n\n\n\n" for n in range(10)) + "    return tps;\n}\n"

CONFIG = r"""build: {command: make, binary: toy}
benchmark: {run: "{binary} THREADS", transactions: 1, fixed_duration: true}
behavior: {digest: 'State: (\w+)'}
decision: {rule: median3}
hypotheses: {tunings: false}
"""

Costs = dict[str, Usage]


class Project:
    """A repository with a home of its own."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self.path = folder / "project"
        self.costs: Costs = {}
        self.env = {**os.environ, "PERFCTL_HOME": str(folder / "home")}
        self.write("toy.c", PROGRAM)
        self.write("label.h", '#define LABEL "Average TPS: "\n')
        self.write("Makefile", "toy: toy.c\n\tgcc -O1 -g -pthread -o toy toy.c\n")
        self.write("perfctl.yaml", CONFIG.replace("THREADS", str(threads)))

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def run(self, *command: str | Path, stdin: str = "") -> str:
        done = subprocess.run(command, cwd=self.path, env=self.env, text=True, input=stdin,
                              capture_output=True)
        if done.returncode not in (0, 3):
            raise RuntimeError(f"{command} failed:\n{done.stderr}")
        return done.stdout

    def json(self, *arguments: str) -> Any:
        return json.loads(self.run(PERFCTL, *arguments, "--json"))

    def commit(self, files: int = 0) -> None:
        """With that many further files, which only the repository holds."""
        self.run("git", "init", "--quiet", "--initial-branch=main")
        contents = {path.name: path.read_text() for path in self.path.iterdir() if path.is_file()}
        for n in range(files):
            contents[f"lib/{n // 1000}/{n // 25 % 40}/{n}.c"] = f"int f{n}(void);\n" * 60
        self.run("git", "fast-import", "--quiet", stdin=(
            "commit refs/heads/main\ncommitter bench <bench@perfctl.invalid> 0 +0000\ndata 0\n"
            + "".join(f"M 644 inline {name}\ndata {len(text)}\n{text}\n"
                      for name, text in contents.items())))
        self.run("git", "reset", "--quiet", "--hard")

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        with metered() as self.costs[name]:
            yield

    def repeat(self, name: str, *arguments: str) -> None:
        with self.phase(f"{name}, {REPEATS} times"):
            for _ in range(REPEATS):
                self.run(PERFCTL, *arguments)

    def start(self) -> Any:
        return self.json("start", "--target-gain", "100000%")

    def add_patch(self, old: str, new: str, base: str = PROGRAM, file: str = "toy.c") -> None:
        lines = difflib.unified_diff(base.splitlines(True), base.replace(old, new).splitlines(True),
                                     f"a/{file}", f"b/{file}")
        self.run(PERFCTL, "hypothesis", "add", "--patch", "-", "--title", new,
                 stdin="".join(lines))

    def add_gain(self, number: int) -> None:
        self.add_patch(f"1.0; /* {number} */", f"1.02; /* {number} */")

    def resume(self, accepted: int) -> Any:
        session = self.json("resume")
        statuses = [h["status"] for h in session["hypotheses"] if h["source"] == "patch"]
        if statuses.count("accepted") != accepted or "pending" in statuses:
            raise RuntimeError(f"expected {accepted} accepted patches: {session}")
        return session


def files(project: Project, count: int) -> None:
    proposer = "max_proposals: 1, proposer: 'echo >>perfctl.yaml'"
    project.write("perfctl.yaml",
                  CONFIG.replace("THREADS", "1").replace("false", f"false, {proposer}"))
    project.commit(files=count)
    with project.phase("upload, baseline, trace and a proposal"):
        project.start()
    project.add_gain(0)
    project.add_patch("SPIN(9)", "SPIN(8)", base=PROGRAM.replace("200000", "9"))
    with project.phase("a gain, and a patch that does not fit"):
        project.resume(accepted=1)


def hypotheses(project: Project, count: int) -> None:
    """Of every fifty, one is a gain and five are measured in vain. The others change the config
    and are rejected unbuilt, so that builds and runs do not hide what grows faster than they."""
    project.commit()
    project.start()
    with project.phase("add each"):
        for n in range(count):
            if n % 50 == 25:
                project.add_gain(n // 50)
            elif n % 10 == 0:
                project.add_patch("100000 + 0", f"100000 + {n + 1}")
            else:
                project.add_patch("make", f"make -j{n}", CONFIG.replace("THREADS", "1"),
                                  "perfctl.yaml")
    with project.phase("rank, test and publish each"):
        session = project.resume(accepted=(count + 24) // 50)
    project.repeat("status", "status")
    project.repeat("report", "report")
    project.repeat("brief", "hypothesis", "brief", "1")
    site = project.json("ui")
    request = urllib.request.Request(
        f"http://127.0.0.1:{site['port']}/sessions/{session['session']}",
        headers={"Authorization": f"Bearer {site['token']}"})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with project.phase(f"the session's page, {REPEATS} times"):
        for _ in range(REPEATS):
            direct.open(request).read()


def threads(project: Project, count: int) -> None:
    project.write("perfctl.yaml", CONFIG.replace("THREADS", str(count)))
    project.commit()
    with project.phase("a session's baseline and trace"):
        project.start()
    project.run(PERFCTL, "artifact", "get", "uftrace.data", "-o", "trace")
    project.run(PERFCTL, "shutdown")
    project.run("make")
    project.repeat("analyze", "analyze", "trace")
    project.repeat("flame", "flame", "trace", "--flamegraph", "flame.svg")
    kinds: dict[str, list[str]] = {"cpu": ["--frequency", "999"], "offcpu": []}
    for kind, flags in kinds.items():
        with project.phase(f"profile --kind {kind}"):
            project.run(PERFCTL, "profile", "--kind", kind, *flags, "--", "./toy", str(count))


WORKLOADS: dict[str, tuple[Callable[[Project, int], None], int]] = {
    "files": (files, 10_000), "hypotheses": (hypotheses, 50), "threads": (threads, 100)}


def costs_of(workload: Callable[[Project, int], None], count: int) -> Costs:
    with scratch() as folder:
        folder.chmod(0o755)
        project = Project(folder)
        try:
            project.json("list")  # creating the database is no part of what grows
            workload(project, count)
        finally:
            project.run(PERFCTL, "shutdown")
        return project.costs


def show(small: Costs, large: Costs) -> float:
    """Prints both with their ratios, and returns the worst of CPU time and memory."""
    print(f"  {'':<40}{'CPU seconds':>24}{'wall seconds':>24}{'peak MB':>24}")
    worst = 0.0
    for name, a in small.items():
        b = large[name]
        pairs = [(a.cpu, b.cpu), (a.wall, b.wall), (a.peak_bytes / 1e6, b.peak_bytes / 1e6)]
        ratios = [after / max(before, 0.01) for before, after in pairs]
        print(f"  {name:<40}" + "".join(f"{before:9.2f}{after:8.2f}{ratio:6.1f}x"
                                        for (before, after), ratio in zip(pairs, ratios)))
        worst = max(worst, ratios[0], ratios[2])
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", choices=[[], *WORKLOADS])
    parser.add_argument("--scale", type=float, default=1, help="multiplies both sizes")
    options = parser.parse_args()
    adopt_daemons()
    for name in options.workloads or WORKLOADS:
        workload, usual = WORKLOADS[name]
        count = round(usual * options.scale)
        print(f"{count:,} and {10 * count:,} {name}", flush=True)
        worst = show(costs_of(workload, count), costs_of(workload, 10 * count))
        report(f"Ten times the {name}, at worst", worst, at_most=GOAL)


if __name__ == "__main__":
    main()
