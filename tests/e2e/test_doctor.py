"""`perfctl doctor` on this host, and with one thing after another broken."""

import json
import shutil

from programs import run

CONFIG = """\
build: {command: %s, binary: program}
benchmark: {run: "{binary}", metric: wall}
behavior: unchecked
"""


def examine(home, folder, status, **env):
    report = json.loads(home.perfctl("doctor", "--json", cwd=folder, env=env, status=status).stdout)
    assert report["ready"] == (status == 0)
    assert all(check["fix"] for check in report["checks"]
               if check["status"] in ("warning", "failed"))
    return {check["check"]: check for check in report["checks"]}


def make_project(folder, command, *flags):
    run("git", "init", "-q", folder)
    (folder / "perfctl.yaml").write_text(CONFIG % command)
    run("cc", "-O2", *flags, "-x", "c", "-", "-o", folder / "program",
        input='#include <stdio.h>\nint main(void) { return puts("") < 0; }\n')


def fake_tool(folder, name, body):
    (folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


def test_a_working_host_is_ready(empty_home, tmp_path):
    make_project(tmp_path, "make", "-fno-omit-frame-pointer")
    checks = examine(empty_home, tmp_path, 0)
    for name in ["perfctl.yaml", "git", "uftrace", "PostgreSQL", "make", "C tracing", "database",
                 "watching"]:
        assert checks[name]["status"] == "ok", checks[name]
    assert checks["Rust tracing"]["status"] == ("ok" if shutil.which("rustc") else "note")
    assert checks["frame pointers"]["detail"] in ("program keeps them", "checked only on x86-64")
    assert "too short" not in checks["perf permissions"]["detail"]
    assert "one run varies by" in checks["noise"]["detail"]
    assert "free" in checks["/dev/shm"]["detail"] and "free" in checks["disk"]["detail"]


def test_each_failure_comes_with_its_fix(home, tmp_path):
    make_project(tmp_path, "no-such-builder", "-fno-asynchronous-unwind-tables")
    checks = examine(home, tmp_path, 1,
                     PERF=fake_tool(tmp_path, "perf", "echo Permission denied >&2; exit 255"),
                     UFTRACE=fake_tool(tmp_path, "uftrace", "exit 0"),
                     PERFCTL_DATABASE_URL=f"postgresql:///db?host={tmp_path}")
    assert checks["no-such-builder"]["status"] == "failed"
    assert "recorded no calls" in checks["C tracing"]["detail"]
    assert "Permission denied" in checks["perf permissions"]["detail"]
    assert checks["database"]["status"] == "failed" and "PostgreSQL" not in checks
    assert "PERFCTL_DATABASE_URL" in checks["database"]["fix"]
    assert ("no unwind tables" in checks["frame pointers"]["detail"]
            or "x86-64" in checks["frame pointers"]["detail"])


def test_a_broken_home_lock_and_config_are_all_reported(home, tmp_path):
    (tmp_path / "perfctl.yaml").write_text("biuld: {}\n")
    text = home.perfctl("doctor", cwd=tmp_path, status=1, env={
        "PERFCTL_HOME": "/dev/null/home", "PERFCTL_HOST_LOCK": "/dev/null/lock"}).stdout
    for part in ["did you mean `build`?", "fix: set PERFCTL_HOME", "fix: set PERFCTL_HOST_LOCK",
                 "Not ready: 3 failed"]:
        assert part in text
