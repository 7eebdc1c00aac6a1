"""Made-up secrets go in by every way, and are then sought in all that perfctl stores and prints."""

import contextlib
import hashlib
import io
import json
import random
import subprocess
import tarfile
import zlib

from fleets import Fleet
from projects import Home, Toy, by_patch, outcomes
from proposers import Proposer, proposals

CLIENTS = "client-7Hq2Lm9Xw4"
AGENTS = "agent-3Zr8Tn5Vb1"
CONFIGS = "config 6Kd1'Ys0Pe7"
IN_URL = "url-9Fj4Gc2Wa8"
IN_CHECKOUT = "dotenv-5Nb7Ux3Rh6"
STRANGERS = "stranger-2Mv6Eo1Ji9"
ALL = [CLIENTS, AGENTS, CONFIGS, IN_URL, IN_CHECKOUT, STRANGERS]
ENV = {"SERVICE_API_KEY": CLIENTS, "TOKEN": "1", "KEYMAP": "us"}
ACCEPTED = ("accepted", "faster")
SECRET = ("rejected", "secret")


def unpacked(data):
    """The bytes, and all that is compressed or archived within them."""
    yield data
    with contextlib.suppress(zlib.error):
        yield zlib.decompress(data)
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        yield from unpacked(subprocess.run(["zstd", "-dc"], input=data, capture_output=True,
                                           check=True).stdout)
    elif data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member in archive:
                if member.isfile():
                    yield from unpacked(archive.extractfile(member).read())


def assert_clean(*places, texts=()):
    """Half of a secret counts as a leak."""
    halves = [half.encode() for secret in ALL for half in (secret[:-5], secret[-8:])]
    files = [file for place in places for file in [place, *place.rglob("*")]
             if file.is_file() and not file.is_symlink()]
    contents = [(file, part) for file in files for part in unpacked(file.read_bytes())]
    contents += [("output", text.encode()) for text in texts]
    assert not {(str(name), half) for name, content in contents for half in halves
                if half in content}


def leaky_toy(home, path):
    """Its build and its runs print their environment, and a run fails without the true values.
    The config is not committed, since perfctl keeps a commit as it is."""
    toy = Toy(home, path)
    toy.git("rm", "--cached", "perfctl.yaml")
    toy.write(".gitignore", "perfctl.yaml\n/.env\n")
    toy.write(".env", f"export STRIPE_SECRET='{IN_CHECKOUT}'\n")
    url = f"postgres://bench:{IN_URL}@db.invalid/bench"
    proof = hashlib.md5(f"{CONFIGS} {url}\n".encode()).hexdigest()
    toy.write("run.sh", f'env; echo "$DB_PASSWORD $2" | md5sum | grep {proof} || exit 9\n'
                        'echo "State: $DB_PASSWORD"; exec "$@"\n')
    toy.replace("Makefile", "toy: toy.o\n", "toy: toy.o\n\tenv\n")
    toy.replace("perfctl.yaml", r"(\w+)", "(.+)")
    toy.configure('run: "{binary}"', f'run: sh run.sh {{binary}} {url}\n'
                                     f'  env: {{DB_PASSWORD: {json.dumps(CONFIGS)}}}')
    return toy


def all_output(toy, session):
    name = session["session"]
    commands = [["report", name], ["report", name, "--json"], ["report", name, "--html", "-"],
                ["hypothesis", "list", name, "--json"], ["check-config"]]
    commands += [["task", "log", task["id"]] for task in toy.rows("tasks", session)]
    return [toy.perfctl(*command, status=None).stdout for command in commands]


def add_file(toy, name, file, content):
    with toy.patch(name) as path:
        (toy.path / file).parent.mkdir(exist_ok=True)
        (toy.path / file).write_bytes(content)
    return path


