"""Fresh seeds in the commands around a run: a server's, PGO's training and a bisection's."""

import pytest

from projects import outcomes
from servers import REDIS_LOAD, ToyServer

pytestmark = pytest.mark.long


def test_a_server_its_load_and_its_training_share_a_seed(shared_home, tmp_path):
    with ToyServer(shared_home, tmp_path / "server") as server:
        server.replace("server.c", '"Served: %u\\n", served', '"Served: %s\\n", argv[2]')
        server.configure(f"echo {{seed}} $PERFCTL_SEED $(cat seed) >>{tmp_path}/seen; {REDIS_LOAD}",
                         mode="{seed}")
        server.replace("perfctl.yaml", "  service:", "  prepare: echo {seed} >seed\n  service:")
        server.write("perfctl.tuning.yaml", "pgo: true\n")
        server.share(tmp_path)
        server.edit_patch("quick", "server.c", "clock() + 2000", "clock() + 100")
        server.edit_patch("pasted", "server.c", '\\n", argv[2]', '\\n", "1234567891"')
        session = server.start()
        assert outcomes(session) == {"quick": ("accepted", "faster"),
                                     "pasted": ("rejected", "behavior_changed")}
        assert any("PGO trained on" in note for note in session["notes"])
        seen = [line.split() for line in (tmp_path / "seen").read_text().splitlines()]
        assert all(len(seeds) == 3 and len(set(seeds)) == 1 for seeds in seen)
        measured = {str(run["seed"]) for run in server.rows("runs", session)}
        assert len(measured) > 5 and measured < {seeds[0] for seeds in seen}


def test_bisect_finds_a_commit_on_fresh_seeds(toy):
    toy.replace("toy.c", "parse(7)", 'parse(atoi(getenv("INPUT")))')
    toy.configure("benchmark:", 'benchmark:\n  env: {INPUT: "{seed}"}')
    good = toy.commit()
    toy.replace("toy.c", "spend(12)", "spend(52)")
    slow = toy.commit()
    found = toy.json("bisect", good, toy.commit())
    assert (found["commit"], found["functions"][0]["name"]) == (slow, "check")
    assert found["gain_pct"] == pytest.approx(-50)
    assert len({run["seed"] for run in toy.rows("runs", found)}) > 5
