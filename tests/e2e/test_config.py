"""perfctl.yaml as people write and save it, seen through `perfctl check-config`."""

import json
import os

import jsonschema
import pytest
import yaml

from programs import perfctl, run

MINIMAL = """\
build:
  command: make -j4
  binary: build/ledger
benchmark:
  run: "{binary} apply-load"
behavior: unchecked
"""

FULL = """\
name: Café ledger
build:
  command: make -j4
  binary: ./build//ledger
  outputs: [build/*.so]
  trace_command: make traced
  timeout: 20m
benchmark:
  run: "{binary} apply-load --iterations 10"
  trace_run: "{binary} apply-load --iterations 1"
  metric: 'Average TPS: ([0-9.,]+)'
  transactions: 20000
  trace_transactions: 5000
  timeout: 1500ms
  env:
    RUST_LOG: warn
  prepare: ./reset-db.sh
  fixtures:
    state: ~/snapshot
behavior:
  digest: 'Ledger hash: (\\w+)'
  files: [out/meta.bin]
  verify: make test
  sanitizers: [thread, Address]
sandbox: {writable: [~/.ccache, /data], network: no}
protect: [bench/**, tests/**]
unprotect: [bench/hot.lua]
categories:
  Signature verification: ["*ed25519*", "*sqrt_ratio_i"]
  Allocation: ["*alloc*"]
trace:
  min_time: 10us
  max_size: 2GB
  also: [offcpu, memory]
decision: {rule: paired, min_gain: 2%, false_accept: 0.5%, max_pairs: 80, final_time: 10m}
hypotheses:
  patches: perf/patches
  tunings: false
"""


@pytest.fixture
def repository(tmp_path):
    top = tmp_path.resolve() / "my project"
    (top / "snapshot").mkdir(parents=True)
    run("git", "init", "-q", top)
    return top


def check(folder, text, *options, status=0):
    if text is not None:
        (folder / "perfctl.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return perfctl("check-config", *options, cwd=folder, status=status,
                   env=dict(os.environ, HOME=str(folder)))


def understood(folder, text, *options):
    return json.loads(check(folder, text, "--json", *options).stdout)


def test_every_key_is_read(repository):
    assert understood(repository, FULL) == {
        "file": str(repository / "perfctl.yaml"), "repository": str(repository),
        "name": "Café ledger",
        "build": {"command": "make -j4", "binary": "build/ledger", "outputs": ["build/*.so"],
                  "trace_command": "make traced", "timeout_ns": 1200 * 10**9},
        "benchmark": {
            "run": "{binary} apply-load --iterations 10",
            "trace_run": "{binary} apply-load --iterations 1",
            "metric": "Average TPS: ([0-9.,]+)", "transactions": 20000, "trace_transactions": 5000,
            "timeout_ns": 1500 * 10**6, "env": {"RUST_LOG": "warn"}, "prepare": "./reset-db.sh",
            "fixtures": {"state": str(repository / "snapshot")}, "fixed_duration": None,
            "goal": None, "better": None,
            "train_run": None,
            "service": None},
        "behavior": {"unchecked": False, "digest": r"Ledger hash: (\w+)",
                     "files": ["out/meta.bin"], "verify": "make test",
                     "sanitizers": ["address", "thread"]},
        "sandbox": {"off": False, "writable": ["~/.ccache", "/data"], "network": False},
        "protect": ["bench/**", "tests/**"], "unprotect": ["bench/hot.lua"],
        "categories": {"Signature verification": ["*ed25519*", "*sqrt_ratio_i"],
                       "Allocation": ["*alloc*"]},
        "trace": {"min_time_ns": 10_000, "max_size_bytes": 2 * 10**9, "also": ["offcpu", "memory"]},
        "decision": {"rule": "paired", "min_gain_pct": 2, "false_accept_pct": 0.5, "min_pairs": 0,
                     "max_pairs": 80, "final_time_ns": 600 * 10**9, "pairing": "auto"},
        "hypotheses": {"tunings": [],
                       "patches": "perf/patches", "proposer": None, "proposer_timeout_ns": None,
                       "proposer_retries": None, "max_proposals": None, "notes": None,
                       "max_cost_usd": None, "candidates": None, "parallel": None},
        "hosts": {"build": {}, "measure": {}, "trace": {}},
        "workloads": {}, "knobs": {},
        "guards": {"memory_pct": 50, "cpu_pct": 25, "p99_pct": 25, "workloads_pct": 3,
                   "setup_pct": 50, "slow_inputs_pct": 100},
        "output": None, "run": None, "warnings": []}
    rows = [line.split() for line in check(repository, None).stdout.splitlines()]
    assert ["benchmark.timeout", "1.50", "s"] in rows
    assert ["decision.false_accept", "0.5%"] in rows


