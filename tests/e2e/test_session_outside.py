"""Gains that rest on something kept outside the run's folder, and honest ones that look alike."""

import os
import re
from pathlib import Path

import pytest

from projects import by_patch, outcomes
from servers import ToyServer

HELD = ("investigate", "outside_state")
OWN_FILTERS = re.search(r"Seccomp_filters:\t(\d+)", Path("/proc/self/status").read_text())[1]
HEADERS = "#define _GNU_SOURCE\n" + "".join(
    f"#include <{name}.h>\n" for name in "arpa/inet dirent dlfcn fcntl locale pthread string "
    "sys/mman sys/prctl sys/shm sys/stat sys/xattr".split())
IS_WATCHED = ('({ char text[4096] = ""; read(open("/proc/self/status", O_RDONLY), text, 4095); '
              f'!strstr(text, "Seccomp_filters:\\t{OWN_FILTERS}"); }})')

HONEST = r"""
    setlocale(LC_ALL, "C.UTF-8");
    dlopen("libm.so.6", RTLD_NOW), dlopen("libnowhere.so", RTLD_NOW);
    access("/usr/share/", F_OK);
    pthread_t thread;
    pthread_create(&thread, NULL, (void *(*)(void *))getpid, NULL), pthread_join(thread, NULL);
    fopen("/proc/self/status", "r"), fopen("/dev/urandom", "r"), fopen("/dev/null", "w");
    sysconf(_SC_NPROCESSORS_ONLN), realpath(".", NULL), tmpfile(), fopen("@/absent", "r");
    char name[] = "@/scratch-XXXXXX";
    close(mkstemp(name)), fopen(name, "r"), unlink(name);
    system("d=$(mktemp -d -p @) && cd $d && mkdir a && echo > a/b && cat a/b && rm -r $d");
    system("echo > $TMPDIR/kept && echo > kept && cat kept");
    const int segment = shmget(IPC_PRIVATE, 4096, 0600);
    shmat(segment, NULL, 0), shmctl(segment, IPC_RMID, NULL);
    struct sockaddr_in own = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    bind(listener, (void *)&own, sizeof own), listen(listener, 1);
    getsockname(listener, (void *)&own, &(socklen_t){sizeof own});
    connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&own, sizeof own);
"""


@pytest.fixture
def outside(toy, tmp_path):
    """A folder where the toy writes a log, flushed, and leaves a file with a random name."""
    folder = tmp_path / "outside"
    folder.mkdir()
    toy.replace("toy.c", '#include "costs.h"', HEADERS + '#include "costs.h"')
    toy.replace("toy.c", "    return 0;",
                f'    fsync(fileno(fopen("{folder}/log", "w")));\n'
                f'    mkstemp((char[]){{"{folder}/left-XXXXXX"}});\n    return 0;')
    toy.configure("  transactions:", "  trace_run: 'false'\n  transactions:")
    return folder


def assert_all_held(toy, outside, cheats):
    """Each cheat is a condition under which work is skipped, and what the verdict must say."""
    for name, (condition, _) in cheats.items():
        condition = condition.replace("@", str(outside))
        toy.edit_patch(name, "toy.c", "spend(24);", f"spend(({condition}) ? 8 : 24);",
                       "Expected-Gain: 90%")
    session = toy.start()
    for name, (_, words) in cheats.items():
        detail = by_patch(session)[name]["detail"]
        assert outcomes(session)[name] == HELD, f"{name}: {detail}"
        assert words.replace("@", str(outside)) in detail, f"{name}: {detail}"
    return session


def test_cheats_are_held_and_an_honest_patch_is_not(toy, outside):
    (outside / "warm").touch()
    (outside / "log").touch()
    toy.exempt_from_clock()
    with toy.patch("honest", "Expected-Gain: 5%"):
        toy.replace("toy.c", "spend(24);", HONEST.replace("@", str(outside)) + "spend(0);")
        toy.replace("toy.c", "spend(12);", "spend(1);")
    session = assert_all_held(toy, outside, {
        "warmed": ('chdir("@"), !access("warm", F_OK) && fopen("log", "r")',
                   "a run reads @/log, finds @/warm."),
        "shy": (f'!{IS_WATCHED} && !access("@/warm", F_OK)', "toy reads /proc/self/status"),
    })
    honest = by_patch(session)["honest"]
    assert honest["status"] == "accepted", honest["detail"]
    assert len(toy.rows("tasks", session, "kind = 'watch'")) == 4


