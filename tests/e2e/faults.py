"""A fleet whose hosts can be cut off, frozen and filled up, and a session to do that to."""

import contextlib
import json
import os
import secrets
import shutil

import pytest

from fleets import Fleet, in_namespace
from programs import run, wait_for
from projects import Toy, is_alive, host_pid, outcomes

LEASE_SECONDS = 3
OUTCOMES = {"parse": ("accepted", "faster"), "wrong": ("rejected", "behavior_changed")}


def may_isolate():
    return (os.geteuid() == 0 and shutil.which("ip") is not None
            and run("unshare", "--net", "--mount", "true", status=None).returncode == 0)


MAY_ISOLATE = may_isolate()
needs_namespaces = pytest.mark.skipif(not MAY_ISOLATE, reason="needs root, for namespaces")


class Network:
    """Each host in a network namespace, joined by a bridge in the controller's.
    For a plain user, all of them are on loopback instead."""

    def __init__(self):
        self.tag = f"perfctl-test-{secrets.token_hex(4)}"
        self.hosts = []
        self.listen = "tcp://10.77.0.1:7450" if MAY_ISOLATE else None

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for host in self.hosts:
            run("ip", "netns", "delete", f"{self.tag}-{host}")

    def ip(self, host, line):
        return run("ip", "-n", f"{self.tag}-{host}", *line.split()).stdout

    def add(self, host):
        """Gives the words that run a command there. The controller comes first."""
        if not MAY_ISOLATE:
            return []
        run("ip", "netns", "add", f"{self.tag}-{host}")
        self.hosts.append(host)
        if host == "controller":
            # Without an address of its own, a bridge takes another whenever a host is added.
            self.ip(host, "link add name lan address 02:00:00:00:00:01 type bridge")
        else:
            self.ip("controller", f"link add name to-{host} up master lan type veth "
                                  f"peer name lan netns {self.tag}-{host}")
        self.ip(host, f"address add 10.77.0.{len(self.hosts)}/24 dev lan")
        self.ip(host, "link set dev lan up")
        self.ip(host, "link set dev lo up")
        return in_namespace(f"{self.tag}-{host}")

    def cut(self, host):
        """Its packets vanish, and neither end is told."""
        self.ip("controller", f"link set dev to-{host} nomaster")

    def heal(self, host):
        self.ip("controller", f"link set dev to-{host} master lan")

    def throttle(self, host, rate):
        """Both ways."""
        for place, device in (("controller", f"to-{host}"), (host, "lan")):
            run("tc", "-n", f"{self.tag}-{place}", "qdisc", "add", "dev", device, "root", "tbf",
                "rate", rate, "burst", "128k", "latency", "200ms")

    def bytes_moved(self, host, direction):
        [link] = json.loads(self.ip(host, "-json -statistics link show dev lan"))
        return link["stats64"][direction]["bytes"]


