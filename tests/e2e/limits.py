"""The table of docs/reference/limits.md, the constants behind it, and commands under caps."""

import contextlib
import functools
import re
import subprocess
import tempfile
from collections import namedtuple

from programs import BIN, ROOT

UNITS = {"": 1, "million": 10**6, "B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10,
         "MiB": 2**20, "GiB": 2**30, "s": 1, "h": 3600}
FIGURE = rf"(\d[\d,]*(?:\.\d+)?) ?({'|'.join(filter(None, UNITS))})?\b"

# For each row, the name of a source file and an expression of its constants.
CONSTANTS = {
    "Size of `perfctl.yaml`": "config.c MAX_CONFIG_BYTES",
    "The same with its aliases written out": "document.c MAX_EXPANDED_BYTES",
    "Levels of nesting": "document.c MAX_DEPTH",
    "Entries in a list or section": "document.c MAX_ENTRIES",
    "`decision.max_pairs`": "verdict.h DECISION_MOST_PAIRS",
    "The proposer's counts, such as `max_proposals`": "config/sections.c LARGEST_COUNT",
    "`candidates` and `parallel`": "config/sections.c MOST_RIVALS",
    "Size of `hypotheses.notes`": "config/sections.c NOTES_MAX_BYTES",
    "`knobs`": "config/knobs.c MOST_KNOBS",
    "Values of a knob": "config/knobs.c MOST_VALUES",
    "Size of `perfctl.tuning.yaml`": "set.c LARGEST_FILE",
    "Size of a patch": "patch.h PATCH_MAX_BYTES",
    "Its binary content, old and new, unpacked": "diff.c MOST_BINARY_BYTES",
    "Columns of a title": "requests/hypotheses.c LONGEST_TITLE",
    "A new file that is not source code": "harvest.c LARGEST_NEW_FILE",
    "A file that it changes": "harvest.c LARGEST_CHANGED_FILE",
    "Size of `perfctl-answer.json`": "client/proposer.c ANSWER_MAX_BYTES",
    "Ideas in an answer": "answer.c MOST_IDEAS",
    "Targets in an answer": "answer.c MOST_TARGETS",
    "Earlier attempts in a brief": "brief/attempts.c MOST_ATTEMPTS",
    "A command's output in a task's log": "transcript.c LOG_HEAD_BYTES",
    "One match of a metric or digest": "scanner.c OVERLAP_BYTES",
    "What a source tree, fixture or build unpacks to": "unpack.c USUAL_LIMIT",
    "Functions of a profile in the SQL views": "profiles.c MOST_FUNCTIONS",
    "Commands of `compare`": "compare.c MOST_COMMANDS",
    "`--max-pairs`": "verdict.h DECISION_MOST_PAIRS",
    "Size of a CSV of pairs": "verdict.c MOST_BYTES",
    "Lines above its header": "pairs_csv.c MOST_LINES_ABOVE_HEADER",
    "Commits of one `track`": "track.c MOST_COMMITS",
    "`--frequency`, in hertz": "capture_flags.c MOST_HERTZ",
    "`--repeat`": "capture_flags.c MOST_RUNS",
    "Frames of a stack that perfctl unwinds itself": "unwinder.c MOST_FRAMES",
    "Size of a `--label`": "report/period.c LONGEST_LABEL",
    "Frames of a stack": "tree.h PROFILE_MAX_DEPTH",
    "Distinct stacks, in all threads together": "tree.h PROFILE_MAX_NODES",
    "Threads": "profile.h PROFILE_MAX_THREADS",
    "All names together": "profile.h PROFILE_MAX_NAME_BYTES",
    "A symbol": "names.c MAX_SYMBOL",
    "A line of a profile": "load.h PROFILE_MAX_LINE",
    "What a compressed profile or log unpacks to": "stream.h STREAM_MAX_UNPACKED",
    "Its ratio of compression": "stream.c LARGEST_RATIO",
    "What it may unpack to at any ratio": "stream.c BYTES_AT_ANY_RATIO",
    "A profile that is not read line by line, unpacked": "load.h PROFILE_MAX_WHOLE",
    "pprof: sample types": "pprof.c MOST_TYPES",
    "pprof: strings, functions and locations": "pprof/tables.c MOST_ROWS",
    "pprof: frames in all samples": "pprof/tables.c MOST_WORK",
    "callgrind: events": "callgrind.c MOST_EVENTS",
    "callgrind: names": "callgrind.c MOST_NAMES",
    "callgrind: call sites": "call_costs.h CALL_COSTS_MAX_EDGES",
    "heaptrack: strings, places, traces and sizes": "heaptrack.c MOST_ROWS",
    "JSON profiles: levels of nesting": "json/values.c MOST_LEVELS",
    "JSON profiles: items of a list": "json/values.c MOST_ITEMS",
    "JFR: values read for each byte of the file": "jfr/chunk.c STEPS_PER_BYTE",
    "gperftools: mappings of code": "gperftools.c MOST_MAPPINGS",
    "Tracy: entries": "tracy.c MOST_ENTRIES",
    "`--flamegraph-width` and height, in pixels": "flame_flags.c MOST_PIXELS",
    "A line or statement of a log": "log_lines.h LOG_MAX_LINE",
    "A line from a pipe, a device or compressed data": "log_lines.c LONGEST_STREAMED_LINE",
    "Steps of a pattern on one line": "log_pattern.c MOST_STEPS",
    "Stages": "timers.h TIMERS_MAX_STAGES",
    "Distinct queries": "queries.h QUERIES_MAX_SHAPES",
    "The text of all stages or queries": "log_summary.c MOST_NAME_BYTES",
    "Blocks": "timeline.c MOST_ROWS",
    "Blocks times stages": "timeline.c MOST_CELLS",
    "Size of a query": "sql.c LONGEST_QUERY",
    "Its time": "reader.c TIME_LIMIT_NS",
    "Its memory, on the private cluster": "reader.c BACKEND_MEMORY_BYTES",
    "Rows of its result": "query.c MOST_ROWS",
    "Size of its result": "query.c MOST_BYTES",
    "Size of a request": "channel.c LONGEST_LINE",
    "Requests in a batch": "cli/mcp.c LARGEST_BATCH",
    "Calls at once": "cli/mcp.c MOST_AT_ONCE",
    "`wait_seconds`": "cli/mcp.c MAX_WAIT_SECONDS",
    "Connections": "web/dashboard.c MOST_CONNECTIONS",
    "An idle connection": "web/dashboard.c IDLE_SECONDS",
    "`limit` of the sessions": "pages/sessions.c LARGEST_LIMIT",
    "`limit` of a history": "pages/history.c LARGEST_LIMIT",
    "Lines of a patch on its page": "pages/hypothesis.c MOST_LINES",
    "A log or artifact to download": "served/blobs.c LARGEST_BLOB",
    "Continuous profiles in one flame graph": "web/flames.c MOST_MERGED",
    "A message, such as a whole session's JSON": "message.h WIRE_MAX_MESSAGE",
    "A token's `--expires`": "enroll.c LONGEST_VALIDITY_NS",
    "Times that a task's agent is lost": "lease.c MOST_LOSSES",
}


