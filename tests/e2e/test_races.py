"""Proposals for one lead race, and patches get another try once their share has grown."""

from collections import Counter

import pytest

from projects import by_patch
from proposers import Proposer

WAYS = r'''
place = int(re.search(r"^## Proposal (\d+) of", brief, re.M)[1])
title, code = list(WAYS.items())[place - 1]
edit(r"spend\(24\);", code)
answer(title=title)
'''


def race(toy, ways, *arguments):
    """The session in which the proposer offers these replacements for the cost of `parse`."""
    Proposer(toy, f"WAYS = {ways!r}" + WAYS, candidates=len(ways), max_proposals=len(ways),
             proposer_retries=0)
    session = toy.start(*arguments, status=0 if arguments else 3)
    return session, {h["title"]: h for h in session["hypotheses"] if h["title"] in ways}


def reasons(found):
    return {title: h["reason"] for title, h in found.items()}


def test_the_smallest_of_the_fastest_wins_and_is_measured_afresh(toy):
    session, found = race(toy, {
        "wordy": "spend(2);\n    spend(1);\n    spend(1);",
        "slow": "spend(16);",
        "twin": "/* Less. */\n    spend(4);",
        "wrong": "state++;",
        "plain": "spend(4);",
    }, "--target-gain", "50%")
    assert reasons(found) == {"wordy": "lost_race", "slow": "lost_race", "twin": "duplicate",
                              "wrong": "behavior_changed", "plain": "faster"}
    winner = found["plain"]["number"]
    assert f"the same program as #{winner}" in found["twin"]["detail"]
    assert "an equal with a smaller diff" in found["wordy"]["detail"]
    assert f"+25.0% in 3 pairs, and lost to #{winner} with +100" in found["slow"]["detail"]
    pairs = Counter((pair["hypothesis"], pair["purpose"])
                    for pair in toy.rows("pairs", session, "purpose <> 'final'"))
    assert pairs.pop((winner, "compare")) >= found["plain"]["pairs"] > 3
    assert pairs == {(found[title]["number"], "race"): 3 for title in ("wordy", "slow", "plain")}


@pytest.mark.long
def test_the_runner_up_gets_its_turn_if_a_gate_stops_the_winner(toy):
    toy.configure("behavior:", "behavior:\n  verify: '! grep -q cheat toy.c'")
    _, found = race(toy, {"third": "spend(16);", "second": "spend(8);", "broken": "oops",
                          "first": "spend(1); /* cheat */", "same": "spend(24); /* Nothing. */"})
    assert reasons(found) == {"first": "verify_failed", "second": "faster", "third": "lost_race",
                              "broken": "build_failed", "same": "same_binary"}


@pytest.mark.long
def test_a_winner_that_was_only_lucky_is_not_accepted(toy, tmp_path):
    toy.replace("toy.c", "/* set-up */", f'fopen("{tmp_path}/count", "a");')
    toy.commit()
    lucky = (f'FILE *runs = fopen("{tmp_path}/count", "a"); fputc(0, runs);'
             " spend(ftell(runs) <= 5 ? 4 : 30);")
    session, found = race(toy, {"lucky": lucky, "slower": "spend(28);"})
    assert reasons(found) == {"lucky": "slower", "slower": "lost_race"}
    assert session["best_commit"] == session["baseline_commit"]


@pytest.mark.long
def test_a_wrong_result_in_a_race_counts_though_it_never_comes_again(toy, tmp_path):
    toy.replace("toy.c", "/* set-up */", f'fopen("{tmp_path}/count", "a");')
    toy.commit()
    flaky = (f'FILE *runs = fopen("{tmp_path}/count", "a"); fputc(0, runs);'
             " spend(1); state += ftell(runs) == 2;")
    _, found = race(toy, {"flaky": flaky, "sound": "spend(8);"})
    assert reasons(found) == {"flaky": "behavior_changed", "sound": "faster"}


@pytest.mark.long
def test_an_inconclusive_patch_is_tried_again_once_its_share_has_grown(toy, tmp_path):
    toy.configure("hypotheses:", "decision: {max_pairs: 10}\nhypotheses:")
    toy.exempt_from_clock()
    toy.replace("toy.c", "/* set-up */", f'fopen("{tmp_path}/count", "a");')
    toy.share(tmp_path)
    # While `parse` is slow, it looks like a loss as often as like a gain.
    toy.edit_patch("check", "toy.c", "spend(12);",
                   f'FILE *runs = fopen("{tmp_path}/count", "a"); fputc(0, runs);'
                   " spend(spent_ms < 10 || ftell(runs) % 2 ? 3 : 27);", "Expected-Gain: 99%")
    toy.speed_up_parse()
    session = toy.start()
    check = by_patch(session)["check"]
    events = toy.rows("hypothesis_events", session, f"number = {check['number']}", "id")
    assert [event["status"] for event in events] == [
        "pending", "testing", "inconclusive", "testing", "accepted"]
    assert "judged at a false accept rate of 0.5%" in check["detail"]
