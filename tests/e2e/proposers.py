"""A toy project with a scripted proposer."""

import contextlib
import json
import re
import sys
import textwrap
import threading

from programs import BIN
from projects import host_pid, is_alive

# A script gets these, and knows nothing of the program but what its brief says.
PRELUDE = '''
import json, os, re, subprocess, sys, time
from pathlib import Path

brief = Path(sys.argv[1]).read_text()
assert sys.stdin.read() == brief
with open(RUNS, "a") as runs:
    runs.write(json.dumps({"brief": brief, "folder": os.getcwd(),
                           "stat": Path("/proc/self/stat").read_text()}) + "\\n")
run_count = len(Path(RUNS).read_text().splitlines())
repairs = "## Repair patch" in brief
title = re.search(r"^## (?:Lead|Repair patch|Improve patch) #\\d+: (.*)", brief, re.M)[1]
shown = re.search(r"^### `(\\w+)`\\n\\n- Source: `(.*?)`.*?```c\\n(.*?)```", brief, re.M | re.S)
function, path, source = shown.groups() if shown else (None, None, None)

def sh(line):
    return subprocess.run(line, shell=True, capture_output=True, text=True)

def edit(pattern, new):
    file = Path(sh("git rev-parse --show-toplevel").stdout.strip(), path)
    text = file.read_text()
    assert source in text
    file.write_text(text.replace(source, re.sub(pattern, new, source)))

def speed_up():
    edit(r"spend\\(\\w+\\)", "spend(2)")

def answer(**fields):
    Path("perfctl-answer.json").write_text(json.dumps(fields))
'''

CATEGORIES = "categories: {Parsing: [parse], Checking: [check], Storing: [store]}\n"


class Proposer:
    """Makes the Python `script` the toy's proposer. `settings` go under `hypotheses`."""

    def __init__(self, toy, script, prelude="", **settings):
        self.runs_path = toy.top.parent / "runs.jsonl"
        path = toy.top.parent / "proposer.py"
        path.write_text(f"RUNS = {str(self.runs_path)!r}\nPERFCTL = {str(BIN / 'perfctl')!r}\n"
                        + PRELUDE + prelude + textwrap.dedent(script))
        settings["proposer"] = f"{sys.executable} {path} {{brief}}"
        lines = "".join(f"  {key}: {json.dumps(value)}\n" for key, value in settings.items())
        toy.share(self.runs_path.parent)
        toy.configure("hypotheses:\n", f"{CATEGORIES}hypotheses:\n{lines}")

    def runs(self):
        text = self.runs_path.read_text() if self.runs_path.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]


@contextlib.contextmanager
def attached(project, *arguments):
    """A client that is killed when the block ends, or at a deadline, so that no read hangs."""
    with project.spawn(*arguments) as client:
        deadline = threading.Timer(300, client.kill)
        deadline.start()
        try:
            yield client
        finally:
            deadline.cancel()
            client.kill()


def is_running(run):
    return is_alive(host_pid(run["stat"]))


def proposals(session):
    return [h for h in session["hypotheses"] if h["source"] == "proposer"]


def section(brief, heading):
    return re.search(rf"^## {heading}.*?(?=^## |\Z)", brief, re.M | re.S)[0]