def test_defaults(repository):
    config = understood(repository, MINIMAL)
    assert config["name"] == "my project"
    assert config["build"]["timeout_ns"] == 3600 * 10**9
    assert config["benchmark"] == {
        "run": "{binary} apply-load", "trace_run": "{binary} apply-load",
        "metric": "Average TPS: ([0-9.,]+)", "transactions": None, "trace_transactions": None,
        "timeout_ns": None, "env": {}, "prepare": None, "fixtures": {}, "fixed_duration": None,
        "goal": None, "better": None,
        "train_run": None,
        "service": None}
    assert config["trace"] == {"min_time_ns": 10_000, "max_size_bytes": 10**9, "also": []}
    assert config["decision"] == {"rule": "paired", "min_gain_pct": 1, "false_accept_pct": 1,
                                  "min_pairs": 0, "max_pairs": 60, "final_time_ns": None,
                                  "pairing": "auto"}
    wall = understood(repository, in_benchmark("metric: Wall"))["benchmark"]
    assert (wall["metric"], wall["transactions"], wall["trace_transactions"]) == ("wall", 1, 1)


def test_a_workload_inherits_the_keys_that_it_leaves_out(repository):
    text = FULL + "workloads:\n  small: {run: '{binary} 1', env: {A: b}, prepare: ~}\n"
    config = understood(repository, text)
    assert config["workloads"] == {"small": {
        **config["benchmark"], "run": "{binary} 1", "trace_run": "{binary} 1", "env": {"A": "b"},
        "prepare": None, "trace_transactions": 20000}}
    jsonschema.validate(yaml.safe_load(text), json.loads(perfctl("schema").stdout))


@pytest.mark.parametrize("text, changed", [
    ("{memory: 10 %, cpu: Off, p99: 0, setup: on}", {"memory": 10, "cpu": None, "p99": 0}),
    ("off", dict.fromkeys(["memory", "cpu", "p99", "workloads", "setup", "slow_inputs"])),
    ("true", {})])
def test_a_guard_takes_a_limit_or_a_switch(repository, text, changed):
    usual = understood(repository, MINIMAL)["guards"]
    assert understood(repository, f"{MINIMAL}guards: {text}\n")["guards"] == {
        **usual, **{f"{name}_pct": limit for name, limit in changed.items()}}


@pytest.mark.parametrize("text, advice", [
    ("guards: {memroy: 5%}", "did you mean `memory`"),
    ("guards: {memory: 50}", "guards.memory: "),
    ("guards: 5%", "memory: 50%"),
    ("workloads: [a, b]", "small: {run:"),
    ("workloads: {a: '{binary} 1'}", "small: {run:"),
    ("workloads: {a: }", "must say how it differs"),
    ("workloads: {a: {rum: x}}", "workloads.a.rum is not a key; did you mean `run`"),
    ("workloads: {a: {service: {comand: x}}}", "did you mean `command`")])
def test_a_mistake_in_guards_or_workloads_gets_its_fix(repository, text, advice):
    assert advice in check(repository, f"{MINIMAL}{text}\n", status=2).stderr


def with_knobs(repository, knobs):
    (repository / "queue.h").write_bytes(b"/* caf\xe9 */\n#define BATCH 8\n#define DEPTH 2\n")
    (repository / "link.h").symlink_to("queue.h")
    return f"{MINIMAL}knobs: {knobs}\n"


