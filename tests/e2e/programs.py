"""The programs under test, and ways to run them and to wait for them."""

import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PERFCTL_BIN", ROOT / "build" / "bin")).resolve()


def run(*command, status=0, timeout=300, **options):
    """Runs a command to its end and checks its status: one, several, or None for any."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", timeout=timeout, **options)
    allowed = (status,) if isinstance(status, int) else status
    assert allowed is None or done.returncode in allowed, (
        f"{command} ended with {done.returncode}\n{done.stdout}\n{done.stderr}")
    assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    return done


def perfctl(*arguments, **options):
    return run(BIN / "perfctl", *arguments, **options)


def wait_for(condition, what, seconds=120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
