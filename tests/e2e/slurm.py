"""Debian's Slurm, as `tests/run --long` unpacks it, with its head and each node in a network
namespace of a Lab. Jobs belong to a user without privileges."""

import contextlib
import os
import re
import shutil

import pytest

from faults import MAY_ISOLATE
from fleets import Service
from programs import BIN, ROOT, run, wait_for
from projects import give_away, stranger_home

UNPACKED = BIN.parent / "tools/slurm/usr"
NODES = ("node1", "node2")
needs_slurm = pytest.mark.skipif(not (MAY_ISOLATE and UNPACKED.exists()),
                                 reason="needs root, and the Slurm that tests/run --long unpacks")

CONFIG = """ClusterName=test
SlurmctldHost=head({head})
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/head.pid
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
{nodes}
PartitionName=all Nodes=ALL Default=YES
"""


class Cluster:
    def __init__(self, lab):
        self.lab = lab
        self.folder = lab.folder / "slurm"
        self.usr = self.folder / "usr"
        self.account = self.folder / "account"
        self.scratch = self.account / "scratch"
        self.stack = contextlib.ExitStack()
        self.services = []

    def __enter__(self):
        with self.stack as stack:
            shutil.copytree(UNPACKED, self.usr, symlinks=True)  # to where the user can read it
            self.scratch.mkdir(parents=True)
            shutil.copy(ROOT / "deploy/slurm/perf-agent.sbatch", self.account)
            self.user = stack.enter_context(stranger_home(self.account))
            give_away(self.user, self.account)
            stack.push(self.stop)
            self.start()
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        return self.stack.__exit__(*failure)

    def program(self, name):
        """Debian gives some the suffix -wlm."""
        return next(path for end in ("", "-wlm") for path in self.usr.glob(f"*bin/{name}{end}"))

    def start(self):
        self.hosts, addresses = {}, {}
        for host in ("head", *NODES):
            self.hosts[host] = self.lab.network.add(host)
            addresses[host] = f"10.77.0.{len(self.lab.network.hosts)}"
        plugins, = self.usr.glob("lib/*/slurm-wlm")
        self.env = {"PATH": f"{self.user.program.parent}:/usr/bin:/bin",
                    "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}",
                    "SLURM_CONF": str(self.folder / "slurm.conf")}
        (self.folder / "slurm.conf").write_text(CONFIG.format(
            head=addresses["head"], folder=self.folder, plugins=plugins,
            nodes="\n".join(f"NodeName={node} NodeAddr={addresses[node]}" for node in NODES)))
        # The plugin for version 2 would ask the host's systemd for a scope.
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (self.folder / "munge.key").touch(0o600)
        (self.folder / "munge.key").write_bytes(os.urandom(128))
        self.serve("head", "munged", "--foreground", f"--socket={self.folder}/munge.socket",
                   *(f"--{end}-file={self.folder}/munge.{end}" for end in ("key", "pid", "seed")))
        wait_for((self.folder / "munge.socket").exists, "munged", 30)
        self.serve("head", "slurmctld", "-D")
        for node in NODES:
            self.serve(node, "slurmd", "-D", "-N", node, "-d", self.program("slurmstepd"))
        wait_for(lambda: self.ask("sinfo", "-Nho%t", status=None).split() == ["idle"] * len(NODES),
                 "idle nodes", 60)

    def serve(self, host, name, *arguments):
        named = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', host]
        self.services.append(Service([*self.hosts[host], *named, self.program(name), *arguments],
                                     self.env, self.folder / f"{host}-{name}.log").start())

    def stop(self, kind, *failure):
        try:
            if len(self.services) > 2 and all(service.running for service in self.services):
                self.ask("scancel", "--partition=all")
                wait_for(lambda: not self.ask("squeue", "--noheader"), "the jobs to end", 60)
        finally:
            for service in reversed(self.services):
                service.stop()
            for log in [*self.folder.glob("*.log"), *self.account.glob("*.log")]:
                text = log.read_text(errors="replace")
                if kind is not None:
                    print(f"--- {log}\n{text[-3000:]}")
                assert not re.search("Sanitizer|runtime error:|CRITICAL", text), text

    def ask(self, name, *arguments, **options):
        """A Slurm command of the administrator's."""
        return run(*self.hosts["head"], self.program(name), *arguments, env=self.env,
                   **options).stdout

    def as_user(self, *command):
        ids = self.user.options
        return run(*self.hosts["head"], "setpriv", f"--reuid={ids['user']}",
                   f"--regid={ids['group']}", "--clear-groups", *command, cwd=self.account,
                   env={**self.user.env, **self.env, "TMPDIR": str(self.scratch)}).stdout

    def join(self, number):
        token = self.lab.fleet.enroll_agent(f"slurm-{number}")
        self.as_user("perf-agent", "join", token, "--state-dir", f"my agents/{number}")

    def submit(self, array, *sbatch_options, agent_options=()):
        """Gives the array's id."""
        return self.as_user(self.program("sbatch"), "--parsable", f"--array={array}",
                            *sbatch_options, "perf-agent.sbatch", "my agents",
                            *agent_options).strip()

    def await_end(self, array):
        """Gives each job's state and exit code."""
        wait_for(lambda: not self.ask("squeue", "--noheader", "--jobs", array), "the jobs to end")
        return re.findall(r"JobState=(\w+).* ExitCode=(\S+)",
                          self.ask("scontrol", "--oneliner", "show", "job", array))

    def log(self, array, number):
        return (self.account / f"perf-agent-{array}_{number}.log").read_text()
