"""A PostgreSQL of a test's own, and a head start for a home's private one."""

import contextlib
import functools
import os
import shutil
import subprocess
from pathlib import Path

from programs import run
from projects import reachable_folder

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))


def psql(url, sql, **options):
    return run(PROGRAMS / "psql", "-XAtq", "-c", sql, url, **options)


class Server:
    """Its superuser is `admin`."""

    def __init__(self, folder):
        self.folder = folder

    def url(self, user="admin", database="postgres"):
        return f"postgresql://{user}@/{database}?host={self.folder}"

    def sql(self, sql, **where):
        return psql(self.url(**where), sql).stdout.strip()

    def add_database(self, name, rights="CREATEROLE"):
        """Gives the URL of a new one, for its owner of the same name."""
        self.sql(f"CREATE ROLE {name} LOGIN {rights}")
        self.sql(f"CREATE DATABASE {name} OWNER {name}")
        return self.url(name, name)


def give_to_postgres(folder):
    """Gives the options that run a program of PostgreSQL's as the folder's owner."""
    if os.geteuid() != 0:
        return {"cwd": "/"}
    shutil.chown(folder, "postgres")
    return {"cwd": "/", "user": "postgres"}


@functools.cache
def empty_cluster():
    """An archive of the folder `data`, as a controller would create it."""
    with reachable_folder() as folder:
        run(PROGRAMS / "initdb", "-D", folder / "data", "--username=perfctl", "--auth=trust",
            "--encoding=UTF8", "--locale=C", "--no-sync", **give_to_postgres(folder))
        return subprocess.check_output(["tar", "-c", "-C", folder, "data"])


def provide_cluster(home):
    """Spares the home's first controller the seconds that initdb takes. It still migrates."""
    folder = home.path / "postgres"
    if not folder.exists():
        home.path.mkdir(0o711, exist_ok=True)
        folder.mkdir(0o700)
        subprocess.run(["tar", "-x", "-C", folder], input=empty_cluster(), check=True)


@contextlib.contextmanager
def running_server():
    with reachable_folder() as folder:
        options = give_to_postgres(folder)
        data = ["-D", folder / "data"]
        run(PROGRAMS / "initdb", *data, "-U", "admin", "-A", "trust", "--no-sync", **options)
        run(PROGRAMS / "pg_ctl", *data, "-l", folder / "log", "-o", f"-k {folder} -h '' -F",
            "start", **options)
        try:
            yield Server(folder)
        finally:
            run(PROGRAMS / "pg_ctl", *data, "-m", "immediate", "stop", **options)
