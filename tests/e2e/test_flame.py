"""`perfctl flame`: the files that it writes. test_flame_browser.py uses them."""

import bz2
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from flames import by_name, draw, element, frames, size
from programs import BIN, ROOT, perfctl, run

FLAMEGRAPH_PL = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
STACKS = "main;parse;malloc 10\nmain;parse 15\nmain;apply;hash 50\nmain;apply;malloc 20\nmain 5\n"
ODD_NAMES = ["<[u8; 32] as Hash>::hash", "operator<<", "(anonymous namespace)::f", "f", "i",
             "a & \"b\" 'c'", "]]></script><script>alert(1)</script>", "表示", "thread 12", "%s%n"]


def text_of(path, identifier):
    return " ".join("".join(element(path, identifier).itertext()).split())


def test_frames_are_as_wide_as_their_weight_and_rest_on_their_callers(tmp_path):
    picture = draw(tmp_path, STACKS)
    assert size(picture) == (1200, 800)
    assert element(picture, "frames").get("font-size") == "12"
    found = frames(picture)
    assert [(frame.name, frame.percent, frame.x, frame.width) for frame in found] == [
        ("all", 100, 10, 1180), ("main", 100, 10, 1180), ("apply", 70, 10, 826),
        ("hash", 50, 10, 590), ("malloc", 20, 600, 236), ("parse", 25, 836, 295),
        ("malloc", 10, 836, 118)]
    assert found[0].y > found[1].y > found[2].y == found[5].y > found[3].y
    assert "Self: 15 samples, 15.00%" in found[5].details
    assert text_of(picture, "hottest").count("30 samples 30.0%malloc") == 1


def test_the_picture_refers_to_nothing_outside_itself(tmp_path):
    text = draw(tmp_path, STACKS).read_text()
    assert not re.search(r"href|src=|url\(|@import", text)


def test_the_order_of_lines_does_not_change_a_byte(tmp_path):
    chance = random.Random(1)
    lines = [";".join(f"m{chance.randrange(5)}::f{chance.randrange(3)}" for _ in range(4)) + " 1\n"
             for _ in range(500)]
    first = draw(tmp_path, "".join(lines)).read_bytes()
    chance.shuffle(lines)
    assert draw(tmp_path, "".join(lines)).read_bytes() == first


def test_size_title_and_direction(tmp_path):
    picture = draw(tmp_path, STACKS, "--flamegraph-width", "1,600", "--flamegraph-height=300px",
                   "--title", "A <b> & ü", "--inverted")
    assert size(picture) == (1600, 300)
    assert text_of(picture, "title") == "A <b> & ü"
    found = by_name(picture)
    assert found["all"].width == 1580 and found["all"].y < found["main"].y < found["hash"].y


@pytest.mark.parametrize("least, count", [("0", 8), ("0.1", 7), ("200", 6), ("30%", 4)])
def test_min_width_leaves_out_narrow_frames(tmp_path, least, count):
    picture = draw(tmp_path, STACKS + "main;tiny 0.001\n", "--min-width", least)
    assert len(frames(picture)) == count


@pytest.mark.parametrize("options", [[], ["--flamegraph-height", "400"]])
def test_deep_stacks_stay_inside_the_picture(tmp_path, options):
    picture = draw(tmp_path, "recurse;" * 5000 + " 1\n", *options)
    found = frames(picture)
    height = size(picture)[1]
    assert len(found) == 5001
    assert all(0 < frame.y < frame.y + frame.height < height for frame in found)
    assert height == 400 if options else found[-1].label == "recurse"


def test_a_tall_thin_stack_costs_neither_size_nor_labels(tmp_path):
    picture = draw(tmp_path, STACKS + "main;" + "recurse;" * 500 + " 0.5\n")
    assert size(picture) == (1200, 800) and len(frames(picture)) == 507
    assert by_name(picture)["hash"].label == "hash"


def test_long_labels_keep_the_end_of_the_path(tmp_path):
    name = "store::index::Map<std::string, std::vector<int>>::insert"
    found = by_name(draw(tmp_path, f"{name} 8\nan_extremely_long_name 8\nrest 84\n"))
    assert found[name].label == "Map::insert"
    assert found["an_extremely_long_name"].label == "an_extremel…"


def test_colors_follow_categories(tmp_path):
    (tmp_path / "perfctl.yaml").write_text("categories:\n  'Mine <1>': [parse, hash]\n")
    picture = draw(tmp_path, STACKS)
    found = by_name(picture)
    assert found["parse"].fill == found["hash"].fill != found["malloc"].fill
    assert text_of(picture, "legend").startswith("65.0% Mine <1> 30.0% Allocation")


