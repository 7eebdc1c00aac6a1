"""What every command has in common: help, man pages, completion, and the config's schema."""

import itertools
import json
import os
import re
import shlex
import subprocess

import jsonschema
import pytest
import yaml
from programs import BIN, ROOT, perfctl, run, wait_for
from terminals import on_terminal, open_terminal, reader

SHARE = BIN.parent / "share"
PROGRAMS = ["perfctl", "perf-agent"]


@pytest.fixture(scope="module", params=PROGRAMS)
def helps(request):
    """A program's name, and each command's --help."""
    listing = run(BIN / request.param, "--help").stdout.split("Commands:")[1]
    names = re.findall(r"^  ([a-z-]+(?: [a-z-]+)?)  ", listing, re.M)
    assert "completion" in names
    return request.param, {name: run(BIN / request.param, *name.split(), "--help").stdout
                           for name in names}


def options_in(text):
    return re.findall(r"^  (?:-\w, )?(--[a-z-]+)", text.split("Examples:")[0], re.M)


def test_every_command_has_examples_that_use_its_own_options(helps):
    program, texts = helps
    for name, text in texts.items():
        examples = text.split("Examples:\n")[1]
        uses = re.findall(rf"{program} {name}\b([^|;&\n]*)", examples)
        assert uses, name
        for use in uses:
            used = re.findall(r"(?<!\S)--[a-z-]+", re.sub(r"'.*?'|\".*?\"| -- .*", "", use))
            assert set(used) <= set(options_in(text)), name
    assert re.fullmatch(rf"{program} \d+\.\d+\.\d+\n", run(BIN / program, "--version").stdout)


