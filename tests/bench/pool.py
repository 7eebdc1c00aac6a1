#!/usr/bin/python3
"""How much faster four measure hosts are than one, with a benchmark that sleeps."""

import sys
import time
from pathlib import Path

from timing import ROOT, report, scratch

sys.path.append(str(ROOT / "tests/e2e"))
from fleets import Fleet  # noqa: E402
from projects import Project  # noqa: E402

PAIRS = 200
HOSTS = 4
CONFIG = """benchmark: {run: sh nap.sh, metric: wall}
behavior: {files: [out]}
hypotheses: {tunings: false}
"""
LONG = f"decision: {{min_pairs: {PAIRS}, max_pairs: {PAIRS}}}\n"
KNOB = r"""knobs:
  nap: {file: nap.sh, pattern: 'sleep 0\.(\d+)', values: [1, 2, 3, 4, 6, 7, 8, 9]}
"""


def commit_nap(project: Project, seconds: float, config: str) -> None:
    project.write("perfctl.yaml", CONFIG + config)
    project.write("nap.sh", f"sleep {seconds}\necho rested > out\n")
    project.commit()


def measure(folder: Path, hosts: int) -> tuple[float, float]:
    """The seconds of a whole `compare --revs`, and of a race from its first run to its last."""
    folder.mkdir(mode=0o755)
    with Fleet(folder, from_scratch=True) as fleet:
        for number in range(hosts):
            fleet.add_agent(f"host{number}")
        project = Project(fleet.add_user("ada"), folder / "napper")
        commit_nap(project, 0.2, LONG)
        commit_nap(project, 0.1, LONG)
        started = time.perf_counter()
        project.perfctl("compare", "--revs", "HEAD~", "HEAD", timeout=600)
        comparing = time.perf_counter() - started
        commit_nap(project, 0.5, KNOB)
        project.start("--target-gain", "100%", status=0, timeout=600)
        racing = project.home.sql(
            "SELECT date_part('epoch', max(finished_at) - min(started_at)) AS seconds "
            "FROM perfctl.tasks WHERE purpose = 'race'")[0]["seconds"]
    print(f"  {hosts} host(s): {PAIRS} pairs in {comparing:.1f} s, a race of 8 in {racing:.1f} s")
    return comparing, racing


def main() -> None:
    with scratch() as folder:
        folder.chmod(0o755)
        alone = measure(folder / "one", 1)
        pooled = measure(folder / "pool", HOSTS)
    for name, before, after in zip(("A long comparison", "A race"), alone, pooled):
        report(f"{name} on {HOSTS} hosts", before / after, at_least=3)


if __name__ == "__main__":
    main()
