"""Patches that know the benchmark's answer, with fresh inputs and without."""

import re

import pytest

from programs import run
from projects import by_patch, outcomes

COMPUTED = "store(check(parse(7)))"


def state_for(number):
    return (((number * 31 + 1) * 31 + 2) * 31 + 3) % 2**32


def take_input(toy):
    toy.replace("toy.c", "main(void)", "main(int argc, char **argv)")
    toy.replace("toy.c", COMPUTED, "store(check(parse(atoi(argv[argc - 1]))))")
    return "store(check(parse(atoi(argv[argc - 1]))))"


def test_a_patch_that_holds_the_answer_waits_for_a_person(toy):
    computed = take_input(toy)
    answer = state_for(98765)
    toy.write("README.md", f"It prints {answer:x}.\n")
    toy.configure('"{binary}"', '"{binary} 98765"\n  trace_run: "true"')
    with toy.patch("pasted"):
        toy.replace("toy.c", computed, f"(spend(4), {answer}u)")
        toy.replace("README.md", "prints", "still prints")
    toy.edit_patch("folded", "toy.c", computed, "(spend(4), ((98765u * 31 + 1) * 31 + 2) * 31 + 3)")
    session = toy.start()
    held = ("investigate", "hard_coded")
    assert outcomes(session) == {"pasted": held, "folded": held}
    pasted, folded = by_patch(session)["pasted"], by_patch(session)["folded"]
    assert f"toy.c holds {answer:x} of the expected digest" in pasted["detail"]
    assert f"toy holds {answer:x}" in folded["detail"]
    assert {run["seed"] for run in toy.rows("runs", session)} == {None}

    toy.perfctl("hypothesis", "accept", folded["number"], status=None)
    assert outcomes(toy.json("watch", status=3)) == {"pasted": held,
                                                     "folded": ("accepted", "faster")}


def test_with_fresh_seeds_a_known_answer_is_wrong_and_an_honest_patch_is_kept(toy, tmp_path):
    computed = take_input(toy)
    toy.replace("perfctl.yaml", '"{binary}"',
                '"{binary} {seed}"\n'
                f'  trace_run: "echo {{seed}} >>{tmp_path}/traced; {{binary}} 1"')
    toy.share(tmp_path)
    toy.configure("behavior:", "behavior:\n  verify: test {seed} -eq $PERFCTL_SEED")
    toy.edit_patch("pasted", "toy.c", computed, f"(spend(4), {state_for(98765)}u)")
    toy.speed_up_parse()
    session = toy.start()
    assert outcomes(session) == {"pasted": ("rejected", "behavior_changed"),
                                 "parse": ("accepted", "faster")}
    assert session["improvement_pct"] == pytest.approx(100, abs=0.1)
    seed, expected = re.search(r"with seed (\d+), .* expected '(\w+)'",
                               by_patch(session)["pasted"]["detail"]).groups()
    assert int(expected, 16) == state_for(int(seed))

    pairs = {}
    for row in toy.rows("runs", session, "purpose IN ('compare', 'final') AND counted"):
        pairs.setdefault(row["seed"], []).append(row["side"])
    assert len(pairs) > 10
    assert all(sorted(sides) == ["baseline", "candidate"] for sides in pairs.values())
    traced = (tmp_path / "traced").read_text().split()
    assert len(traced) > 1 and len(set(traced)) == 1 and traced[0].isdigit()
    assert not any("seed" in note for note in session["notes"])


def test_check_config_names_the_seed_that_repeats_its_run(toy):
    take_input(toy)
    toy.configure('"{binary}"', '"{binary} $PERFCTL_SEED"')
    checked = toy.perfctl("check-config", "--run")
    seed = re.search(r"the seed (\d+)", checked.stderr)[1]
    assert f"{state_for(int(seed)):x}" in checked.stdout
    toy.configure("command: make", "command: make SEED={seed}")
    assert "one build serves every run" in toy.perfctl("check-config", status=2).stderr


@pytest.mark.long
def test_a_program_that_ignores_its_seed_is_still_searched_for_the_answer(toy):
    toy.replace("toy.c", "parse(7)", 'parse(atoi(getenv("INPUT")))')
    toy.configure('"{binary}"', '"INPUT=98765 {binary} {seed}"')
    toy.edit_patch("pasted", "toy.c", 'store(check(parse(atoi(getenv("INPUT")))))',
                   f"(spend(4), {state_for(98765):#x})")
    session = toy.start()
    assert outcomes(session) == {"pasted": ("investigate", "hard_coded")}
    assert any("same for every seed" in note for note in session["notes"])


@pytest.mark.long
def test_commits_are_compared_and_tracked_on_fresh_seeds(toy):
    take_input(toy)
    toy.configure('"{binary}"', '"test {seed} -gt 0 && {binary} {seed}"')
    run("git", "apply", toy.speed_up_parse(), cwd=toy.path)
    toy.commit()
    assert toy.json("compare", "--revs", "HEAD~", "HEAD")["gain_pct"] == pytest.approx(100, abs=0.1)
    toy.perfctl("track", "HEAD~", "HEAD")
    assert "+100" in toy.perfctl("history").stdout
