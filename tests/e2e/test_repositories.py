"""Repositories and git settings as people really have them."""

import os
import pwd
import shutil
from pathlib import Path

import pytest

from programs import run
from projects import Toy, by_patch, outcomes
from proposers import Proposer, proposals

FOLDER = "mein Ordner/äpp"

# The build passes only if every kind of file has arrived with the right bytes.
CHECKS = """\tgrep -qx deep vendor/inner/deep.txt && grep -qx large fetched.big
\tgrep -q oid absent.big && test -L link -a -f ../../far/away.txt
\t! grep -q "$$(printf '\\r')" toy.c costs.h && grep -q "$$(printf '\\r')" dos.txt
"""

HOSTILE_SETTINGS = """[core]
autocrlf = true
symlinks = false
abbrev = 4
hooksPath = {hooks}
[commit]
gpgsign = true
[gpg]
program = false
[color]
ui = always
[diff]
noprefix = true
external = false
submodule = log
[log]
showSignature = true
[i18n]
logOutputEncoding = ISO-8859-1
[user]
useConfigOnly = true
[safe]
bareRepository = explicit
"""


def add_submodule(toy, parent, path, name, *inner):
    source = toy.top.parent / name
    toy.git("init", "--quiet", source)
    (source / f"{name}.txt").write_text(f"{name}\n")
    toy.git("-C", source, "add", ".")
    if inner:
        add_submodule(toy, source, *inner)
    toy.git("-C", source, "commit", "--message=Add")
    toy.git("-C", parent, "submodule", "add", source, path)


def fill_origin(toy):
    add_submodule(toy, toy.path, "vendor", "library", "inner", "deep")
    add_submodule(toy, toy.path, "unused", "optional")
    toy.git("lfs", "install", "--local")
    toy.write(".gitattributes", "*.big filter=lfs -text\ndos.txt eol=crlf\ncosts.h export-ignore\n")
    for name, text in {"fetched.big": "large", "absent.big": "larger", "dos.txt": "line",
                       "../../far/away.txt": "far"}.items():
        toy.write(name, f"{text}\n")
    (toy.path / "link").symlink_to("toy.c")
    toy.replace("Makefile", "toy: toy.o\n", "toy: toy.o\n" + CHECKS)
    toy.git("config", "uploadpack.allowFilter", "true")
    toy.commit()


def move_to_odd_clone(toy, depth):
    """A detached, sparse worktree of a shallow, partial clone, with one LFS file of two."""
    origin, clone, worktree = toy.top, toy.top.parent / "clone", toy.top.parent / "Bäume 1"
    toy.git("clone", "--quiet", f"--depth={depth}", "--filter=blob:none", "--sparse",
            f"file://{origin}", clone)
    toy.git("-C", clone, "lfs", "install", "--local", "--skip-smudge")
    toy.git("-C", clone, "worktree", "add", "--quiet", "--detach", worktree)
    toy.git("-C", worktree, "sparse-checkout", "set", "--sparse-index", FOLDER)
    toy.top, toy.path = worktree, worktree / FOLDER
    toy.git("submodule", "update", "--init", "--recursive", "vendor")
    toy.git("lfs", "fetch", "--include=fetched.big")


def hostile_environment(toy):
    folder = toy.top.parent
    (folder / "hooks").mkdir()
    for hook in ("reference-transaction", "post-index-change", "pre-commit"):
        (folder / "hooks" / hook).write_text("#!/bin/sh\nexit 1\n")
        (folder / "hooks" / hook).chmod(0o755)
    (folder / "gitconfig").write_text(HOSTILE_SETTINGS.format(hooks=folder / "hooks"))
    return {"GIT_CONFIG_GLOBAL": str(folder / "gitconfig"), "GIT_DIFF_OPTS": "-u0",
            "GIT_DIR": str(folder / "library/.git"), "GIT_INDEX_FILE": str(folder / "index")}


def users_state(toy):
    index = Path(toy.git("rev-parse", "--path-format=absolute", "--git-path", "index").strip())
    refs = [line for line in toy.git("show-ref", "--head").split("\n") if "perfctl/" not in line]
    files = {path: path.lstat().st_mtime_ns for path in toy.top.rglob("*") if not path.is_dir()}
    return index.read_bytes(), refs, files


@pytest.fixture
def origin(shared_home, tmp_path):
    with Toy(shared_home, tmp_path / "origin", FOLDER) as toy:
        fill_origin(toy)
        yield toy