def test_no_secret_is_stored_or_shown_and_runs_get_the_true_values(home, folder):
    with leaky_toy(home, folder / "toy") as toy:
        add_file(toy, "dump", "notes.txt", f"PATH=/bin\nHOME=/a\nB_TOKEN={STRANGERS}\n".encode())
        add_file(toy, "dotenv", "app/.env", f"OTHER_API_KEY={STRANGERS}\n".encode())
        add_file(toy, "binary", "table.bin", b"\0\1" + CLIENTS.encode() + b"\0")
        add_file(toy, "checkout", "key.h", f'#define KEY "{IN_CHECKOUT}"\n'.encode())
        toy.edit_patch("config", "toy.c", "/* set-up */", f"/* {CONFIGS} */")
        toy.edit_patch("message", "toy.c", "spend(12)", "spend(1)", f"Tried with {IN_URL}")
        toy.edit_patch("prints", "toy.c", "/* set-up */", 'printf("State: %060d%s\\n", 0, '
                                                          'getenv("SERVICE_API_KEY"));')
        first = toy.perfctl("start", "--target-gain", "50%", "--json", env=ENV, status=3)
        session = json.loads(first.stdout)
        assert outcomes(session) == {
            **dict.fromkeys(["dump", "dotenv", "binary", "checkout", "config", "message"], SECRET),
            "prints": ("rejected", "behavior_changed")}
        patches = by_patch(session)
        assert "{secret:SERVICE_API_KEY} in table.bin" in patches["binary"]["detail"]
        assert "at line 2" in patches["prints"]["detail"]
        stored = toy.perfctl("hypothesis", "show", patches["dotenv"]["number"]).stdout
        assert "+OTHER_API_KEY={secret:OTHER_API_KEY}\n" in stored

        # The session knows its secrets to a client and a controller that have lost them.
        home.perfctl("shutdown")
        toy.write("later.h", f"/* {CLIENTS} */\n")
        toy.commit()
        added = toy.perfctl("hypothesis", "add", "--rev", "HEAD", "--title", f"Use {CLIENTS}")
        assert "it is rejected" in added.stderr
        toy.git("reset", "--hard", "HEAD^")
        toy.speed_up_parse()
        session = toy.json("resume")
        assert len([h for h in session["hypotheses"] if h["reason"] == "secret"]) == 7
        assert outcomes(session)["parse"] == ACCEPTED

        output = all_output(toy, session)
        for line in ("SERVICE_API_KEY={secret:SERVICE_API_KEY}", "DB_PASSWORD={secret:DB_PASSWORD}",
                     "bench:{secret:password}@db.invalid", "\nTOKEN=1\n", "\nKEYMAP=us\n"):
            assert line in "".join(output)
        home.perfctl("db", "backup", folder / "backup")
        home.perfctl("shutdown")
        assert_clean(home.path, folder / "backup",
                     texts=[first.stdout, first.stderr, added.stderr, *output,
                            toy.git("log", "--patch", session["branch"])])

        with Home(folder / "other") as other:
            other.perfctl("db", "restore", folder / "backup")
            resume = ["resume", session["session"], "--target-gain", "200%"]
            (toy.path / "perfctl.yaml").rename(folder / "perfctl.yaml")
            assert "needs its secret" in other.perfctl(*resume, cwd=toy.path, status=2).stderr
            (folder / "perfctl.yaml").rename(toy.path / "perfctl.yaml")
            toy.speed_up_check()
            check = by_patch(other.json(*resume, cwd=toy.path, status=None))["check"]
            assert check["status"] == "accepted", check["detail"]


def test_a_secret_of_the_users_commit_rejects_only_a_patch_that_spreads_it(toy):
    noise = random.Random(1).randbytes(5000)
    (toy.path / "table.bin").write_bytes(b"\0" + noise)
    toy.replace("toy.c", "    spend(24);", f"    /* {CLIENTS} */\n    spend(24);")
    toy.commit()
    with toy.patch("spreads"):
        toy.write("copy.txt", CLIENTS)
    add_file(toy, "delta", "table.bin", b"\0" + noise + b"." * 120 + CLIENTS.encode())
    toy.edit_patch("1-first", "toy.c", "spend(24)", "spend(14)")
    # It fits only once the first is accepted, and then from what was stored.
    toy.write("patches/2-second.patch",
              f"--- a/toy.c\n+++ b/toy.c\n@@ -34,3 +34,3 @@\n-    /* {CLIENTS} */\n"
              f"-    spend(14);\n+    spend(2);\n+    /* {CLIENTS} */\n"
              "     return state * 31 + 1;\n")
    session = toy.start(env=ENV)
    assert outcomes(session) == {"1-first": ACCEPTED, "2-second": ACCEPTED, "spreads": SECRET,
                                 "delta": SECRET}
    assert f"spend(2);\n    /* {CLIENTS} */" in toy.git("show", f"{session['branch']}:toy.c")
    assert_clean(texts=[toy.perfctl("hypothesis", "show", h["number"]).stdout
                        for h in by_patch(session).values()])


def test_on_a_fleet_each_host_keeps_its_own_and_the_proposer_may_repair(folder):
    with Fleet(folder) as fleet:
        agent = fleet.add_agent("all", env={"DEPLOY_TOKEN": AGENTS})
        user = fleet.add_user("ada")
        toy = leaky_toy(user, folder / "toy")
        Proposer(toy, """
            print(os.environ)
            key = os.environ["SERVICE_API_KEY"]
            speed_up()
            answer(title=f"Faster with {key}", description=key)
            if not repairs:
                sh("env > env.txt")
            """, max_proposals=2)
        session = toy.start("--target-gain", "50%", env=ENV, status=0)
        assert [(h["status"], h["reason"]) for h in proposals(session)] == [SECRET, ACCEPTED]
        output = all_output(toy, session)
        assert "DEPLOY_TOKEN={secret:DEPLOY_TOKEN}" in "".join(output)
        fleet.home.perfctl("db", "backup", folder / "backup")
    assert_clean(fleet.home.path, user.path, agent.state, folder / "backup",
                 texts=[*output, fleet.serve.log(), agent.log(),
                        toy.git("log", "--patch", session["branch"])])