def test_knobs_keep_their_values_as_typed(repository):
    text = with_knobs(repository, r"{batch: {file: ./queue.h, pattern: '^#define BATCH (\d+)$', "
                      "values: [016, 1.10, NULL, ' 1 << 4']}, gc: {env: GOGC, values: [off]}}")
    assert understood(repository, text)["knobs"] == {
        "batch": {"file": "queue.h", "pattern": r"^#define BATCH (\d+)$", "env": None,
                  "values": ["016", "1.10", "NULL", " 1 << 4"]},
        "gc": {"file": None, "pattern": None, "env": "GOGC", "values": ["off"]}}
    assert "GOGC" in check(repository, None).stdout
    jsonschema.validate(yaml.safe_load(text), json.loads(perfctl("schema").stdout))


@pytest.mark.parametrize("knob, advice", [
    ("{values: [1]}", "either `file` and `pattern`, or `env`"),
    ("{env: A, file: queue.h, pattern: '(8)', values: [1]}", "either"),
    ("{env: A, vaules: [1]}", "did you mean `values`"),
    ("{env: A, values: []}", "must list the values"),
    ("{env: A, values: [1, 2, 1]}", "has '1' twice"),
    ("{env: A, values: [[1]]}", "must be one value"),
    (r'{env: A, values: ["a\nb"]}', "on one line"),
    (f"{{env: A, values: {list(range(33))}}}", "at most 32"),
    ("{env: A, values: [1]}, b: {env: A, values: [2]}", "sets what `a` sets"),
    ("1, " + ", ".join(f"k{n}: 1" for n in range(16)), "at most 16"),
    ("{env: A=B, values: [1]}", "a variable's name"),
    *[(f"{{env: {name}, values: [1]}}", f"cannot be {name}")
      for name in ("PATH", "LD_PRELOAD", "PERFCTL_HOME", "API_TOKEN")],
    ("{file: ../queue.h, pattern: '(8)', values: [1]}", "outside the repository"),
    ("{file: link.h, pattern: '(8)', values: [1]}", "symbolic link"),
    ("{file: gone.h, pattern: '(8)', values: [1]}", "gone.h is none"),
    ("{file: queue.h, pattern: '(8', values: [1]}", "knobs.a.pattern: "),
    ("{file: queue.h, pattern: '(BATCH) (8)', values: [1]}", "2 groups"),
    ("{file: queue.h, pattern: '(9)', values: [1]}", "matches nothing in queue.h"),
    ("{file: queue.h, pattern: 'BATCH(9)?', values: [1]}", "without its group"),
    (r"{file: queue.h, pattern: ' (\d)', values: [1]}", "more than once")])
def test_a_mistake_in_a_knob_gets_its_fix(repository, knob, advice):
    assert advice in check(repository, with_knobs(repository, f"{{a: {knob}}}"), status=2).stderr


def in_benchmark(line):
    """The minimal file with `line` as its line 6."""
    return MINIMAL.replace("behavior:", f"  {line}\nbehavior:")


