"""What a stretch of work costs in all processes that this one started, daemons included."""

import contextlib
import ctypes
import os
import resource
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
SAMPLE_EVERY_SECONDS = 0.5


@dataclass
class Usage:
    wall: float = 0
    cpu: float = 0
    peak_bytes: int = 0  # of all processes together, with shared pages counted once


def adopt_daemons() -> None:
    """Makes orphans children of this process, so that their time is counted."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError("cannot become a subreaper")


def read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def descendants(process: Path = Path("/proc/self")) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        for thread in (process / "task").iterdir():
            for pid in read(thread / "children").split():
                yield Path("/proc", pid)
                yield from descendants(Path("/proc", pid))


def cpu_seconds() -> float:
    ticks = sum(int(field) for process in descendants()
                for field in read(process / "stat").rpartition(") ")[2].split()[11:15])
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ticks / os.sysconf("SC_CLK_TCK") + ended.ru_utime + ended.ru_stime


def resident_bytes() -> int:
    return sum(1024 * int(line.split()[1]) for process in descendants()
               for line in read(process / "smaps_rollup").splitlines() if line.startswith("Pss:"))


@contextlib.contextmanager
def metered() -> Iterator[Usage]:
    """The usage is filled in when the block ends."""
    usage = Usage()
    done = threading.Event()

    def sample() -> None:
        pause = SAMPLE_EVERY_SECONDS / 100  # so that short commands are seen too
        while not done.wait(pause):
            usage.peak_bytes = max(usage.peak_bytes, resident_bytes())
            pause = min(pause * 1.1, SAMPLE_EVERY_SECONDS)

    sampler = threading.Thread(target=sample)
    cpu, started = cpu_seconds(), time.perf_counter()
    sampler.start()
    try:
        yield usage
    finally:
        usage.wall = time.perf_counter() - started
        done.set()
        sampler.join()
        usage.cpu = cpu_seconds() - cpu
