"""The table of limits is true, and what is past one is refused within caps on time and memory."""

import gzip
import json
import os
import random
import struct
import subprocess
from itertools import chain, count, cycle, repeat

import pytest

from limits import CONSTANTS, LIMITS, assert_names_limit, assert_refused, capped, constant
from projects import by_patch
from proposers import Proposer, proposals

CONFIG = "build: {command: make, binary: toy}\nbenchmark: {run: '{binary}'}\nbehavior: unchecked\n"
ANALYZE = ["analyze", "-"]


@pytest.fixture
def limited(shared_home, tmp_path):
    return lambda *arguments, **options: capped(*arguments, env=shared_home.env, cwd=tmp_path,
                                                **options)


def endless(start, filler):
    return chain([start], repeat(filler * (65536 // len(filler))))


def numbered(start, pattern):
    return chain([start], ("".join(map(pattern.format, range(first, first + 1000)))
                           for first in count(1, 1000)))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """Of a protobuf message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def pprof_with_a_wide_mapping():
    """Its few frames stand for billions: the bytes of their mapping count once for each."""
    ids = range(1, 1200)
    return [field(1, field(1, 1) + field(2, 2)), *(field(6, text) for text in (b"", b"a", b"b")),
            field(3, field(1, 1) + field(15, b"x" * 4_000_000)),
            *(field(4, field(1, n) + field(2, 1)) for n in ids),
            *(field(2, field(1, n) + field(2, 1)) for n in ids)]


def zstd_at_a_usual_ratio():
    """Endless lines of 500 MB, which unpack to about 300 times their size."""
    text = b"x" * 100_000_000 + random.Random(1).randbytes(330_000).replace(b"\n", b"x")
    body, newline = (subprocess.check_output(["zstd"], input=part) for part in (text, b"\n"))
    return cycle([body] * 5 + [newline])


def heavy(*values, **caps):
    caps = {"cpu_seconds": 400, "megabytes": 4000, **caps}
    return pytest.param(*values, caps, marks=pytest.mark.long, id=values[0])


def light(*values):
    return pytest.param(*values, {}, id=values[0])


def test_the_table_gives_the_constants():
    in_code = {row: constant(*place.split()) for row, place in CONSTANTS.items()}
    assert {**in_code, "Levels of JSON": LIMITS["Levels of JSON"]} == LIMITS  # jansson's; see below


def laughs(levels):
    return "a0: &a0 [lol]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n"
                                       for n in range(levels))


def wide_merge(width):
    keys = ", ".join(f"k{n}: v" for n in range(width))
    return f"a: &a {{{keys}}}\nb: {{<<: [{'*a, ' * width}]}}\n"


@pytest.mark.parametrize("row, addition", [
    ("Size of `perfctl.yaml`", lambda n: "#" * n),
    ("The same with its aliases written out", lambda n: laughs(30)),
    ("The same with its aliases written out", lambda n: wide_merge(4000)),
    ("The same with its aliases written out",
     lambda n: f"name: &a {'x' * (n // 10)}\nprotect: [{'*a, ' * 4000}]\n"),
    ("Levels of nesting", lambda n: "protect: " + "[" * 500_000),
    ("Entries in a list or section", lambda n: f"protect: [{'a, ' * (n + 1)}]\n"),
    ("`decision.max_pairs`", lambda n: f"decision: {{max_pairs: {n + 1}}}\n"),
    ("The proposer's counts, such as `max_proposals`",
     lambda n: f"hypotheses: {{proposer: 'true', max_proposals: {n + 1}}}\n"),
    ("Size of `hypotheses.notes`", lambda n: "hypotheses: {notes: notes.md}\n")])
def test_a_config_past_a_limit_is_refused(limited, tmp_path, row, addition):
    (tmp_path / "perfctl.yaml").write_text(CONFIG + addition(LIMITS[row]))
    (tmp_path / "notes.md").write_text("x" * (LIMITS["Size of `hypotheses.notes`"] + 1))
    assert_refused(limited("check-config"), row)


def test_a_tuning_file_past_the_limit_is_named(limited, tmp_path):
    (tmp_path / "perfctl.yaml").write_text(CONFIG)
    (tmp_path / "perfctl.tuning.yaml").symlink_to("/dev/zero")
    ending = limited("check-config")
    assert_names_limit(ending.stderr.partition("perfctl.tuning.yaml")[2],
                       "Size of `perfctl.tuning.yaml`")


@pytest.mark.parametrize("row, arguments", [
    ("Size of `perfctl.yaml`", ["check-config", "--config", "/dev/zero"]),
    ("Size of a patch", ["hypothesis", "add", "--patch", "/dev/zero"]),
    ("Size of a CSV of pairs", ["verdict", "/dev/zero"]),
    ("A line from a pipe, a device or compressed data", ["logs", "timers", "/dev/zero"]),
    ("A line from a pipe, a device or compressed data", ["logs", "sql", "/dev/zero"])])
def test_an_endless_file_is_refused(limited, row, arguments):
    assert_refused(limited(*arguments), row)


@pytest.mark.long
def test_a_log_file_may_begin_with_a_hole_of_any_size(limited, tmp_path):
    with open(tmp_path / "truncated.log", "w") as log:
        log.seek(LIMITS["A line from a pipe, a device or compressed data"] * 11 // 10)
        log.write("\n<parse>timeCost: 5\n")
    ending = limited("logs", "timers", "truncated.log")
    assert ending.status == 0 and "parse" in ending.stdout, ending
    assert_names_limit(ending.stderr + ending.stdout, "A line or statement of a log")


@pytest.mark.parametrize("row, arguments", [
    ("`--max-pairs`", lambda n: ["compare", "true", "true", "--max-pairs", n + 1]),
    ("Commands of `compare`", lambda n: ["compare", *["true"] * (n + 1)]),
    ("Size of a `--label`",
     lambda n: ["profile", "--continuous", "--pid", os.getpid(), "--label", "a=" + "x" * (n - 1)]),
    ("`--frequency`, in hertz", lambda n: ["profile", "--frequency", n + 1, "--", "true"]),
    ("`--repeat`", lambda n: ["profile", "--kind", "counters", "--repeat", n + 1, "--", "true"]),
    ("`--flamegraph-width` and height, in pixels",
     lambda n: ["flame", "-", "--flamegraph-width", n + 1]),
    ("A token's `--expires`", lambda n: ["user", "enroll", "ann", "--expires", f"{n + 1}s"])])
def test_an_argument_past_a_limit_is_refused(limited, row, arguments):
    assert_refused(limited(*arguments(LIMITS[row])), row)


@pytest.mark.parametrize("row, arguments, pieces, caps", [
    light("Size of a patch", ["hypothesis", "add", "--patch", "-"], lambda: endless("", "+x\n")),
    light("Size of a query", ["sql", "-"], lambda: endless("SELECT 1", " + 1")),
    light("A line of a profile", ANALYZE, lambda: endless("a;b 1\n", "x")),
    light("Frames of a stack", ANALYZE, lambda: endless("a 7 1.0: cycles:\n", "\t 1 f (/a)\n")),
    light("Frames of a stack", ANALYZE, lambda: ["f;" * LIMITS["Frames of a stack"] + "g 1\n"]),
    light("pprof: sample types", ANALYZE, lambda: [b"\n\4\b\1\x10\2" * 100 + b"2\0002\1a2\1b"]),
    light("pprof: frames in all samples", ANALYZE, pprof_with_a_wide_mapping),
    light("JSON profiles: levels of nesting", ANALYZE, lambda: ['{"nodes":' * 100_000]),
    heavy("JSON profiles: items of a list", ANALYZE,
          lambda: ['{"nodes":[', "0," * (LIMITS["JSON profiles: items of a list"] + 1), "0]}"]),
    light("gperftools: mappings of code", ANALYZE,
          lambda: [struct.pack("8Q", 0, 3, 0, 1, 0, 0, 1, 0), "1-2 r-xp 0 0:0 1 /a\n" * 20_000]),
    heavy("Tracy: entries", ANALYZE, lambda: endless(
        "name,src_file,src_line,ns_since_start,exec_time_ns,thread\n", "f,a,1,1,1,1\n")),
    heavy("What a compressed profile or log unpacks to", ["logs", "sql", "-"],
          zstd_at_a_usual_ratio, megabytes=400),
    heavy("Threads", ANALYZE, lambda: numbered("", "a {} 1.0: cycles:\n\t 1 f (/a)\n\n")),
    heavy("Distinct stacks, in all threads together", ANALYZE,
          lambda: numbered("", "f{}" + ";g" * 1000 + " 1\n")),
    heavy("All names together", ANALYZE, lambda: numbered("", "f{}" + "x" * 10_000 + " 1\n")),
    heavy("A profile that is not read line by line, unpacked", ANALYZE,
          lambda: endless(b"\n\4\b\1\x10\2", b"2\0")),
    heavy("pprof: strings, functions and locations", ANALYZE,
          lambda: [b"\n\4\b\1\x10\2", b"2\0" * (LIMITS["pprof: strings, functions and locations"]
                                                + 1)]),
    heavy("callgrind: names", ANALYZE,
          lambda: numbered("# callgrind format\nevents: Ir\n", "fn=({}) f\n")),
    heavy("callgrind: call sites", ANALYZE,
          lambda: endless("# callgrind format\nevents: Ir\nfn=f\n", "cfn=g\ncalls=1 1\n1 1\n")),
    heavy("heaptrack: strings, places, traces and sizes", ANALYZE,
          lambda: endless("v 10400 3\n", "t 0 0\n")),
    heavy("Its ratio of compression", ["logs", "sql", "-"],
          lambda: repeat(gzip.compress((b"x" * 999_999 + b"\n") * 100)),
          cpu_seconds=120, megabytes=400)])
def test_a_pipe_past_a_limit_is_refused(limited, row, arguments, pieces, caps):
    assert_refused(limited(*arguments, pieces=pieces(), **caps), row)


@pytest.mark.parametrize("command", [["analyze", "--graph"], ["flame", "--flamegraph", "f.svg"]])
def test_the_deepest_stack_is_read(limited, command):
    stack = ";".join(f"f{n % 100}" for n in range(LIMITS["Frames of a stack"]))
    ending = limited(*command, "-", pieces=[f"{stack} 1\n"])
    assert ending.status == 0, ending


def test_mcp_answers_what_is_past_a_limit_and_goes_on(limited):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    depth = LIMITS["Levels of JSON"]
    lines = ["x" * (LIMITS["Size of a request"] + 9),
             f"[{', '.join([ping] * (LIMITS['Requests in a batch'] + 1))}]",
             "[" * (depth + 1) + "]" * (depth + 1), "[" * depth + "]" * depth, ping]
    ending = limited("mcp", pieces=[f"{line}\n" for line in lines])
    large, many, deep, deepest, pong = map(json.loads, ending.stdout.splitlines())
    assert_names_limit(large["error"]["message"], "Size of a request")
    assert_names_limit(many["error"]["message"], "Requests in a batch")
    assert "depth" in deep["error"]["message"]
    assert "A request needs" in deepest[0]["error"]["message"]
    assert pong["result"] == {}


def test_a_benchmark_that_prints_without_end_is_timed_out(limited):
    ending = limited("compare", "yes", "yes", "--timeout", "1s", "--metric", "TPS: (.+)")
    assert ending.status == 1 and "timed out" in ending.stderr, ending
    assert len(ending.stderr) < 10_000


EXCESSIVE_PROPOSER = r"""
if run_count == 1:
    sh(f"truncate -s 50G {path} perfctl-answer.json")
else:
    speed_up()
    sh("truncate -s 50G dump.txt")
    answer(title="Excess", targets=[function] + [f"f{n}" for n in range(10_000)],
           hypotheses=[f"Idea {n}" for n in range(10_000)])
"""


def test_what_a_proposer_makes_past_a_limit_is_left_out(toy):
    Proposer(toy, EXCESSIVE_PROPOSER, max_proposals=2)
    toy.perfctl("list")  # starts the controller outside the caps
    ending = capped("start", "--target-gain", "1000%", "--json", env=toy.home.env, cwd=toy.path)
    session = json.loads(ending.stdout)
    said = session["notes"] + [proposal["detail"] or "" for proposal in proposals(session)]
    for row, subject in [("A file that it changes", "toy.c has"),
                         ("Size of `perfctl-answer.json`", "perfctl-answer.json"),
                         ("A new file that is not source code", "dump.txt")]:
        [message] = [text for text in said if subject in text]
        assert_names_limit(message.partition("limit of")[2], row)
    [excess] = [proposal for proposal in proposals(session) if proposal["title"] == "Excess"]
    assert excess["status"] == "accepted"
    assert len(excess["targets"]) == LIMITS["Targets in an answer"]
    ideas = toy.rows("hypotheses", session, "title LIKE 'Idea %'")
    assert len(ideas) == LIMITS["Ideas in an answer"]


@pytest.mark.long
def test_a_long_queue_is_not_published_after_every_rejection(toy):
    patch = toy.edit_patch("0", "perfctl.yaml", "make", "make -j0", "x" * 100_000).read_text()
    for n in range(1, 40):
        toy.write(f"patches/{n}.patch", patch.replace("-j0", f"-j{n}").lstrip("x"))
    session = toy.start()
    assert len(by_patch(session)["0"]["title"]) == LIMITS["Columns of a title"]
    record = toy.git("show", f"{session['branch']}:docs/perf-hypotheses-uftrace.md")
    assert record.count("protected_path") >= 40
    [mirror] = toy.home.path.glob(f"sessions/{session['session']}/*.git")
    objects = toy.git("--git-dir", mirror, "cat-file", "--batch-all-objects", "--batch")
    assert 0 < objects.count("Record the hypotheses") < 30

    tip = toy.git("rev-parse", session["branch"])
    toy.perfctl("hypothesis", "add", "--patch", "-", input=patch.replace("-j0", "-j40"))
    toy.perfctl("watch", status=3)
    assert toy.git("rev-parse", session["branch"]) == tip