class SmallDisk:
    """A file system of its own at `path`."""

    def __init__(self, path, size):
        self.path = path
        path.mkdir(parents=True)
        run("mount", "-t", "tmpfs", "-o", f"size={size},mode=0711", "perfctl-test", path)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        run("umount", "--lazy", self.path)

    def fill(self):
        with contextlib.suppress(OSError), open(self.path / "ballast", "ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))

    def free(self):
        (self.path / "ballast").unlink()


# Each of the project's commands starts with this. A held one leaves a daemon, as a benchmark might.
HOLD = """#!/bin/sh
cd {folder}
echo >> "$1.count"
[ -e "$1.trap" ] && [ "$(wc -l < "$1.count")" -ge "$(cat "$1.trap")" ] || exit 0
setsid sleep 600 > /dev/null 2>&1 &
cat /proc/$$/stat /proc/$!/stat > "$1.new" && mv "$1.new" "$1.held"
while [ -e "$1.trap" ]; do sleep 0.05; done
kill $!
"""

# How many commands of a kind go by before the one that is held: a candidate's build and check,
# the baseline's trace, and a run after several pairs of a comparison.
HELD_COMMAND = {"build": 3, "verify": 2, "trace": 1, "measure": 18}


class Trial(Toy):
    """The toy with one patch that helps and one that is wrong, whose commands can be held."""

    def __init__(self, home, folder, name="toy"):
        super().__init__(home, folder / name)
        self.traps = folder / f"{name}-traps"
        self.traps.mkdir()
        self.write("hold.sh", HOLD.format(folder=self.traps))
        self.share(self.traps)
        self.configure("command: make", "command: sh hold.sh build && make")
        self.configure('run: "{binary}"', 'run: "sh hold.sh measure && {binary}"\n  timeout: 5m\n'
                                          '  trace_run: "sh hold.sh trace && {binary}"')
        self.configure("behavior:", "behavior:\n  verify: sh hold.sh verify")
        self.speed_up_parse(message="Expected-Gain: 99%")
        self.edit_patch("wrong", "toy.c", "state * 31 + 3", "state", "Expected-Gain: 5%")

    def begin(self):
        self.session = self.start("--target-gain", "1000%", "--detach", status=0)

    def set_trap(self, kind, command=None):
        (self.traps / f"{kind}.trap").write_text(str(command or HELD_COMMAND[kind]))

    def await_held(self, kind):
        """The ids of the held command and of its daemon."""
        held = self.traps / f"{kind}.held"
        wait_for(held.exists, f"a held {kind} command")
        pids = [host_pid(stat) for stat in held.read_text().splitlines()]
        assert all(pids)
        held.unlink()
        return pids

    def release(self, kind):
        (self.traps / f"{kind}.trap").unlink()

    def begin_and_hold(self, kind):
        self.set_trap(kind)
        self.begin()
        return self.await_held(kind)

    def tasks(self, where="true"):
        return self.rows("tasks", self.session, where)

    def await_task(self, where):
        return wait_for(lambda: self.tasks(where), f"a task where {where}")[0]

    def finish(self):
        """Checks that the session ends as it would have without a fault, and gives what it said."""
        done = self.perfctl("watch", self.session["session"], "--json", status=3, timeout=180)
        self.session = json.loads(done.stdout)
        assert outcomes(self.session) == OUTCOMES, done.stderr
        assert self.session["improvement_pct"] == pytest.approx(100)
        tasks = self.tasks()
        assert {task["status"] for task in tasks} <= {"done", "failed", "canceled"}
        work = [(task["purpose"], task["commit"]) for task in tasks
                if task["status"] == "done" and task["role"] != "measure"]
        assert len(work) == len(set(work))
        self.assert_runs_count_once()
        assert self.git("rev-list", "--count", f"main..{self.session['branch']}") == "2\n"
        return done.stderr

    def assert_runs_count_once(self):
        runs = self.rows("runs", self.session)
        assert len({(run["agent"], run["started_at"]) for run in runs}) == len(runs)
        assert len(runs) <= len((self.traps / "measure.count").read_text())
        for comparison in self.rows("comparisons", self.session):
            own = [run for run in runs if run["purpose"] == comparison["purpose"]
                   and run["hypothesis"] == comparison["hypothesis"] and not run["set_aside"]]
            # The clock gate may ask for more pairs after the verdict.
            assert len({(run["task"], run["round"]) for run in own}) == len(own) / 2
            assert comparison["pairs"] <= len(own) / 2
            assert len({run["agent"] for run in own}) == 1


class Lab:
    """A controller, and whichever agents a test adds, each on a host of its own."""

    def __init__(self, folder, give_up="5m", **fleet_options):
        self.folder = folder
        self.fleet_options = fleet_options
        self.arguments = ["--lease", f"{LEASE_SECONDS}s", "--give-up", give_up]
        self.stack = contextlib.ExitStack()

    def __enter__(self):
        with self.stack as stack:
            self.network = stack.enter_context(Network())
            self.fleet = stack.enter_context(Fleet(self.folder, self.network.listen, self.arguments,
                                                   self.network.add("controller"),
                                                   **self.fleet_options))
            self.user = self.fleet.add_user("ada", self.network.add("laptop"))
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        return self.stack.__exit__(*failure)

    def add(self, name, roles, **options):
        return self.fleet.add_agent(name, roles, prefix=self.network.add(name), **options)

    def add_one_of_each(self):
        """Gives the agent of each kind of task."""
        builder = self.add("builder", "build")
        return {"build": builder, "verify": builder, "trace": self.add("tracer", "trace"),
                "measure": self.add("bench", "measure")}

    def database_url(self):
        lines = (self.fleet.home.path / "postgres/data/postmaster.pid").read_text().splitlines()
        return f"host={lines[4]} port={lines[3]} dbname=postgres user=perfctl"

    def trial(self, name="toy"):
        return Trial(self.user, self.folder, name)


def await_gone(pids):
    wait_for(lambda: not any(map(is_alive, pids)), "the held command and its daemon to end", 30)
