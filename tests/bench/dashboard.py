#!/usr/bin/python3
"""Times every page, `status` and `list` on a full database and on one of ten sessions."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from timing import ROOT

sys.path.append(str(ROOT / "tests/e2e"))
from dashboards import Site, add_intervals, psql  # noqa: E402
from projects import Home, Toy, reachable_folder  # noqa: E402

ALWAYS_FAST_ENOUGH = 0.1
INTERVALS_PER_SESSION = 10
SESSIONS_PER_COMMIT = 5

# Copy `n` of a row differs in these columns, and takes the rest as they are.
COPY_ID = "left(md5(n::text), 8)"
COPIES: dict[str, dict[str, str]] = {
    "session": {"id": COPY_ID, "name": "'project-' || n % 20",
                "created_at": "created_at - n * interval '1 hour'"},
    "revision": {}, "hypothesis": {}, "comparison": {}, "profile_function": {},
    "profile_category": {}, "artifact": {}, "event": {"id": "id + n * 1000"},
    "task": {"id": "id + n * 1000"}, "run": {"task": "task + n * 1000"},
    "reading": {"task": "task + n * 1000"}, "gate": {},
}


def copy_session(home: Any, count: int) -> None:
    """Adds copies of the home's one session, with all of its rows."""
    for table, changes in COPIES.items():
        columns = psql(home, f"""SELECT attname FROM pg_attribute
            WHERE attrelid = '{table}'::regclass
              AND attnum > 0 AND NOT attisdropped AND attgenerated = ''""").split()
        values = [{"session": COPY_ID, **changes}.get(name, f't."{name}"') for name in columns]
        names = ", ".join(f'"{name}"' for name in columns)
        psql(home, f"""SET session_replication_role = replica;
            INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE
            SELECT {", ".join(values)} FROM generate_series(1, {count}) n, {table} t ORDER BY n""")


def add_series(home: Any, commits: int) -> None:
    psql(home, f"""
        INSERT INTO session (id, kind, name, series, repository, config_path, config, status)
        SELECT '00000000', 'track', name, 'default', repository, config_path, config,
               'target_reached' FROM session LIMIT 1;
        INSERT INTO revision (session, number, commit, tree)
        SELECT '00000000', n, md5(n::text), '' FROM generate_series(0, {commits}) n;
        INSERT INTO series_commit (session, revision, subject, committed_at, depth, status)
        SELECT '00000000', n, 'Commit ' || n, now(), n, 'measured'
        FROM generate_series(1, {commits}) n;
        INSERT INTO comparison (session, revision, purpose, against, verdict, pairs, gain, gain_low,
                                gain_high)
        SELECT '00000000', n, 'compare', 0, 'no_gain', 20, sin(n) / 100, -0.02, 0.02
        FROM generate_series(1, {commits}) n""")


def prepare(stack: ExitStack, sessions: int) -> dict[str, Callable[[], object]]:
    """Makes a home with so many sessions, and gives what is to be timed in it, by name."""
    folder = stack.enter_context(reachable_folder())
    home = stack.enter_context(Home(folder))
    home.env["PERFCTL_IDLE_TIMEOUT"] = "1h"
    toy = Toy(home, folder / "toy")
    toy.speed_up_parse()
    toy.speed_up_check()
    for number in (1, 2, 3):
        toy.edit_patch(f"slower-{number}", "costs.h", "MS 4", f"MS {number}0")
    session = toy.start()["session"]
    copy_session(home, sessions - 1)
    add_series(home, max(10, sessions // SESSIONS_PER_COMMIT))
    add_intervals(home, session, sessions * INTERVALS_PER_SESSION, {"service": "api"})
    psql(home, "VACUUM ANALYZE; CHECKPOINT")
    runs = int(psql(home, "SELECT count(*) FROM run"))
    print(f"{sessions:,} sessions, {runs:,} runs", flush=True)

    site = Site(home)
    oldest = psql(home, "SELECT id FROM session ORDER BY created_at OFFSET 5 LIMIT 1").strip()
    accepted = next(h["number"] for h in toy.json("hypothesis", "list") if h["commit"])
    pages = ["/sessions", "/sessions?after={oldest}", "/sessions?project=project-3",
             "/sessions?status=failed", "/sessions/{id}", "/sessions/{id}/hypotheses/{n}",
             "/history", "/profiles", "/profiles?since=168h", "/fleet"]
    files = ["/sessions/{id}/flame.svg?revision=1&base=0", "/sessions/{id}/report.html",
             "/profiles/flame.svg", "/tasks/1/log", "/metrics", "/healthz"]
    routes = {route: partial(site.get, route.format(id=session, n=accepted, oldest=oldest))
              for route in pages + [f"/api{page}" for page in pages] + files}
    return {**routes, **{f"perfctl {name}": partial(toy.perfctl, name)
                         for name in ("status", "list")}}


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    missed = []
    with ExitStack() as stack:
        few, many = prepare(stack, 10), prepare(stack, options.sessions)
        for name in few:
            turns = [(seconds(few[name]), seconds(many[name])) for _ in range(options.rounds)]
            small, large = (statistics.median(side) for side in zip(*turns))
            met = large <= 2 * small or large < ALWAYS_FAST_ENOUGH
            missed += [] if met else [name]
            print(f"  {name:<46} {1000 * small:7.1f} ms {1000 * large:7.1f} ms  "
                  f"{large / small:5.1f}x{'' if met else '  MISSED'}", flush=True)
    print("Goal (at most 2x, or under 100 ms):", f"MISSED by {missed}" if missed else "met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