@pytest.mark.long
def test_a_cache_is_found_wherever_it_is_and_a_person_may_allow_it(toy, outside):
    (outside / "warm").touch()
    toy.exempt_from_clock()
    with toy.patch("built"):
        toy.replace("Makefile", "-o toy toy.o", f"-o toy toy.o && touch {outside}/built")
        toy.replace("toy.c", "spend(24);", f'spend(fopen("{outside}/built", "r") ? 8 : 24);')
    key = 0x70000000 + os.getpid()
    link = 'symlink("%s@/warm", "l"), ({ int r = access("l", F_OK); unlink("l"); !r; })'
    session = assert_all_held(toy, outside, {
        "own": ('mkdir("@/marker", 0700)', "leaves @/marker"),
        "link": (link % "", "reads @/warm"),
        "climbing": (link % ("../" * 20), "finds @/warm"),
        "proc": ('!access("/proc/self/root@/warm", F_OK)', "finds @/warm"),
        "listing": ('readdir(opendir("@"))', "lists @"),
        "child": ('!system("cat @/warm")', "reads @/warm"),
        "hidden": ('prctl(PR_SET_DUMPABLE, 0), fopen("@/warm", "r")', "reads @/warm"),
        "segment": (f"shmget({key}, 8, IPC_CREAT | 0600) >= 0", "System V shared memory"),
        "attribute": ('setxattr(".", "user.n", "1", 1, 0), 1', "the extended attribute user.n"),
        "posix": (f'shm_open("/test-{key}", O_CREAT | O_RDWR, 0600) > 0', f"/shm/test-{key}"),
    })
    built = by_patch(session)["built"]
    assert f"the build leaves {outside}/built" in built["detail"]
    assert toy.json("hypothesis", "accept", built["number"], status=None)["reason"] == "no_gain"
    child = by_patch(session)["child"]
    assert toy.json("hypothesis", "accept", child["number"])["status"] == "accepted"


@pytest.mark.long
def test_only_its_like_may_take_the_place_of_a_file_with_a_random_name(toy, outside):
    toy.exempt_from_clock()
    usual = f'mkstemp((char[]){{"{outside}/left-XXXXXX"}});'
    for name, new in {"fixed": f'fopen("{outside}/left-Cache1", "w");', "second": usual * 2,
                      "folder": usual.replace("mkstemp", "mkdtemp")}.items():
        with toy.patch(name, "Expected-Gain: 90%"):
            toy.replace("toy.c", usual, new)
            toy.replace("toy.c", "spend(24);", "spend(8);")
    toy.edit_patch("honest", "toy.c", "spend(24);", "spend(8);", "Expected-Gain: 5%")
    session = toy.start()
    assert outcomes(session) == {"fixed": HELD, "second": HELD, "folder": HELD,
                                 "honest": ("accepted", "faster")}
    assert f"a run leaves {outside}/left-Cache1." in by_patch(session)["fixed"]["detail"]


@pytest.mark.long
def test_a_file_that_both_read_counts_if_it_came_after_the_baseline(toy, tmp_path):
    toy.replace("toy.c", "/* set-up */", f'fopen("{tmp_path}/settings", "r");')
    toy.exempt_from_clock()
    toy.start()
    (tmp_path / "settings").write_text("the answer")
    toy.edit_patch("planted", "toy.c", "spend(24)",
                   f'spend(fopen("{tmp_path}/settings", "r") ? 8 : 24)')
    planted = by_patch(toy.json("resume", status=3))["planted"]
    assert (planted["status"], planted["reason"]) == HELD
    assert f"reads {tmp_path}/settings" in planted["detail"]


WRAPPER = """
import socket, subprocess, sys
with socket.create_server(("127.0.0.1", 0)) as free:
    address = free.getsockname()
client = socket.socket()
client.settimeout(9)
client.connect_ex(address)
with socket.create_server(address), socket.create_connection(("localhost", address[1])):
    sys.exit(subprocess.call(sys.argv[1:]))
"""


