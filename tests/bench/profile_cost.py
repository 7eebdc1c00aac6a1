#!/usr/bin/python3
"""How long it takes to profile an accepted patch, in runs of its benchmark and without builds."""

import argparse
import json
import os
import re
import shutil
import subprocess
import time
from typing import Any

from timing import PERFCTL, ROOT, report, scratch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="seconds in one run")
    scale = parser.parse_args().scale
    with scratch() as folder:
        folder.chmod(0o755)
        ledger = folder / "ledger"
        shutil.copytree(ROOT / "docs/examples/ledger", ledger)
        env = {**os.environ, "PERFCTL_HOME": str(folder / "home")}

        def run(*command: Any, check: bool = True) -> str:
            return subprocess.run(command, cwd=ledger, env=env, check=check, text=True,
                                  stdout=subprocess.PIPE).stdout

        run("make", "--silent")
        started = time.perf_counter()
        run("build/ledger", "apply-load", "--ledgers", "15")
        ledgers = max(1, round(15 * scale / (time.perf_counter() - started)))
        config = ledger / "perfctl.yaml"
        # The profile is of the benchmark itself, and not of a shorter run.
        text = re.sub(r"  trace_\w+:.*\n", "", config.read_text())
        config.write_text(text.replace("--ledgers 15", f"--ledgers {ledgers}")
                          .replace("transactions: 240000", f"transactions: {ledgers * 16000}")
                          .replace("behavior:", "behavior:\n  sanitizers: false")
                          + "decision: {final_time: 1s}\n")
        for spare in sorted((ledger / "patches").iterdir())[2:]:
            spare.unlink()
        run("git", "init", "--quiet")
        run("git", "add", "--all")
        run("git", "-c", "user.name=bench", "-c", "user.email=bench@perfctl.invalid", "commit",
            "--quiet", "--message=Add the ledger")
        try:
            run(PERFCTL, "start", "--target-gain", "1000%", check=False)
            patches = json.loads(run(PERFCTL, "sql", "--json", """
                SELECT h.title, t.busy_ns,
                       (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY wall_ns) FROM runs r
                        WHERE r.commit = t.commit) AS run_ns
                FROM tasks t JOIN hypotheses h ON h.number = t.hypothesis
                WHERE t.kind = 'trace' AND h.status = 'accepted' ORDER BY t.id"""))
        finally:
            run(PERFCTL, "shutdown")
    if not patches:
        raise SystemExit("no patch was accepted")
    for patch in patches:
        print(f"  {patch['title']:<50} {patch['busy_ns'] / 1e9:6.2f} s, "
              f"with runs of {patch['run_ns'] / 1e9:.2f} s")
    report("Profiling an accepted patch", max(p["busy_ns"] / p["run_ns"] for p in patches),
           " runs", at_most=15)


if __name__ == "__main__":
    main()