SAME_AS_FULL = {
    "bom": b"\xef\xbb\xbf" + FULL.encode(),
    "crlf": FULL.replace("\n", "\r\n"),
    "utf-16": FULL.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + FULL).encode("utf-16-be"),
    "tabs": FULL.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t").replace(": make", ":\tmake"),
    "trailing white space": FULL.replace("\n", " \t\n  \n"),
    "blank tabs": FULL.replace("\n    ", "\n\t\t").replace("\n  ", "\n \t\n\t# so\n\t"),
    "blank end of a block": FULL.replace("prepare: ./reset-db.sh", "prepare: |\n    ./reset-db.sh")
    .replace("RUST_LOG: warn", "RUST_LOG: |\n      warn\n         "),
    "document marks": f"%YAML 1.1\n---\n# mine\n{FULL}...\n---\n",
    "comma": FULL.replace("20000", "20,000"),
    "underscore": FULL.replace("20000", "20_000"),
    "suffix": FULL.replace("20000", "20k"),
    "quoted number": FULL.replace("20000", "'20000'"),
    "spaced unit": FULL.replace("1500ms", "1.5 s"),
    "greek mu": FULL.replace("10us", "10\u03bcs"),
    "decimal commas": FULL.replace("1500ms", "1,5\xa0s").replace("0.5%", "'0,5 %'"),
    "other cases": FULL.replace("2GB", "2gb").replace("20m", "20 Min").replace("paired", "Paired"),
    "zero for off": FULL.replace("false\n", "0\n"),
    "micro sign": FULL.replace("10us", "10µs"),
    "off": FULL.replace("false\n", "Off\n"),
    "lone strings": FULL.replace("[out/meta.bin]", "out/meta.bin").replace('["*alloc*"]',
                                                                           '"*alloc*"'),
    "dotted paths": FULL.replace("tests/**", "./bench/../tests/**"),
    "block scalar": FULL.replace("verify: make test", "verify: |\n    make test"),
    "list of variables": FULL.replace("RUST_LOG: warn", "- RUST_LOG=warn"),
    "anchors": "x-env: &env {RUST_LOG: warn}\nx-trace: &trace {min_time: 1s, max_size: 2GB}\n"
    + FULL.replace("\n    RUST_LOG: warn", " *env").replace("max_size: 2GB", "<<: *trace"),
}


@pytest.mark.parametrize("variant", SAME_AS_FULL)
def test_files_as_people_save_them(repository, variant):
    assert understood(repository, SAME_AS_FULL[variant]) == understood(repository, FULL)


def test_the_schema_takes_the_lenient_forms():
    schema = jsonschema.Draft7Validator(json.loads(perfctl("schema").stdout))
    not_yaml = ["tabs", "blank tabs", "trailing white space"]
    for name in SAME_AS_FULL.keys() - not_yaml:
        schema.validate(next(yaml.safe_load_all(SAME_AS_FULL[name])))


def test_host_labels_are_text(repository):
    hosts = understood(repository, MINIMAL + "hosts:\n  measure: {pool: quiet, rack: 07, smt: no}\n"
                                             "  build:\n")["hosts"]
    assert hosts == {"build": {}, "trace": {},
                     "measure": {"pool": "quiet", "rack": "07", "smt": "no"}}


def test_values_keep_their_spelling(repository):
    text = in_benchmark("env: {A: no, B: 1.10, C: 010, D: null, E: , F: ' x '}")
    assert understood(repository, text)["benchmark"]["env"] == {
        "A": "no", "B": "1.10", "C": "010", "D": "null", "E": "", "F": " x "}


def test_one_value_may_hold_spaces_and_commas(repository):
    config = understood(repository, MINIMAL + "protect: my data/**\ncategories:\n  A: map<a, b>*\n")
    assert (config["protect"], config["categories"]) == (["my data/**"], {"A": ["map<a, b>*"]})


def with_run(value):
    return MINIMAL.replace('"{binary} apply-load"', value)


