"""A `perfctl serve` with agents and users, each on loopback or in a network namespace.

    with Fleet(folder) as fleet:
        fleet.add_agent("builder", "build,trace")
        fleet.add_agent("bench", "measure", labels=["pool=quiet"])
        with Toy(fleet.add_user("ada"), folder / "toy") as toy:
            toy.start()
"""

import json
import signal
import socket
import subprocess

from databases import provide_cluster
from programs import BIN, run, wait_for
from projects import Home


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def in_namespace(name):
    """The words that run a command in a network namespace of `ip netns`."""
    return ["nsenter", f"--net=/run/netns/{name}"]


class Place(Home):
    """A home whose commands run behind `prefix`, such as in_namespace() gives."""

    def __init__(self, folder, prefix=(), **options):
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(folder, **options)
        self.prefix = list(prefix)

    def perfctl(self, *arguments, env=None, **options):
        return run(*self.prefix, self.program, *arguments, env={**self.env, **(env or {})},
                   **self.options, **options)

    def spawn(self, *arguments, env=None, **options):
        return subprocess.Popen([*self.prefix, self.program, *arguments],
                                env={**self.env, **(env or {})}, stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                                **self.options, **options)


class Service:
    """A long-running program that can be stopped and started again, with its output in a log."""

    def __init__(self, command, env, log_path):
        self.command = [str(word) for word in command]
        self.env = env
        self.log_path = log_path
        self.process = None

    def start(self, *arguments):
        with open(self.log_path, "ab") as log:
            self.process = subprocess.Popen([*self.command, *arguments], env=self.env, cwd="/",
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def stop(self, how=signal.SIGTERM):
        """Gives its exit status."""
        if self.running:
            self.process.send_signal(how)
            self.process.send_signal(signal.SIGCONT)
        return self.process.wait(120) if self.process else None

    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def wait_for_log(self, words, times=1):
        wait_for(lambda: self.log().count(words) >= times or not self.running, f"'{words}'")
        assert self.log().count(words) >= times, self.log()


class Agent(Service):
    """A perf-agent with a state folder and a host lock of its own, as if on its own host."""

    def __init__(self, folder, name, base_env, prefix=(), arguments=(), programs=BIN):
        folder.mkdir(parents=True, exist_ok=True)
        self.name = name
        self.state = folder / "state"
        self.program = [*prefix, programs / "perf-agent"]
        env = {key: value for key, value in base_env.items() if key != "PERFCTL_HOME"}
        env["PERFCTL_HOST_LOCK"] = str(folder / "host.lock")
        super().__init__([*self.program, "run", "--state-dir", self.state, *arguments], env,
                         folder / "agent.log")

    def join(self, token, **options):
        return run(*self.program, "join", token, "--state-dir", self.state, env=self.env, **options)


class Fleet:
    """Entering it starts `serve`; leaving it stops all that it started, and checks the logs.
    `home` is the controller's own account."""

    def __init__(self, folder, listen=None, arguments=(), prefix=(), env=None, from_scratch=False,
                 programs=BIN):
        self.folder = folder
        self.endpoint = listen or f"tcp://127.0.0.1:{free_port()}"
        self.home = Place(folder / "controller", program=programs / "perfctl")
        if not from_scratch:
            provide_cluster(self.home)
        self.env = {**self.home.env, "PERFCTL_HTTP": "127.0.0.1:0", **(env or {})}
        self.agents = {}
        self.serve = Service(
            [*prefix, self.home.program, "serve", "--listen", self.endpoint, *arguments], self.env,
            folder / "controller/serve.log")

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.serve.stop()
            raise

    def __exit__(self, kind, *failure):
        services = [*self.agents.values(), self.serve]
        for service in services:
            service.stop()
        self.home.perfctl("shutdown")
        for service in services:
            text = service.log()
            if kind is not None:
                print(f"--- {service.log_path}\n{text[-6000:]}")
            for sign in ("Sanitizer", "runtime error:", "CRITICAL"):
                assert sign not in text, f"{service.log_path}:\n{text}"

    def start(self, *arguments):
        """Starts `serve`, also after a stop, and waits until it takes requests."""
        starts = self.serve.log().count("serving ")
        self.serve.start(*arguments).wait_for_log("serving ", starts + 1)
        wait_for((self.home.path / "controller.address").exists, "the controller's address")
        return self

    def enroll_agent(self, name, roles="build,measure,trace", labels=(), arguments=()):
        """Gives the token."""
        return self.home.perfctl("agent", "enroll", name, "--roles", roles, *arguments,
                                 *(f"--label={label}" for label in labels)).stdout.strip()

    def new_agent(self, name, prefix=(), arguments=(), env=None, programs=BIN):
        """One that has not joined."""
        self.agents[name] = Agent(self.folder / "agents" / name, name, {**self.env, **(env or {})},
                                  prefix, arguments, programs)
        return self.agents[name]

    def add_agent(self, name, roles="build,measure,trace", labels=(), start=True, **options):
        """Enrolls and joins one, and unless told otherwise runs it until it is connected."""
        agent = self.new_agent(name, **options)
        agent.join(self.enroll_agent(name, roles, labels))
        if start:
            agent.start()
            wait_for(lambda: self.agent_row(name)["connected_at"], f"{name} to connect")
        return agent

    def agent_row(self, name):
        rows = json.loads(self.home.perfctl("agent", "list", "--json").stdout)
        return next(row for row in rows if row["name"] == name)

    def add_user(self, name, prefix=()):
        """A home that is logged in, as a Project takes it."""
        user = Place(self.folder / "users" / name, prefix)
        user.perfctl("login", self.home.perfctl("user", "enroll", name).stdout.strip())
        return user
