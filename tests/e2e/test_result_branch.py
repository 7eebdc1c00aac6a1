"""What is the user's stays so: the result branch once they have touched it, their documents, and
their home."""

import os

import pytest

from programs import run
from projects import Home, Toy, outcomes

RECORD = "docs/perf-hypotheses-uftrace.md"
NOBODY = 65534


def tip(toy, branch):
    return toy.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}").strip()


def test_the_branch_moves_only_from_where_it_was_left_and_never_back(home, folder):
    with Toy(home, folder / "toy") as toy:
        toy.write(RECORD, "# Performance hypotheses: ours\n")
        toy.commit()
        session = toy.start()
        name, branch = session["session"], session["branch"]
        assert toy.git("show", f"{branch}:{RECORD}") == "# Performance hypotheses: ours\n"
        assert name in toy.git("show", f"{branch}:{RECORD[:-3]}-{name}.md")
        home.perfctl("db", "backup", folder / "backup")
        first = tip(toy, branch)

        def assert_left_alone(why, perfctl=home.perfctl):
            before = tip(toy, branch)
            warning = perfctl("status", name, cwd=toy.path).stderr
            assert why in warning and tip(toy, branch) == before
            return warning.split("results are at ")[1][:12]

        linked = folder / "linked"
        toy.git("worktree", "add", linked, branch)
        toy.speed_up_parse()
        toy.perfctl("resume", status=3)
        latest = assert_left_alone(f"checked out in {linked}")
        assert "spend(4)" in toy.git("show", f"{latest}:toy.c")
        toy.git("-C", linked, "-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "-i", "main")
        assert_left_alone("a rebase")
        toy.git("-C", linked, "rebase", "--abort")
        toy.git("worktree", "remove", linked)

        # As the first release leaves it, with no memory.
        toy.git("update-ref", "-d", f"refs/perfctl/left/{name}")
        assert tip(toy, branch) == first
        assert not toy.perfctl("status").stderr and tip(toy, branch).startswith(latest)

        with Home(folder / "other") as other:
            other.perfctl("db", "restore", folder / "backup")
            assert first.startswith(assert_left_alone("older backup", other.perfctl))

        toy.git("branch", "--force", branch, f"{branch}~2")
        assert_left_alone("you have moved it")
        toy.git("branch", "-D", branch)
        toy.git("gc", "--quiet", "--prune=now")
        assert_left_alone("deleted")

        toy.git("checkout", "-b", branch, latest)
        toy.commit()
        assert not toy.perfctl("status").stderr
        toy.git("reset", "--hard", latest)
        toy.git("checkout", "main")
        toy.speed_up_check()
        assert outcomes(toy.json("resume", status=3))["check"] == ("accepted", "faster")
        assert "spend(2)" in toy.git("show", f"{branch}:toy.c")


def test_an_earlier_sessions_record_is_replaced(toy):
    first = toy.start()
    toy.git("merge", first["branch"])
    second = toy.start()
    assert toy.git("ls-tree", "--name-only", second["branch"], "docs/") == f"{RECORD}\n"
    assert second["session"] in toy.git("show", f"{second['branch']}:{RECORD}")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_is_refused_in_another_users_home(folder):
    home = Home(folder)
    (home.path / "postgres").mkdir(parents=True)
    run("chown", "-R", NOBODY, home.path)
    for command in (["list"], ["serve"], ["gc"], ["shutdown"], ["db", "backup", folder / "x"]):
        assert "belongs to the user nobody" in home.perfctl(*command, status=(1, 2)).stderr
    home.perfctl("doctor", status=None)
    assert [(path.name, path.stat().st_uid) for path in home.path.rglob("*")] == [
        ("postgres", NOBODY)]