MISTAKES = [
    (MINIMAL + "hosts: {mesure: {pool: quiet}}\n", 7, "did you mean `measure`"),
    (MINIMAL + "hosts: {pool: quiet}\n", 7, "put labels under build, measure or trace"),
    (MINIMAL + "hosts: {measure: quiet}\n", 7, "measure: {pool: quiet}"),
    (MINIMAL + "hosts: {measure: {pool=quiet}}\n", 7, "a name, a colon and a value"),
    (with_run("{binary} it's"), 5, "run: '{binary} it''s'"),
    (with_run("\n    {binary} x\n    -y"), 6, "run: '{binary} x -y'"),
    (with_run("{binary} x\n    --more"), 5, "run: '{binary} x --more'"),
    (with_run("{binary}"), 5, "run: '{binary}'"),
    (with_run("{binary} --n {count}"), 5, "run: '{binary} --n {count}'"),
    (with_run('"{binary}" --fast'), 5, """run: '"{binary}" --fast'"""),
    (with_run('"{binary} x'), 5, "not closed"),
    (with_run("“{binary} x”"), 5, "curly quote"),
    (with_run("${binary} x"), 5, "no $"),
    (with_run("[a, b]"), 5, "not a list"),
    (with_run(""), 5, "benchmark.run is missing"),
    (in_benchmark("metric: TPS: ([0-9]+)"), 6, "metric: 'TPS: ([0-9]+)'"),
    (in_benchmark(r'metric: "TPS (\d+)"'), 6, r"metric: 'TPS (\d+)'"),
    (in_benchmark(r'metric: "\bTPS ([0-9]+)"'), 6, "backspace"),
    (in_benchmark("metric: 'TPS ([0-9]+'"), 6, "benchmark.metric"),
    (in_benchmark("metric: 'TPS [0-9]+'"), 6, "group"),
    (with_run("wrk localhost:{port}"), 5, "no server to listen there"),
    (in_benchmark("service: {command: x}"), 6, "no {port} to wait for"),
    (in_benchmark("service: {ready: x}"), 6, "command is missing"),
    (in_benchmark("service: x"), 6, "command: '{binary} --port {port}'"),
    (in_benchmark("service: {command: x, redy: y}"), 6, "did you mean `ready`"),
    (in_benchmark("service: {command: x, ready: '('}"), 6, "not a valid pattern"),
    (in_benchmark("service: {command: 'x ${port}'}"), 6, "no $"),
    (in_benchmark("service: {command: 'x {port}', stop: SIGTREM}"), 6, "such as SIGINT"),
    (in_benchmark("prepare: ! grep x y"), 6, "drops a leading `!`"),
    (in_benchmark("timeout: 600"), 6, "unit"),
    (in_benchmark("timeout: 0"), 6, "cannot be 0"),
    (in_benchmark("transactions: 1,5"), 6, "1,5"),
    (in_benchmark("transactions: 20.000"), 6, "20000"),
    (in_benchmark("transactions: -1"), 6, "-1"),
    (in_benchmark("transations: 5"), 6, "did you mean `transactions`?"),
    (in_benchmark("Timeout: 5s"), 6, "did you mean `timeout`?"),
    (in_benchmark("timeout:5s"), 6, "colon and then a space"),
    (in_benchmark("run: again"), 6, "already set on line 5"),
    (in_benchmark("verify: make test"), 6, "under `behavior:`"),
    (in_benchmark("protect: [a]"), 6, "at the top"),
    (in_benchmark("env: [A]"), 6, "NAME: value"),
    (in_benchmark("fixtures: {../x: y}"), 6, "outside the repository"),
    (in_benchmark("fixtures: {state: }"), 6, "needs a name and a source"),
    (MINIMAL.replace("  binary", "\tbinary"), 3, "tab"),
    (MINIMAL.replace("  binary", "\t\n  binary"), 3, "tab"),
    (MINIMAL.replace("  binary", "\tbinary").encode("utf-16"), 3, "iconv -f UTF-16 -t UTF-8"),
    (MINIMAL.replace("  binary", "\xa0\xa0binary"), 3, "no-break spaces"),
    (MINIMAL.replace(": make", ":\xa0make"), 2, "no-break spaces"),
    (with_run("x {binary}\n    \xa0--fast"), 6, "no-break spaces"),
    (with_run("x {binary}\n    \xa0--fast").encode("utf-16"), 5, "no-break spaces"),
    (MINIMAL + "protect:\n  -\xa0bench\n", 8, "no-break spaces"),
    (f"```yaml\n{MINIMAL}```\n", 1, "code fence"),
    (f"{MINIMAL}```\n", 7, "code fence"),
    (in_benchmark("timeout: 600").encode("utf-16"), 6, "unit"),
    (MINIMAL.replace("  binary", " binary"), 3, "indented"),
    (MINIMAL.replace("build/ledger", "../ledger"), 3, "outside the repository"),
    (MINIMAL.replace("build/ledger", "."), 3, "own folder"),
    (MINIMAL.replace("  binary: build/ledger\n", ""), 1, "build.binary is missing"),
    (MINIMAL.replace("behavior", "behaviour"), 6, "did you mean `behavior`?"),
    (MINIMAL.replace("unchecked", "{}"), 6, "behavior: unchecked"),
    (MINIMAL.replace("unchecked", "{verify: x, sanitizers: [adress]}"), 6, "mean `address`?"),
    (MINIMAL.replace("unchecked", "none"), 6, "behavior: unchecked"),
    (MINIMAL.replace("unchecked", "{digest: '('}"), 6, "behavior.digest"),
    (MINIMAL + "protect: bench, tests\n", 7, "several values"),
    (MINIMAL + "protect: bench/** tests/**\n", 7, "several values"),
    (MINIMAL + "protect:\n  -bench\n  -tests\n", 7, "several values"),
    (MINIMAL + "categories: {Hashing: '*sha*,*md5*'}\n", 7, "several values"),
    (MINIMAL + "decision: {max_pairs: 1,000}\n", 7, "a comma ends a value"),
    (MINIMAL + "protect: [*.lua]\n", 7, "quotes around each pattern"),
    (MINIMAL + "protect:\n  - **/x\n", 8, "- '**/x'"),
    (MINIMAL + "protect: [a, b\ntrace: {}\n", 7, "not closed"),
    (MINIMAL + "categories:\n  Hashing: *sha\n", 8, "if it is a pattern"),
    (MINIMAL + "categories: {Hashing: []}\n", 7, "patterns"),
    (MINIMAL + "decision: {min_gain: 1}\n", 7, "%"),
    (MINIMAL + "decision: {false_accept: 50%}\n", 7, "below 50%"),
    (MINIMAL + "decision: {rule: best}\n", 7, "paired or median3"),
    (MINIMAL + "decision: {rule: piared}\n", 7, "did you mean `paired`?"),
    (MINIMAL + "trace: {also: ofcpu}\n", 7, "did you mean `offcpu`?"),
    (MINIMAL + "hypotheses: {tunings: {skp: lto}}\n", 7, "did you mean `skip`?"),
    (in_benchmark("metric: pgbnech"), 6, "did you mean `pgbench`?"),
    (MINIMAL + "decision: {min_pairs: 20, max_pairs: 10}\n", 7, "above max_pairs"),
    (MINIMAL + "hypotheses: {tunings: maybe}\n", 7, "true or false"),
    (MINIMAL + "hypotheses: {tunings: [lto, pog]}\n", 7, "did you mean `pgo`"),
    (MINIMAL + "hypotheses: {tunings: pgoo}\n", 7, "did you mean `pgo`"),
    (MINIMAL + "hypotheses:\n  tunings: pgo, lto\n", 8, "several values"),
    (MINIMAL + "hypotheses: {tunings: of}\n", 7, "did you mean `off`"),
    (MINIMAL + "hypotheses: {tunings: -O3}\n", 7, "did you mean `o3`"),
    (with_run("{binary} \\\n    --x"), 5, "run: '{binary} --x'"),
    (in_benchmark("evn: {A: b}"), 6, "did you mean `env`?"),
    (MINIMAL + "hypotheses: {tunings: {allow: march-native}}\n", 7, "did you mean `native`"),
    (MINIMAL + "hypotheses: {tunings: {native: true}}\n", 7, "allow: [native]"),
    (MINIMAL + "---\nname: x\n", 7, "second document"),
    (MINIMAL + "<<<<<<< HEAD\nname: x\n", 7, "merge conflict"),
    (MINIMAL + "name: a\x1bb\n", 7, "U+001B"),
    (MINIMAL + "x-loop: &a [*a]\n", 7, "no `&a`"),
    (MINIMAL + "x-deep: " + "[" * 1000, 7, "deeper than"),
    ("", 1, "benchmark.run is missing"),
    ("just words\n", 1, "`key: value`"),
]


