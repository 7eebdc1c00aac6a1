#!/usr/bin/python3
"""How much of a whole session of one-second runs is spent outside builds, runs and traces."""

import json
import os
import shutil
import subprocess
import time
from typing import Any

from timing import PERFCTL, ROOT, report, scratch


def main() -> None:
    with scratch() as folder:
        folder.chmod(0o755)
        ledger = folder / "ledger"
        shutil.copytree(ROOT / "docs/examples/ledger", ledger)
        env = {**os.environ, "PERFCTL_HOME": str(folder / "home")}

        def run(*command: Any) -> str:
            return subprocess.run(command, cwd=ledger, env=env, check=True, text=True,
                                  stdout=subprocess.PIPE).stdout

        run("make", "--silent")
        started = time.perf_counter()
        run("build/ledger", "apply-load", "--ledgers", "15")
        ledgers = round(15 / (time.perf_counter() - started))
        config = ledger / "perfctl.yaml"
        config.write_text(config.read_text().replace("--ledgers 15", f"--ledgers {ledgers}")
                          .replace("transactions: 240000", f"transactions: {ledgers * 16000}"))
        run("git", "init", "--quiet")
        run("git", "add", "--all")
        run("git", "-c", "user.name=bench", "-c", "user.email=bench@perfctl.invalid", "commit",
            "--quiet", "--message=Add the ledger")

        # From a cold start: creating the database and starting the agents count too.
        started = time.perf_counter()
        try:
            run(PERFCTL, "start", "--target-gain", "100%")
            whole = time.perf_counter() - started
            spent = json.loads(run(PERFCTL, "sql", "--json", """
                SELECT (SELECT sum(wall_ns) FROM runs)
                           + (SELECT sum(wall_ns) FROM warm_ups) AS runs,
                       sum(busy_ns) FILTER (WHERE kind IN ('build', 'verify')) AS builds,
                       sum(busy_ns) FILTER (WHERE kind = 'trace') AS traces
                FROM tasks"""))[0]
        finally:
            run(PERFCTL, "shutdown")
    for name, ns in spent.items():
        print(f"  {name:<10} {ns / 1e9:7.2f} s")
    print(f"  {'session':<10} {whole:7.2f} s")
    report("Outside builds, runs and traces", 100 * (1 - sum(spent.values()) / 1e9 / whole), "%",
           at_most=5)


if __name__ == "__main__":
    main()
