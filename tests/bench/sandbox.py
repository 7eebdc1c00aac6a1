#!/usr/bin/python3
"""What the sandbox adds to a measured time, and to a whole session, against `sandbox: off`."""

import argparse
import os
import random
import statistics
import subprocess
import time
from pathlib import Path

from timing import BIN, PERFCTL, report, scratch

# It takes a set CPU time, so that the host's drift hides nothing and sessions make the same runs.
PROGRAM = r"""#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

__attribute__((noinline)) static void work(double ms)
{
    for (const double end = now_ms() + ms; now_ms() < end;) {
        for (volatile int i = 0; i < 20000; i++) {
        }
    }
}

int main(int argc, char **argv)
{
    const double ms = atof(argv[argc - 1]) * 1.0;
    work(ms);
    printf("Average TPS: %.1f\ndone\n", 1e6 / ms);
}
"""

# Only sandboxed runs can be interleaved, and the rounds that try that are not the sandbox's cost.
CONFIG = """build: {{command: cc -O2 -g app.c -o app, binary: app}}
decision: {{pairing: sequential}}
benchmark: {{run: '{{binary}} {ms}'}}
behavior: {{digest: done}}
hypotheses: {{patches: patches, tunings: false}}
sandbox: {sandbox}
"""

WORKLOADS = {
    "100 ms of CPU time": "./app 100",
    "gzip of 2 MB": "gzip -9 -k -f input",
    "200 flushed writes": "dd if=input of=flushed bs=4k count=200 oflag=dsync status=none",
    "Python, importing from /usr": "/usr/bin/python3 -c 'import asyncio, decimal, json, unittest'",
}


def shell(line: str, folder: Path) -> str:
    return subprocess.run(line, shell=True, cwd=folder, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def time_runs(name: str, line: str, folder: Path, pairs: int) -> None:
    printed = subprocess.run([BIN / "sandbox_pairs", str(pairs), folder, line], check=True,
                             text=True, stdout=subprocess.PIPE).stdout
    rows = [[int(word) for word in row.split()] for row in printed.splitlines()]
    changes = [100 * (confined / plain - 1) for plain, confined, _ in rows]
    medians = sorted(statistics.median(random.choices(changes, k=pairs)) for _ in range(1000))
    print(f"  {statistics.median(row[0] for row in rows) / 1e6:.1f} ms a run; 95% interval "
          f"{medians[25]:+.2f}% to {medians[974]:+.2f}%; "
          f"{statistics.median(row[2] for row in rows) / 1e6:.1f} ms to set up, untimed")
    report(name, statistics.median(changes), "%", at_least=-1, at_most=1)


def time_session(folder: Path, ms: int, sandbox: str) -> float:
    (folder / "perfctl.yaml").write_text(CONFIG.format(ms=ms, sandbox=sandbox))
    started = time.perf_counter()
    shell(f"'{PERFCTL}' start --target-gain 50% 2>&1", folder)
    return time.perf_counter() - started


def time_sessions(folder: Path, ms: int, rounds: int) -> None:
    ratios = [time_session(folder, ms, "on") / time_session(folder, ms, "off")
              for _ in range(rounds)]
    print("  " + ", ".join(f"{100 * (ratio - 1):+.1f}%" for ratio in ratios))
    report(f"A session of {ms} ms runs", 100 * (statistics.median(ratios) - 1), "%", at_most=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200, help="for each workload; 0 skips them")
    parser.add_argument("--sessions", type=int, default=3, help="pairs of them, for each length")
    options = parser.parse_args()
    subprocess.run(["cmake", "--build", BIN.parent, "--target", "sandbox_pairs"], check=True,
                   stdout=subprocess.DEVNULL)
    with scratch() as top:
        top.chmod(0o755)
        folder = top / "project"
        (folder / "patches").mkdir(parents=True)
        (folder / "app.c").write_text(PROGRAM)
        shell("git init -q && git add . && git -c user.name=bench -c user.email=b@perfctl.invalid "
              "commit -qm Add && sed -i 's/\\* 1.0/* 0.5/' app.c && git diff > patches/half.patch "
              "&& git checkout -q app.c && cc -O2 app.c -o app && seq 300000 > input", folder)
        for name, line in WORKLOADS.items() if options.pairs > 0 else ():
            time_runs(name, line, folder, options.pairs)
        os.environ["PERFCTL_HOME"] = str(top / "home")
        try:
            time_session(folder, 10, "on")  # starts the controller
            for ms in 100, 1000:
                time_sessions(folder, ms, options.sessions)
        finally:
            shell(f"'{PERFCTL}' shutdown", folder)


if __name__ == "__main__":
    main()