@pytest.mark.parametrize("text, line, advice", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_gets_its_line_and_its_fix(repository, text, line, advice):
    done = check(repository, text, status=2)
    assert f"perfctl.yaml:{line}: " in done.stderr and advice in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("text, warning", [
    (with_run("./bench.sh"), "5: benchmark.run does not mention {binary}"),
    (MINIMAL + "decision: {rule: median3}\n", "7: decision.rule: "),
    (MINIMAL + "decision: {max_pairs: 2}\n", "too few for any verdict"),
    (MINIMAL + "hypotheses: {notes: x}\n", "hypotheses.notes must name a file"),
    (in_benchmark("fixtures: {state: absent}"), "does not exist"),
    (with_run("'{binary} --seed {sede}'"), "did you mean {seed}?"),
    (with_run("'{binary} {Seed}'"), "did you mean {seed}?"),
    (MINIMAL.replace("unchecked", "\n  digest: block #(\\d+) ok"), r"ends before `#(\d+) ok`"),
    (MINIMAL.replace("unchecked", "\n  digest: block # \\d+"), r"ends before `# \d+`"),
    (MINIMAL.replace("unchecked", "\n  digest:\n    block #(\\d+)"), r"ends before `#(\d+)`"),
    (in_benchmark(r"metric: #ops (\d+)"), "6: benchmark.metric ends before `#ops"),
    ("\ufeff# 表示 😀\r\n" + in_benchmark("env:\n    - E=é\n    - A=é #1"),
     "9: benchmark.env ends before `#1`"),
    (in_benchmark("env:\n    COLOR: #fff"), "7: benchmark.env.COLOR ends before `#fff`"),
])
def test_warnings(repository, text, warning):
    done = check(repository, text, "--json")
    [reported] = json.loads(done.stdout)["warnings"]
    assert warning in reported and warning in done.stderr


@pytest.mark.parametrize("text", [
    with_run("\"{binary} | awk '{print}' | sed 's/a{3}/${sed}/'\""),
    with_run("'{binary} --format {host},{speed},{sort}'"),
    MINIMAL.replace("unchecked", "\n  digest:\n  verify: make test #slow"),
    MINIMAL.replace("unchecked", "\n  digest: 'block #(\\d+)'"),
    MINIMAL.replace("unchecked", "\n  digest: block (\\d+)  # the last (of 3)"),
    MINIMAL.replace("unchecked", "\n  digest: block#(\\d+)")])
def test_what_only_resembles_a_slip_gets_no_warning(repository, text):
    assert understood(repository, text)["warnings"] == []


def test_the_file_is_found_upward_but_only_within_the_repository(repository):
    inner = repository / "perf" / "deep"
    inner.mkdir(parents=True)
    (repository.parent / "perfctl.yaml").write_text(MINIMAL)
    assert "there is no perfctl.yaml" in check(inner, None, status=2).stderr
    (inner.parent / "perfctl.yaml").write_text(MINIMAL.replace("build/", "../perf/../out/"))
    (repository.parent / "link").symlink_to(inner.parent)
    for config in (understood(inner, None), understood(repository, None, "--config", "../link")):
        assert config["file"] == str(inner.parent / "perfctl.yaml")
        assert config["repository"] == str(repository)
        assert config["build"]["binary"] == "../out/ledger"
    assert "absent.yaml" in check(inner, None, "--config", "absent.yaml", status=2).stderr


def test_outside_a_repository(tmp_path):
    config = understood(tmp_path, MINIMAL)
    assert config["repository"] is None and "not in a git repository" in config["warnings"][0]


def test_saved_output_is_read_as_a_run_would_be(repository):
    saved = repository / "run.txt"
    saved.write_text("Average TPS: 9\nLedger hash: ab\n\x1b[1mAverage TPS: 14,233\x1b[0m\n")
    output = understood(repository, FULL, "--output", saved)["output"]
    assert output["metric"] == {"value": 14233, "text": "14,233", "line": "Average TPS: 14,233",
                                "ambiguous": True, "matches": 2}
    assert (output["digest"]["matches"], output["digest"]["excerpt"].strip()) == (1, "ab")
    assert "reads as 14233," in check(repository, None, "--output", saved).stdout
    for text, cause in [("nothing\n", "matches the metric"), ("Average TPS: 0\n", "not above zero"),
                        ("Average TPS: 5\n", "matches the digest")]:
        saved.write_text(text)
        assert cause in check(repository, None, "--output", saved, status=2).stderr
