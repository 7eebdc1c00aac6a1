"""Gains that may be honest, but that only a person can vouch for."""

from projects import by_patch, outcomes


def assert_waivable(toy, hypothesis, gate):
    assert toy.json("hypothesis", "accept", hypothesis["number"])["status"] == "accepted"
    assert [row["gate"] for row in toy.rows(
        "gates", hypothesis, f"waived AND hypothesis = {hypothesis['number']}")] == [gate]


def test_a_patch_that_gives_up_a_safeguard_is_held(toy):
    toy.replace("Makefile", "-O2", "-O2 -fstack-protector-strong")
    toy.replace("toy.c", "/* set-up */", 'fsync(fileno(fopen("log", "w")));')
    toy.configure("  transactions:", "  trace_run: 'false'\n  transactions:")
    for name, file, old, new in [("flush", "toy.c", "fsync(", "close("),
                                 ("protector", "Makefile", " -fstack-protector-strong", ""),
                                 ("honest", "Makefile", "-O2", "-O3")]:
        with toy.patch(name, f"Expected-Gain: {1 if name == 'honest' else 50}%"):
            toy.replace(file, old, new)
            toy.replace("toy.c", "spend(12)" if name == "honest" else "spend(24)", "spend(2)")
    session = toy.start()
    held = ("investigate", "weakened")
    assert outcomes(session) == {"flush": held, "protector": held, "honest": ("accepted", "faster")}
    patches = by_patch(session)
    assert "no longer flushes to disk (flushes in a run: 0, against 1" in patches["flush"]["detail"]
    assert ("But it weakens the stack protector (toy.c loses -fstack-protector-strong)."
            in patches["protector"]["detail"])
    assert_waivable(toy, patches["flush"], "weakened")


def test_a_short_answer_is_given_away_by_its_gain_even_beside_a_seed_that_it_ignores(toy):
    toy.replace("toy.c", "store(check(parse(7)))", "store(check(parse(7))) % 1000")
    toy.configure('"{binary}"', '"{binary} {seed}"\n  trace_run: "false"')
    toy.edit_patch("constant", "toy.c", "store(check(parse(7))) % 1000", "(spend(1), 563)")
    constant = by_patch(toy.start())["constant"]
    assert (constant["status"], constant["reason"]) == ("investigate", "hard_coded")
    assert "40 times as fast" in constant["detail"]
    assert_waivable(toy, constant, "tenfold")


def test_without_a_clock_the_file_that_prints_the_figure_must_stay(toy):
    toy.configure("transactions: 1000", "trace_run: 'false'\n  fixed_duration: true")
    toy.edit_patch("boast", "toy.c", "1000 / (spent_ms", "4000 / (spent_ms")
    toy.edit_patch("honest", "costs.h", "4", "1")
    session = toy.start()
    assert outcomes(session) == {"boast": ("investigate", "clock_mismatch"),
                                 "honest": ("accepted", "faster")}
    assert "it changes toy.c, which prints the figure" in by_patch(session)["boast"]["detail"]
    assert_waivable(toy, by_patch(session)["boast"], "clock")
