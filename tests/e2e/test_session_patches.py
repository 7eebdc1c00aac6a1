"""A patch becomes a commit once, and only git merges it from then on."""

import shutil

import pytest

from projects import Home, Toy, outcomes, reachable_folder

ACCEPTED = ("accepted", "faster")


@pytest.fixture
def toy():
    """In a home of its own, whose controller starts with the test's PATH."""
    with reachable_folder() as folder, Home(folder) as home, Toy(home, folder / "toy") as toy:
        yield toy


@pytest.fixture
def git_calls(toy, tmp_path):
    """The log of the controller's git, whose merge-tree fails while `broken` lies beside it."""
    shim = tmp_path / "git"
    shim.write_text(f"""#!/bin/sh
echo "$1" >>{tmp_path}/calls
[ "$3" = merge-tree ] && [ -e {tmp_path}/broken ] && echo fatal: Out of memory >&2 && exit 128
exec {shutil.which("git")} "$@"
""")
    shim.chmod(0o755)
    toy.home.env["PATH"] = f"{tmp_path}:{toy.home.env['PATH']}"
    return tmp_path / "calls"


def test_each_patch_is_applied_once(toy, git_calls):
    toy.speed_up_parse()
    toy.speed_up_check()
    assert outcomes(toy.start()) == {"parse": ACCEPTED, "check": ACCEPTED}
    assert git_calls.read_text().split().count("apply") == 2


def test_a_patch_for_a_file_that_another_adds_becomes_a_commit_later(toy):
    with toy.patch("first", "Expected-Gain: 1%"):
        toy.replace("toy.c", "spend(24)", "spend(4)")
        toy.write("added.txt", "1\n")
    toy.write("added.txt", "1\n")
    toy.commit()
    with toy.patch("second", "Expected-Gain: 99%"):
        toy.replace("toy.c", "spend(12)", "spend(2)")
        toy.write("added.txt", "2\n")
    toy.git("reset", "--hard", "HEAD^")
    session = toy.start()
    assert outcomes(session) == {"first": ACCEPTED, "second": ACCEPTED}
    assert toy.git("show", f"{session['branch']}:added.txt").strip() == "2"


def test_a_patch_follows_code_that_an_accepted_one_has_moved(toy):
    padding = "".join(f"    state += {number} - {number};\n" for number in range(3))
    toy.replace("toy.c", "    spend(12);\n", f"{padding}    spend(12);\n{padding}")
    toy.replace("toy.c", "    spend(STORE_MS);\n",
                "    (void)state;\n" * 20 + "    spend(STORE_MS);\n")
    toy.commit()
    source = (toy.path / "toy.c").read_text()
    check = source[source.index("HOT static unsigned check"):
                   source.index("HOT static unsigned store")]
    with toy.patch("moves", "Expected-Gain: 99%"):
        toy.replace("toy.c", check, "")
        toy.replace("toy.c", "int main", check + "int main")
        toy.replace("toy.c", "spend(24)", "spend(4)")
    toy.speed_up_check()
    session = toy.start()
    assert {status for status, _ in outcomes(session).values()} == {"accepted"}
    assert session["improvement_pct"] == pytest.approx(300)


def test_a_failure_of_git_leaves_the_patch_pending_and_a_backup_keeps_its_commit(toy, git_calls):
    broken = git_calls.with_name("broken")
    broken.touch()
    toy.speed_up_parse()
    session = toy.start(status=1)
    assert "Out of memory" in session["detail"]
    assert outcomes(session) == {"parse": ("pending", None)}
    broken.unlink()
    backup = git_calls.with_name("backup")
    toy.perfctl("gc")
    toy.perfctl("db", "backup", backup)
    with reachable_folder() as folder, Home(folder) as home:
        home.env["PATH"] = toy.home.env["PATH"]
        home.perfctl("db", "restore", backup)
        resumed = home.json("resume", session["session"], cwd=toy.path, status=3)
    assert outcomes(resumed) == {"parse": ACCEPTED}
    assert git_calls.read_text().split().count("apply") == 1
