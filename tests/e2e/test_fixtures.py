"""Fixtures in whole sessions: state from outside git that every run changes."""

import os
import shutil

import pytest

from programs import run
from projects import Home, Toy, outcomes

# Fails unless it finds the snapshot as it was, and then changes it in every way.
REPLAY = """set -e
test "$(cat state/rows)" = "height 7"
test ! -e state/journal
test "$(stat -c %s state/table)" = 67108864
test "$(stat -c %b state/table)" -lt 2048
test "$(dd if=state/table bs=4 skip=8388608 count=1 status=none)" = data
printf gone | dd of=state/table bs=4 seek=8388608 conv=notrunc status=none
cat events.log >> state/rows
rm events.log
"$1" | tee state/journal
"""


def test_every_run_replays_from_the_same_point(home, folder):
    snapshot = folder / "snapshot"
    snapshot.mkdir()
    (snapshot / "rows").write_text("height 7\n")
    with open(snapshot / "table", "wb") as table:
        table.truncate(64 << 20)
        table.seek(32 << 20)
        table.write(b"data")
    log = folder / "events.log"
    log.write_bytes(os.urandom(3 << 20))

    with Toy(home, folder / "toy") as toy:
        toy.write("replay.sh", REPLAY)
        toy.configure('run: "{binary}"', "run: sh replay.sh {binary}\n"
                      f"  fixtures: {{state: {snapshot}, events.log: {log}}}")
        toy.configure("behavior:", "behavior:\n  files: [state/rows]")
        toy.speed_up_parse()
        toy.edit_patch("scribble", "toy.c", "/* set-up */", 'fputc(0, fopen("state/rows", "a"));')
        session = toy.start()
    assert outcomes(session) == {"parse": ("accepted", "faster"),
                                 "scribble": ("rejected", "behavior_changed")}
    assert (snapshot / "rows").read_text() == "height 7\n" and log.exists()
    copies = {path.stat().st_ino for path in home.path.glob("agents/*/blobs/*")
              if path.stat().st_size > 3 << 20}
    assert len(copies) == 1, "the log is shipped once to a host of three agents"


@pytest.fixture
def xfs(folder):
    if os.geteuid() != 0:
        pytest.skip("needs root, to mount")
    image, disk = folder / "xfs.img", folder / "xfs"
    disk.mkdir()
    run("truncate", "--size=2G", image)
    run("mkfs.xfs", "-q", "-m", "reflink=1", image)
    if run("mount", "-o", "loop", image, disk, status=None).returncode != 0:
        pytest.skip("needs loop devices and XFS in the kernel")
    yield disk
    run("umount", "--lazy", disk)


# Every run must find the table restored, and its first extent flagged as shared with another file.
SHARING = """set -e
{xfs_io} -r -c 'fiemap -v' state/table | grep -E '^ *0: .* 0x200[01]$'
test "$(head -c 4 state/table)" = data
printf gone | dd of=state/table conv=notrunc status=none
"$1"
"""


@pytest.mark.long
def test_a_fixture_is_restored_by_reflink_on_xfs(xfs):
    (xfs / "snapshot").mkdir()
    (xfs / "snapshot/table").write_bytes(b"data" * (16 << 20))
    with Home(xfs) as home, Toy(home, xfs / "toy") as toy:
        toy.write("replay.sh", SHARING.format(xfs_io=shutil.which("xfs_io")))
        toy.configure('run: "{binary}"', "run: sh replay.sh {binary}\n"
                      f"  fixtures: {{state: {xfs}/snapshot}}")
        toy.speed_up_parse()
        assert outcomes(toy.start()) == {"parse": ("accepted", "faster")}


def test_a_link_out_of_a_fixture_is_warned_of(toy, tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/wal").symlink_to(tmp_path)
    toy.configure("benchmark:", f"benchmark:\n  fixtures: {{state: {tmp_path}/state}}")
    assert "state/wal" in toy.perfctl("check-config", "--run").stderr