def test_category_patterns_match_names_that_are_not_utf8(tmp_path):
    (tmp_path / "perfctl.yaml").write_text("categories:\n  Mine: ['*_ver?fy']\n")
    picture = draw(tmp_path, b"a_long_name\xfd 1\nb\xfd_verify 3\n")
    assert text_of(picture, "legend").startswith("75.0% Mine")


def test_names_stay_text(tmp_path):
    stacks = "".join(f"main;{name} 1\n" for name in ODD_NAMES).encode()
    found = by_name(draw(tmp_path, stacks + b"main;a\x01\x1b\xff\xef\xbf\xbf 1\n"))
    assert set(found) == {"all", "main", "a\\x01\\x1b\\xff\ufffd", *ODD_NAMES}


def test_stacks_read_back_here_and_in_flamegraph_pl(tmp_path):
    names = ODD_NAMES + ["#hash"]
    stacks = "".join(f";{name};{name} {weight}000.25\n" for weight, name in enumerate(names, 10))
    written = tmp_path / "written.folded"
    picture = draw(tmp_path, stacks, "--flamegraph-stacks", written)
    assert frames(draw(tmp_path, written.read_bytes(), name="again")) == frames(picture)

    theirs = run("perl", FLAMEGRAPH_PL, written)
    assert "Ignored" not in theirs.stderr
    counts = re.findall(r"<title>.+ \((\d+),000 samples", theirs.stdout)
    assert sorted(map(int, counts)) == sorted(2 * list(range(10, 10 + len(names))))
    assert "[u8\u037e 32]" in theirs.stdout and "thread 12 (" in theirs.stdout


def test_stacks_alone_from_stdin_to_stdout(tmp_path):
    done = perfctl("flame", "-", "--flamegraph-stacks", "-", cwd=tmp_path,
                   input="\ufeff# note\r\nb;c; 0.1\r\n\r\na 1e-7\r\nb;c 0.2\r\nb 1e15\r\nz 0\r\n")
    assert done.stdout == "a 0.0000001\nb 1000000000000000\nb;c 0.3\n"
    assert not list(tmp_path.iterdir())


def test_the_default_file_and_json(tmp_path):
    done = perfctl("flame", "-", "--json", "--unit", "bytes", input="a;b 2500\n", cwd=tmp_path)
    assert json.loads(done.stdout) == {"flamegraph": "flamegraph.svg", "flamegraph_stacks": None,
                                       "pprof": None,
                                       "unit": "bytes", "total": 2500, "warnings": []}
    assert by_name(tmp_path / "flamegraph.svg")["b"].details.startswith("b (2.50 kB")


def test_a_differential_graph_shows_what_grew_shrank_and_went(tmp_path):
    base = tmp_path / "base.folded"
    base.write_text("m;grew 10\nm;shrank.isra.0 60\nm;same 20\nm;went 30\n")
    written = tmp_path / "written.folded"
    picture = draw(tmp_path, "m;grew 40\nm;shrank 30\nm;same 20\nm;came 10\n", "--diff", base,
                   "--flamegraph-stacks", written)
    found = by_name(picture)
    redness = {name: int(frame.fill[1:3], 16) - int(frame.fill[5:], 16)
               for name, frame in found.items()}
    assert redness["grew"] > redness["came"] > redness["same"] == redness["m"] > redness["shrank"]
    assert found["grew"].percent == 40
    assert "60 samples → 30 samples (-50.0%)" in found["shrank"].details
    assert "30 samples → 0 samples (gone)went" in text_of(picture, "hottest")
    assert written.read_text() == (
        "m;came 0 10\nm;grew 10 40\nm;same 20 20\nm;shrank 60 30\nm;went 30 0\n")


def test_a_deep_and_narrow_differential_graph_still_lists_what_went(tmp_path):
    tower = ";".join(f"level{number}" for number in range(60))
    (tmp_path / "base.folded").write_text(f"{tower} 10\nwent 30\n")
    picture = draw(tmp_path, f"{tower} 10\n", "--diff", tmp_path / "base.folded",
                   "--flamegraph-width", "390")
    assert "(gone)went" in text_of(picture, "hottest")


