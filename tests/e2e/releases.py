"""A released perfctl, built from this repository's history, and what users stored with it."""

import fcntl
import json
import signal

import pytest

from dashboards import Site
from databases import provide_cluster
from planted import User, build
from programs import BIN, ROOT, run, wait_for
from projects import Home, Latch, Toy, by_patch
from tunables import Tunable

# One commit for each format of the database and the backup. The list only grows.
RELEASES = {"schema-106": "7510a51"}

# A controller enrolls its agents anew, and a restored one has its own folder.
MOVING_COLUMNS = {"agents": {"name", "roles"},
                  "artifacts": {"session", "name", "is_folder", "freed_at"}}


def build_release(commit):
    """Gives its perfctl. The build is kept beside the one under test."""
    git = ["git", "-c", "safe.directory=*", "-C", ROOT]
    if run(*git, "cat-file", "-e", f"{commit}^{{commit}}", status=None).returncode != 0:
        pytest.skip(f"this copy of the source has no history with the release {commit}")
    folder = BIN.parent / "releases" / commit
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            run(*git, "archive", "--output", folder / "source.tar", commit)
            run("tar", "-xf", "source.tar", cwd=folder)
            # A release makes warnings errors, and later compilers have more of them.
            run("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None",
                "-DCMAKE_C_FLAGS=-w", cwd=folder)
            run("cmake", "--build", "build", cwd=folder, timeout=1200)
            (folder / "done").touch()
    return folder / "build/bin/perfctl"


def view_columns(home):
    rows = home.sql("SELECT table_name AS view, column_name AS name FROM information_schema.columns"
                    " WHERE table_schema = 'perfctl' ORDER BY table_name, ordinal_position")
    return {view: [row["name"] for row in rows if row["view"] == view]
            for view in {row["view"] for row in rows}}


def view_rows(home, columns):
    """Each view's rows, with those of `columns` that an upgrade must not change."""
    def rows(view):
        kept = [f'"{name}"' for name in columns[view] if name in MOVING_COLUMNS.get(view, {name})]
        query = f"SELECT to_jsonb(v)::text AS row FROM (SELECT {', '.join(kept)} FROM {view}) v"
        return sorted(row["row"] for row in home.sql(query))
    return {view: rows(view) for view in columns}


class Stored:
    """A home and a backup that a release filled, and what it showed of them."""

    def __init__(self, program, folder):
        self.folder = folder
        self.projects, self.sessions = {}, {}
        with Home(folder, program) as self.home:
            provide_cluster(self.home)
            for fill in (self.finish, self.pause, self.hold, self.tune, self.track):
                fill()
            self.sample()
            self.columns = view_columns(self.home)
            self.rows = view_rows(self.home, self.columns)
            self.documents = self.read_documents(self.home)
            self.backup = folder / "released.backup"
            self.home.perfctl("db", "backup", self.backup)

    def project(self, name, kind=Toy):
        self.projects[name] = kind(self.home, self.folder / name)
        return self.projects[name]

    def finish(self):
        toy = self.project("finished")
        toy.configure("hypotheses:", "  verify: '! ./toy | grep forbidden'\nhypotheses:")
        toy.speed_up_parse()
        toy.edit_patch("slower", "toy.c", "spend(12)", "spend(20)")
        toy.edit_patch("wrong", "toy.c", "* 31 + 3", "* 31 + 4", "Tab\there, \\N and ü")
        toy.edit_patch("typo", "toy.c", "/* set-up */", "no_such_name++;")
        toy.edit_patch("untested", "toy.c", "return 0;", 'return puts("forbidden") < 0;')
        toy.write("patches/garbage.diff", "This is no patch.\n")
        self.sessions["finished"] = toy.start()

    def pause(self):
        """One patch is accepted, one is being measured, and one is still queued."""
        toy = self.project("paused")
        toy.exempt_from_clock()
        latch = Latch(toy, self.folder)
        toy.speed_up_parse()
        toy.edit_patch("store", "costs.h", "4", "1", "Expected-Gain: 1%")
        toy.start("--target-gain", "100000%", "--detach", status=0)
        latch.await_run()
        self.sessions["paused"] = toy.json("pause")
        latch.open()

    def hold(self):
        """One patch was held and waived, and another is still held."""
        toy = self.project("held")

        def lean_outside(name, work):
            (self.folder / f"{name}.cache").touch()
            toy.edit_patch(name, "toy.c", f"spend({work})",
                           f'spend(access("{self.folder}/{name}.cache", F_OK) ? {work} : 2)')

        lean_outside("waived", 24)
        toy.perfctl("hypothesis", "accept", by_patch(toy.start())["waived"]["number"])
        lean_outside("held", 12)
        self.sessions["held"] = toy.json("resume", status=3)

    def tune(self):
        """One tuning is accepted, and another is being measured."""
        app = self.project("tuned", Tunable)
        closed, waiting = self.folder / "no-tcmalloc", self.folder / "tcmalloc-waits"
        closed.touch()
        app.configure('run: "{binary}"',
                      f"run: while test -e {closed} && grep -qs ^tcmalloc perfctl.tuning.yaml; "
                      f"do touch {waiting}; sleep 0.1; done; {{binary}}")
        app.choose("[lto, native, mimalloc, tcmalloc, huge-pages]")
        app.start("--target-gain", "100000%", "--detach", status=0)
        wait_for(waiting.exists, "a run with tcmalloc")
        self.sessions["tuned"] = app.json("pause")
        closed.unlink()

    def track(self):
        toy = self.project("tracked")
        good = toy.commit()
        toy.commit()
        toy.replace("toy.c", "spend(12)", "spend(52)")
        bad = toy.commit()
        self.sessions["tracked"] = toy.json("track", "--pairs", "8", good, bad)[0]
        self.sessions["bisected"] = toy.json("bisect", good, bad)

    def sample(self):
        program = build(self.folder, "planted")
        with User(self.folder).running(program, "cpu") as subject, self.home.spawn(
                "profile", "--continuous", "--interval", "1s", "--coverage", "100%",
                "--label=service=api", "--pid", str(subject.pid)) as profiler:
            wait_for(lambda: self.home.sql("SELECT 1 FROM continuous_profiles WHERE samples > 0"),
                     "an interval with samples")
            profiler.send_signal(signal.SIGTERM)
            profiler.communicate(timeout=120)

    def read_documents(self, home):
        """What commands print under --json and what the dashboard's API gives, by their names."""
        commands = [("list",), ("history",), ("analyze", "--label=service=api", "--since", "1d")]
        routes = ["/sessions", "/history", "/profiles", "/fleet"]
        for session in self.sessions.values():
            own = ("--session", session["session"])
            commands += [("report", session["session"]), ("hypothesis", "list", *own),
                         ("task", "list", *own), ("artifact", "list", *own)]
            routes.append(f"/sessions/{session['session']}")
            for hypothesis in session.get("hypotheses", []):
                commands.append(("hypothesis", "show", str(hypothesis["number"]), *own))
                routes.append(f"/sessions/{session['session']}/hypotheses/{hypothesis['number']}")
        site = Site(home)
        documents = {" ".join(command): home.json(*command, cwd=self.projects["tracked"].path)
                     for command in commands}
        documents.update({route: site.json(route) for route in routes})
        return json.loads(json.dumps(documents).replace(str(home.path), "HOME"))