def calls_in(examples, program):
    """The arguments of each call of the program, up to a command that it would run."""
    for line in examples.replace("\\\n", "").replace('"$(', "").replace(')"', "").splitlines():
        lexer = shlex.shlex(re.sub(r"\$\(.*?\)", "", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
        for start, word in enumerate(words):
            if word == program and words[start + 1:start + 2] not in ([], ["--"]):
                yield list(itertools.takewhile(
                    lambda later: later not in ("--", "|", ";", "&&", "<", ">", ">>", ")"),
                    words[start + 1:]))


def test_every_example_parses(helps):
    program, texts = helps
    for name, text in texts.items():
        calls = list(calls_in(text.split("Examples:\n")[1], program))
        assert calls, name
        for call in calls:
            assert run(BIN / program, *call, "--help").stdout in texts.values(), call


def test_the_man_page_has_every_command_and_option(helps):
    program, texts = helps
    page = run("man", "--warnings=w", "-l", SHARE / f"man/man1/{program}.1",
               env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C"})
    assert not page.stderr
    sections = dict(re.findall(rf"^   {program} ([a-z -]+) \[OPTION.*?\n(.*?)(?=^ {{0,3}}\S)",
                               page.stdout, re.M | re.S))
    assert list(sections) == list(texts)
    for name, text in texts.items():
        assert all(option in sections[name] for option in options_in(text)), name


def test_bash_completes_every_command_and_option(helps):
    program, texts = helps
    questions = [f"{name[:-1]}" for name in texts] + [f"{name} --" for name in texts]
    script = (f"source {SHARE}/bash-completion/completions/{program}\n"
              "while read -ra COMP_WORDS; do COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
              f"_{program.replace('-', '_')}; echo \"${{COMPREPLY[*]}}\"; done")
    answers = run("bash", "-c", script, input="".join(f"{program} {q}\n" for q in questions))
    answers = [line.split() for line in answers.stdout.splitlines()]
    for (name, text), words, options in zip(texts.items(), answers, answers[len(texts):]):
        assert name.split()[-1] in words
        assert options == ["--help", *options_in(text)]
    assert len(answers) == len(questions)


def test_zsh_completes_at_its_prompt(tmp_path):
    ours, theirs = open_terminal(200)
    (tmp_path / ".zshrc").write_text(f"fpath=({SHARE}/zsh/vendor-completions $fpath)\n"
                                     "autoload compinit; compinit -u -D; PS1='ready> '\n"
                                     "perfctl() { print -r -- \"got <$*>\" }\n")
    with subprocess.Popen(["zsh", "-i", "-d"], stdin=theirs, stdout=theirs, stderr=theirs,
                          env={**os.environ, "ZDOTDIR": str(tmp_path), "TERM": "xterm"},
                          start_new_session=True) as shell:
        try:
            shown = reader(ours)
            wait_for(lambda: "ready>" in shown(), "the prompt")
            os.write(ours, b"perfctl hypo\tad\t--expe\t5%\n")
            wait_for(lambda: "got <" in shown(), "the command")
            assert "got <hypothesis add --expected-gain=5%>" in shown()
            os.write(ours, b"perfctl profile --kind off\t\n")
            wait_for(lambda: "got <profile --kind offcpu>" in shown(), "the completed value")
        finally:
            shell.kill()


def test_bash_completes_values():
    script = (f"source {SHARE}/bash-completion/completions/perfctl\n"
              "while read -ra COMP_WORDS; do COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
              "_perfctl; echo \"${COMPREPLY[*]}\"; done")
    answers = {"profile --kind c": "cpu counters", "analyze x --sort = t": "total",
               "verdict --rule =": "paired median3", "completion z": "zsh"}
    done = run("bash", "-c", script, input="".join(f"perfctl {typed}\n" for typed in answers))
    assert done.stdout.splitlines() == list(answers.values())


@pytest.mark.parametrize("command", ["", "init", "profile", "logs timers", "compare"])
def test_help_fits_a_narrow_terminal_and_its_examples_mean_the_same(command):
    words = [*command.split(), "--help"]
    narrow = on_terminal(60, *words)
    assert max(map(len, narrow.splitlines())) <= 60

    def examples(text):
        return shlex.split(text.partition("Examples:")[2].replace("\\\n", ""), comments=True)
    assert examples(narrow) == examples(perfctl(*words).stdout)


def test_help_and_version_are_commands_too():
    assert perfctl("help", "logs", "sql").stdout == perfctl("logs", "sql", "--help").stdout
    assert perfctl("help", "start").stdout == perfctl("start", "-h").stdout
    assert perfctl("version").stdout == perfctl("--version").stdout


@pytest.mark.parametrize("line, advice", [
    ("strat", "`perfctl start`?"),
    ("hypo list", "`perfctl hypothesis`?"),
    ("hypothesis lst", "`perfctl hypothesis list`?"),
    ("hypothesis xyz", "see `perfctl hypothesis --help`"),
    ("enroll", "`perfctl agent enroll` or `perfctl user enroll`?"),
    ("stop", "`perfctl pause`?"),
    ("--verison", "`perfctl --version`?"),
    ("--json list", "the command comes first"),
    ("analyze x -top 3", "--top?"),
    ("analyze x --trans 3", "--transactions?"),
    ("analyze x --hlep", "--help?"),
    ("gc --dry-run=no", "--dry-run takes no value"),
    ("analyze x --top 1 --top 2", "--top is given more than once"),
    ("analyze x --transactions 20.000", "if you mean 20000"),
    ("analyze x --transactions 20,00", "a comma must group three digits"),
    ("lsit", "did you mean `perfctl list`?"),
    ("analyze x --tpo 3", "did you mean --top?"),
    ("analyze x --sort totl", "did you mean `total`?"),
    ("analyze x --role wroker", "did you mean `worker`?"),
    ("verdict x --rule median", "did you mean `median3`?"),
    ("agent enroll x --roles biuld", "did you mean `build`?"),
])
def test_a_slip_gets_what_was_meant(line, advice, tmp_path):
    done = perfctl(*line.split(), status=2, cwd=tmp_path,
                   env={**os.environ, "PERFCTL_HOME": str(tmp_path)})
    assert advice in done.stderr and done.stdout == ""


def test_output_that_cannot_be_written_is_a_failure():
    stacks = "".join(f"main;f{i} 1\n" for i in range(2000))
    done = run("sh", "-c", '"$0" analyze - --json --top 0 >/dev/full', BIN / "perfctl",
               input=stacks, status=1)
    assert "cannot write" in done.stderr


def test_a_closed_pipe_ends_quietly(home):
    for words in ["--help"], ["schema"], ["list", "--json"], ["sql", "SELECT repeat('x', 99999)"]:
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run([BIN / "perfctl", *words], stdout=writing, stderr=subprocess.PIPE,
                              env=home.env, timeout=120)
        os.close(writing)
        assert done.stderr == b"" and done.returncode in (0, -13), words


@pytest.fixture(scope="module")
def schema():
    document = json.loads(perfctl("schema").stdout)
    jsonschema.Draft7Validator.check_schema(document)
    return document


def key_paths(schema, prefix=""):
    for name, inner in schema.get("properties", {}).items():
        yield prefix + name
        yield from key_paths(inner, f"{prefix}{name}.")


def test_the_schema_takes_our_configs_and_refuses_what_perfctl_does(schema):
    configs = [*ROOT.glob("docs/examples/*/perfctl.yaml"), *ROOT.glob("tests/bench/**/*.yaml")]
    assert len(configs) >= 2
    for path in configs:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    good = yaml.safe_load(configs[0].read_text())
    for change in ({"bulid": {}}, {"build": {"command": "make"}}, {"behavior": "none"},
                   {"trace": {"min_tim": "1us"}}, {"protect": {"a": "b"}},
                   {"hosts": {"bench": {"pool": "quiet"}}}):
        assert not jsonschema.Draft7Validator(schema).is_valid({**good, **change}), change


def test_the_schema_and_the_manual_name_every_tuning(schema):
    tunings = schema["properties"]["hypotheses"]["properties"]["tunings"]
    names = tunings["items"]["examples"]
    assert {"pgo", "one-arena"} <= set(names)
    assert tunings["additionalProperties"]["items"]["examples"] == names
    manual = (ROOT / "docs/reference/tunings.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_the_manual_and_the_man_page_have_every_config_key(schema):
    page = run("man", "--warnings=w", "-l", SHARE / "man/man5/perfctl.yaml.5",
               env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C"})
    assert not page.stderr
    manual = (ROOT / "docs/reference/configuration.md").read_text()
    for path in key_paths(schema):
        assert re.search(rf"^ +{re.escape(path)}\b", page.stdout, re.M), path
        assert re.search(rf"[`. ]{path.split('.')[-1]}[`.\n]", manual), path