def figures(text):
    return [float(number.replace(",", "")) * UNITS[unit]
            for number, unit in re.findall(FIGURE, text)]


def read_table():
    text = (ROOT / "docs/reference/limits.md").read_text()
    rows = [line.split("|") for line in text.splitlines() if line.startswith("|")][2:]
    return {cells[2].strip(): int(figures(cells[3])[0]) for cells in rows}


LIMITS = read_table()


@functools.cache
def sources():
    return [path for folder in ("agent", "common", "controller")
            for path in (ROOT / folder).rglob("*.[ch]")]


def constant(file, name):
    """The value of a C constant, with durations in seconds."""
    if name == "NS_PER_SECOND":
        return 1
    [expression] = [found for path in sources() if path.match(file) for found in re.findall(
        rf"(?:#define {name} |\b{name} = )(.*?)(?:[,;]| /\*|$)", path.read_text(), re.M)]
    plain = re.sub(r"\(\w+_t\)|UINT64_C|(?<=\d)U\b", "", expression)
    return eval(re.sub(r"[A-Z_]+", lambda other: str(constant("*.h", other[0])), plain), {})


Ending = namedtuple("Ending", "status stdout stderr")
FIRST_SIGNAL_STATUS = 128


def feed(pipe, pieces):
    with contextlib.suppress(BrokenPipeError), pipe:
        for piece in pieces:
            pipe.write(piece.encode() if isinstance(piece, str) else piece)


def capped(*arguments, env, pieces=(), cpu_seconds=20, megabytes=400, **options):
    """Runs perfctl on a pipe of `pieces`, which may be endless. It must end within the caps."""
    sanitized = b"__asan_init" in (BIN / "perfctl").read_bytes()
    # A sanitizer reserves terabytes of addresses, so it has to watch the memory itself.
    caps = [f"--cpu={cpu_seconds}"] + ([] if sanitized else [f"--data={2 * megabytes << 20}"])
    env = {**env, "ASAN_OPTIONS": f"hard_rss_limit_mb={megabytes}:quarantine_size_mb=1"}
    with (tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err,
          tempfile.NamedTemporaryFile("r") as usage):
        # The peak of a child of this process would be no less than this process's own.
        meter = ["/usr/bin/time", "--format=%M", f"--output={usage.name}"]
        child = subprocess.Popen(
            [*meter, "timeout", "--foreground", "--signal=KILL", "600", "prlimit", *caps,
             BIN / "perfctl", *map(str, arguments)],
            env=env, stdin=subprocess.PIPE, stdout=out, stderr=err, **options)
        feed(child.stdin, pieces)
        child.wait()
        out.seek(0)
        err.seek(0)
        ending = Ending(child.returncode, out.read(), err.read())
        peak_kb = int(usage.read().split()[-1])
    assert ending.status < FIRST_SIGNAL_STATUS and "Sanitizer" not in ending.stderr, ending
    assert peak_kb <= megabytes << 10, f"it took {peak_kb >> 10} MB"
    return ending


def assert_names_limit(message, row):
    """Messages round sizes to three digits."""
    assert any(abs(figure / LIMITS[row] - 1) < 0.005 for figure in figures(message)), message


def assert_refused(ending, row):
    assert ending.status == 2, ending
    assert_names_limit(ending.stderr, row)
