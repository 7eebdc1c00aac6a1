"""The user's locale changes no number, and the user's terminal loses none."""

import json
import os
import re

import pytest

from programs import perfctl, run
from projects import Home, Toy, outcomes, reachable_folder
from terminals import on_terminal, too_wide

LOCALES = {"de_DE.UTF-8": ("de_DE", "UTF-8"), "fr_FR.ISO-8859-1": ("fr_FR", "ISO-8859-1")}
LONG_NAME = "std::unordered_map<a_very_long_key_type, another_long_value_type>::find_or_insert"

FILES = {
    "stacks": f"main;{LONG_NAME} 20000.5\nmain;{';'.join(['deep'] * 30)};café 1500\n",
    "pairs": "baseline,candidate\n" + "990.5,1150\n1010,1160.25\n" * 5,
    "timers": "".join(f"2026-03-01 10:00:{i:02} <{stage}>timeCost: {i}.5\n"
                      for i in range(40) for stage in ("commit the whole ledger to disk", "é")),
    "queries": f"LOG:  duration: 1502.251 ms  statement: SELECT {'a, ' * 40} b FROM t\n",
    "perfctl.yaml": "build: {command: make, binary: a}\nbenchmark: {run: '{binary}'}\n"
                    "behavior: unchecked\ndecision: {min_gain: 0.5%}\n",
}
REPORTS = ["analyze stacks --transactions 1.5k", "analyze stacks --graph --diff stacks",
           "verdict pairs --min-gain 0.5%", "logs timers timers",
           "logs timers timers --against timers", "logs sql queries", "check-config"]
DOCUMENTS = ["analyze stacks --json", "flame stacks --flamegraph -", "logs timers timers --csv",
             "logs sql queries --chart -"]


@pytest.fixture
def inputs(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, "utf-8")
    return tmp_path


@pytest.mark.parametrize("columns", [60, 80])
def test_reports_fit_the_terminal_and_keep_their_figures(inputs, columns):
    def figures(text):
        return set(re.findall(r"(?<!\S)[-+]?\d[\d.,]*%?(?!\S)", text))
    for line in REPORTS:
        shown = on_terminal(columns, *line.split(), cwd=inputs)
        assert too_wide(shown, columns) == [], line
        assert figures(shown) >= figures(perfctl(*line.split(), cwd=inputs).stdout), line


def speaking(locale, folder):
    """The environment of a user with this locale, which is built for the purpose."""
    source, encoding = LOCALES[locale]
    run("localedef", "-i", source, "-f", encoding, folder / locale)
    env = {"LOCPATH": str(folder), "LC_ALL": locale, "LANGUAGE": source}
    # glibc's newlocale leaks its copy of LOCPATH.
    env["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    assert run("/usr/bin/printf", "%.1f", "1", env=env).stdout == "1,0"
    return env


def test_reports_are_the_same_in_a_locale_of_single_bytes(inputs):
    french = {**os.environ, **speaking("fr_FR.ISO-8859-1", inputs)}
    for line in REPORTS + DOCUMENTS:
        words = line.split()
        assert (perfctl(*words, cwd=inputs, env=french).stdout
                == perfctl(*words, cwd=inputs, env={**os.environ, "LC_ALL": "C"}).stdout), line
    micro = os.fsdecode("1,5 µs".encode("latin-1"))
    refusal = perfctl("analyze", "-", "--min-time", micro, env=french, input="a 1\n", status=2)
    assert r"'1,5 \xb5s' is not a duration with its unit, such as 10us" in refusal.stderr


@pytest.mark.parametrize("before, after, gain", [
    ("1.002", "998", None), ("1002,123", "998,123", None),
    ("998", "1,002", 0.4), ("998.000", "1002.000", 0.4), ("1.002", "998.5", 99550.7),
])
def test_a_locales_marks_are_never_a_gain(before, after, gain, tmp_path, monkeypatch):
    monkeypatch.setenv("PERFCTL_HOST_LOCK", str(tmp_path / "host.lock"))
    done = perfctl("compare", f"echo TPS: {before}", f"echo TPS: {after}", "--metric", "TPS: (.*)",
                   "--runs", "2", "--json", status=1 if gain is None else 0)
    if gain is None:
        assert "ambiguous; run it with LC_ALL=C" in done.stderr
    else:
        assert json.loads(done.stdout)["gain_pct"] == pytest.approx(gain, abs=0.1)


def test_a_german_session_on_a_narrow_terminal():
    with reachable_folder() as folder, Home(folder) as home:
        home.env.update(speaking("de_DE.UTF-8", folder))
        toy = Toy(home, folder / "a-project-with-quite-a-long-name")
        toy.replace("toy.c", "#include <stdio.h>", "#include <locale.h>\n#include <stdio.h>")
        toy.replace("toy.c", "/* set-up */", 'setlocale(LC_ALL, "");')
        toy.configure('run: "{binary}"', """run: "{binary}"\n  metric: 'TPS: (\\d+,\\d)'""")
        toy.speed_up_parse(message="Parse the envelope of every incoming transaction only once, "
                                   "and remember what its size turned out to be")
        session = toy.start("--target-gain", "50,5 %", status=0)
        assert outcomes(session) == {"parse": ("accepted", "faster")}
        assert (session["baseline_tps"], session["target_tps"]) == pytest.approx((25000, 37625))
        assert toy.perfctl("sql", "SELECT 1234.5::float8 AS a, to_char(1.5, '9D9') AS b",
                           "--csv").stdout == "a,b\n1234.5, 1.5\n"
        for line in "report", "list", "hypothesis list", "task list", "agent list":
            shown = on_terminal(60, *line.split(), cwd=toy.path, env=home.env)
            assert too_wide(shown, 60) == [], line