def test_a_session_takes_every_oddity_at_once(origin):
    toy = origin
    toy.replace("toy.c", "spend(24)", "spend(4)")
    toy.git("commit", "--all", "--message=Spare 20 µs")
    move_to_odd_clone(toy, depth=2)
    idea = toy.git("rev-parse", "HEAD").strip()
    toy.git("checkout", "--quiet", "HEAD^")
    toy.write("patches/0000-cover-letter.patch", "Subject: [PATCH 0/2] Speed\n")
    toy.write("patches/inside.patch", "--- a/vendor/library.txt\n+++ b/vendor/library.txt\n"
              "@@ -1 +1 @@\n-library\n+faster\n")
    toy.write("patches/large.patch", "--- /dev/null\n+++ b/new.big\n@@ -0,0 +1 @@\n+data\n")
    env, before = hostile_environment(toy), users_state(toy)

    warnings = toy.perfctl("start", "--target-gain", "50%", env=env, status=3).stderr
    assert "unused is not checked out" in warnings and "absent.big is not fetched" in warnings
    refusal = toy.perfctl("hypothesis", "add", "--rev", "HEAD", env=env, status=2).stderr
    assert "no parent" in refusal and "git fetch --unshallow" in refusal
    added = toy.json("hypothesis", "add", "--rev", idea, env=env)
    assert added["title"] == "Spare 20 µs"
    session = toy.json("resume", env=env)

    assert outcomes(session) == {"inside": ("rejected", "does_not_apply"),
                                 "large": ("rejected", "does_not_apply")}
    assert f"submodule {FOLDER}/vendor" in by_patch(session)["inside"]["detail"]
    assert "Git LFS" in by_patch(session)["large"]["detail"]
    assert toy.git("diff", idea, f"{session['branch']}^") == ""
    assert users_state(toy) == before


@pytest.mark.long
def test_other_commands_take_every_oddity_at_once(origin):
    toy = origin
    Proposer(toy, """
        os.chdir(Path(path).parent)
        assert sh("make && git diff --quiet -- toy.c").returncode == 0
        speed_up()
    """)
    toy.replace("toy.c", "spend(12)", "spend(52)")
    slow = toy.commit()
    toy.commit()
    move_to_odd_clone(toy, depth=3)
    env, before = hostile_environment(toy), users_state(toy)

    assert toy.json("compare", "--revs", "HEAD~2", "HEAD", env=env)["verdict"] == "slower"
    rows = toy.json("track", "--pairs", "8", "HEAD~2", "HEAD~2...HEAD^", env=env)
    assert sorted(row["ratio"] for row in rows) == [pytest.approx(0.5), 1]
    assert toy.json("bisect", "HEAD~2", "HEAD", env=env)["commit"] == slow
    assert "--unshallow" in toy.perfctl("bisect", "HEAD~3", "HEAD", env=env, status=2).stderr
    session = toy.start("--target-gain", "50%", env=env, status=0)
    assert proposals(session)[0]["status"] == "accepted"
    assert toy.git("diff", "--numstat", "HEAD", f"{session['branch']}^").startswith("1\t1\t")
    assert users_state(toy) == before

    (toy.path / "perfctl.yaml").unlink()
    toy.perfctl("init", env=env)
    assert "binary: toy" in (toy.path / "perfctl.yaml").read_text()


@pytest.mark.long
def test_sha256_hashes_serve_throughout(toy):
    shutil.rmtree(toy.top / ".git")
    toy.git("init", "--quiet", "--object-format=sha256")
    assert "no commit yet" in toy.perfctl("start", "--target-gain", "5%", status=2).stderr
    Proposer(toy, "speed_up()")
    toy.speed_up_check()
    session = toy.start("--target-gain", "200%", status=0)
    assert outcomes(session) == {"check": ("accepted", "faster")}
    assert proposals(session)[0]["status"] == "accepted"
    toy.git("fsck", "--strict")

    good = toy.git("rev-parse", "HEAD").strip()
    toy.replace("toy.c", "spend(12)", "spend(52)")
    slow = toy.commit()
    assert toy.json("hypothesis", "add", "--rev", slow)["title"] == "Change"
    assert toy.json("compare", "--revs", good, slow)["verdict"] == "slower"
    assert [row["commit"] for row in toy.json("track", "--pairs", "8", good, slow)] == [good, slow]
    assert toy.json("bisect", good, slow)["commit"] == slow


@pytest.mark.long
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can use another user's repository")
def test_root_leaves_nothing_of_its_own_in_a_users_repository(shared_home, folder):
    owner = pwd.getpwnam("nobody").pw_uid
    with Toy(shared_home, folder / "toy") as toy:
        toy.speed_up_parse()
        run("chown", "-R", owner, toy.top)
        for command in (["start", "--target-gain", "50%"], ["track"], ["bisect", "HEAD", "HEAD"]):
            refusal = toy.perfctl(*command, env={"SUDO_UID": "0"}, status=2).stderr
            assert "safe.directory" in refusal and "git init" not in refusal

        toy.git("branch", "perfctl")
        run("chown", "-R", owner, toy.top)
        sudo = {"SUDO_UID": str(owner)}
        blocked = toy.perfctl("start", "--target-gain", "50%", env=sudo, status=None).stderr
        assert "your branch `perfctl` is in its way" in blocked
        toy.git("branch", "--move", "perfctl", "mine")
        run("chown", "-R", owner, toy.top / ".git/refs", toy.top / ".git/logs",
            toy.top / ".git/config", *toy.top.glob(".git/packed-refs"))
        session = toy.json("watch", env=sudo)
        assert "spend(4)" in toy.git("show", f"{session['branch']}:toy.c")
        assert {path.lstat().st_uid for path in toy.top.rglob("*")} == {owner}