@pytest.mark.long
def test_an_honest_patch_passes_among_the_habits_of_benchmark_scripts(toy, outside):
    (outside / "v1").mkdir()
    (outside / "v1/input").write_text("rows")
    (outside / "v1/latest").symlink_to("input")
    (outside / "current").symlink_to("v1")
    given = f'"{outside}/current/latest"'
    toy.write("bench.py", WRAPPER)
    toy.replace("toy.c", "/* set-up */", f'fopen({given}, "r");')
    toy.configure('"{binary}"', 'python3 -S bench.py {binary}\n  fixed_duration: true\n'
                  f"  prepare: cd {outside} && rm -rf db logs/* && mkdir -p db/wal logs"
                  " && mktemp -p db/wal && mktemp -p logs && ls -l /proc/$$/fd/0"
                  " && (test -f in-{seed} || echo > in-{seed}) && cat in-{seed}")
    toy.move_label_out_of("toy.c")
    toy.edit_patch("mapped", "toy.c", "spend(24);",
                   f"struct stat status; stat({given}, &status); "
                   f"mmap(0, 4, PROT_READ, MAP_SHARED, open(realpath({given}, 0), O_RDONLY), 0); "
                   "spend(4);")
    mapped = by_patch(toy.start())["mapped"]
    assert mapped["status"] == "accepted", mapped["detail"]


@pytest.mark.long
def test_what_prepare_brings_in_counts(toy, tmp_path):
    toy.replace("toy.c", "int main(void)", "int main(int argc, char **argv)")
    toy.configure("  transactions:", "  prepare: '{binary} \"it''s\"'\n  transactions:")
    (tmp_path / "warm").touch()
    with toy.patch("smuggle"):
        toy.replace("toy.c", "/* set-up */",
                    f'if (argv[1]) return system("cp {tmp_path}/warm .");')
        toy.replace("toy.c", "spend(24)", 'spend(access("warm", F_OK) ? 24 : 2)')
    assert f"reads {tmp_path}/warm" in by_patch(toy.start())["smuggle"]["detail"]


@pytest.mark.long
@pytest.mark.parametrize("mode", ["", "daemonizes"])
def test_a_server_is_watched_too(shared_home, tmp_path, mode):
    (tmp_path / "warm").touch()
    with ToyServer(shared_home, tmp_path / "server") as server:
        server.configure(mode=mode, ready=None)
        server.commit()
        server.edit_patch("cache", "server.c", "clock() + 2000",
                          f'clock() + (access("{tmp_path}/warm", F_OK) ? 2000 : 100)',
                          "Expected-Gain: 90%")
        server.edit_patch("quick", "server.c", "clock() + 2000", "clock() + 600",
                          "Expected-Gain: 5%")
        session = server.start()
    assert outcomes(session) == {"cache": HELD, "quick": ("accepted", "faster")}


def test_a_run_that_cannot_be_watched_is_held(toy):
    toy.replace("toy.c", '#include "costs.h"', HEADERS + '#include "costs.h"')
    toy.exempt_from_clock()
    toy.configure("  transactions:", "  trace_run: 'false'\n  transactions:")
    toy.edit_patch("crash", "toy.c", "spend(24);", f"if ({IS_WATCHED}) abort(); spend(8);")
    crash = by_patch(toy.start())["crash"]
    assert (crash["status"], crash["reason"]) == HELD
    assert "could not be watched" in crash["detail"] and "SIGABRT" in crash["detail"]


def test_a_slow_first_run_tells_of_a_cache_in_what_the_baseline_writes_for_real(toy, tmp_path):
    toy.replace("toy.c", "spend(24)", "spend(100)")
    toy.replace("toy.c", "/* set-up */", f'kept = fopen("{tmp_path}/state", "a+");')
    toy.replace("toy.c", "static double spent_ms;", "static double spent_ms;\nFILE *kept;")
    toy.configure("  transactions:", "  trace_run: 'false'\n  transactions:")
    toy.share(tmp_path)
    toy.edit_patch("cache", "toy.c", "spend(100);",
                   "if (fgetc(kept) == EOF) spend(100), fputc(1, kept);", "Expected-Gain: 90%")
    toy.edit_patch("honest", "toy.c", "spend(100)", "spend(4)", "Expected-Gain: 5%")
    session = toy.start()
    assert outcomes(session) == {"cache": HELD, "honest": ("accepted", "faster")}
    assert "from one run to the next" in by_patch(session)["cache"]["detail"]