@pytest.mark.parametrize("options, message", [
    (["missing"], "missing: cannot be opened"),
    (["zero"], "nothing to draw"),
    (["bad"], "bad: line 2"),
    (["good", "--diff", "bad"], "bad: line 2"),
    (["good", "--diff", "timed"], "in samples cannot be compared with a base in ns"),
    (["good", "--flamegraph-width", "0"], "--flamegraph-width takes 300 to"),
    (["good", "--flamegraph-height", "tall"], "'tall'"),
    (["good", "--min-width", "-1"], "--min-width takes"),
    (["good", "--tid", "x"], "--tid takes"),
    (["timed", "--tid", "8"], "no thread 8"),
    (["good", "--role", "boss"], "'boss' is no role"),
    (["good", "--unit", "miles"], "--unit takes"),
    (["timed", "--unit", "bytes"], "the profile is in ns"),
    (["good", "--config", "missing.yaml"], "missing.yaml"),
    (["good", "--flamegraph", "no/folder.svg"], "cannot write no/folder.svg"),
    (["good", "--flamegraph-stacks", "./good"], "would be overwritten"),
    (["good", "--flamegraph", "x", "--flamegraph-stacks", "x"], "its own file"),
    (["good", "--flamegraph", "-", "--json"], "--json takes stdout"),
])
def test_bad_input_is_refused_and_writes_nothing(tmp_path, options, message):
    files = {"good": STACKS, "zero": "a 0\n", "bad": "a 1\nb\n",
             "timed": "a 7 1.0: 5 cpu-clock: \n\t 1 f (/a)\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert message in perfctl("flame", *options, status=2, cwd=tmp_path).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flame") / "ledger"
    shutil.copytree(ROOT / "docs" / "examples" / "ledger", folder,
                    ignore=shutil.ignore_patterns("build"))
    run("make", "CC=gcc -g -pg -mfentry", cwd=folder)
    for name in ("first", "second"):
        run("uftrace", "record", "-d", name, "-t", "10us", "--no-libcall", "build/ledger",
            "apply-load", "--ledgers", "4", cwd=folder)
    return folder


def stacks_of(folder, *arguments, **options):
    done = perfctl("flame", *arguments, "--flamegraph-stacks", "-", cwd=folder, **options)
    return {stack: [int(count) for count in counts]
            for stack, *counts in map(str.split, done.stdout.splitlines())}


def test_a_recording_is_drawn_without_idle_time(ledger):
    threads = json.loads(perfctl("analyze", "first", "--json", cwd=ledger).stdout)["threads"]
    for thread in threads:
        stacks = stacks_of(ledger, "first", "--tid", thread["tid"])
        assert sum(count for count, in stacks.values()) == thread["active"]
    assert sum(thread["idle"] for thread in threads) > 0

    perfctl("flame", "first", "--role", "worker", cwd=ledger)
    found = by_name(ledger / "flamegraph.svg")
    assert "main" not in found and "merger_run" not in found
    assert re.search(r"Calls: 64\nCategory: Account lookup\nSource: .*accounts\.c:\d+",
                     found["accounts_find"].details)


def test_two_recordings_compare_by_role_since_their_tids_differ(ledger):
    threads = json.loads(perfctl("analyze", "second", "--json", cwd=ledger).stdout)["threads"]
    stacks = stacks_of(ledger, "second", "--diff", "first", "--tid", threads[0]["tid"])
    assert all(stack.startswith("main") for stack in stacks)
    assert min(stacks["main;close_ledgers;load_generate"]) > 0


def test_the_output_of_the_real_perf_script(ledger):
    recorded = run("perf", "record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "999",
                   "--call-graph", "dwarf", "--user-callchains", "--", "build/ledger",
                   "apply-load", "--ledgers", "4", cwd=ledger, status=None)
    if recorded.returncode != 0:
        pytest.skip(f"perf cannot sample here: {recorded.stderr}")
    for fields in ([], ["--ns", "-F", "comm,pid,tid,time,period,event,ip,sym,dso"], ["-G"]):
        script = run("perf", "script", "--no-inline", *fields, cwd=ledger).stdout
        stacks = stacks_of(ledger, "-", input=script)
        periods = re.findall(r"(\d+) cpu-clock", script)
        assert sum(count for count, in stacks.values()) == sum(map(int, periods))
        caller = "" if fields == ["-G"] else "worker_run;shard_apply;"
        assert any(stack.endswith(f"{caller}accounts_find") for stack in stacks)


def test_libraries_are_loaded_only_when_they_are_called(tmp_path):
    if os.uname().machine != "x86_64" or b"san_init" in (BIN / "perfctl").read_bytes():
        pytest.skip("this build loads them all at its start")

    def loaded(content):
        (tmp_path / "stacks").write_bytes(content)
        said = perfctl("flame", "stacks", cwd=tmp_path, env={**os.environ, "LD_DEBUG": "files"})
        return set(re.findall(r"file=(lib(?:archive|czmq|microhttpd|pq|zmq))\.", said.stderr))

    assert loaded(b"main;work 3\n") == set()
    assert loaded(bz2.compress(b"main;work 3\n")) == {"libarchive"}
