"""What the tests of MCP clients share."""

import fcntl
import shutil

import pytest

from programs import BIN, run

TOOLS = ["start_session", "status", "brief", "profile", "call_graph", "history", "submit_patch",
         "wait_for_verdict", "finish_session"]


def npm_install(packages):
    """Installs {name: version} into the build folder, once, and gives their node_modules."""
    if not shutil.which("npm"):
        pytest.fail("npm is missing; run deploy/install-deps --tests")
    folder = BIN.parent / ("mcp-clients-" + "-".join(packages.values()))
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund",
                *(f"{name}@{version}" for name, version in packages.items()))
            (folder / "installed").touch()
    return folder / "node_modules"
