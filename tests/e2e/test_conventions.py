"""What every command has in common: help, man pages, completion, and the config's schema."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios

import jsonschema
import pytest
import yaml
from programs import BIN, ROOT, perfctl, run, wait_for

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


def open_terminal(columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    return ours, theirs


def reader(terminal):
    """Gives a function that returns all that the terminal has shown so far."""
    shown = bytearray()

    def so_far():
        while select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 1 << 16))
        return shown.decode()
    return so_far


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
        finally:
            shell.kill()


def test_help_fits_a_narrow_terminal():
    for words in ["--help"], ["start", "--help"]:
        ours, theirs = open_terminal(50)
        shown = reader(ours)
        with subprocess.Popen([BIN / "perfctl", *words], stdout=theirs) as program:
            wait_for(lambda: shown() and program.poll() is not None, "the help")
        assert max(map(len, shown().split("Examples:")[0].splitlines())) <= 50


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


def test_the_manual_and_the_man_page_have_every_config_key(schema):
    page = run("man", "--warnings=w", "-l", SHARE / "man/man5/perfctl.yaml.5",
               env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C"})
    assert not page.stderr
    manual = (ROOT / "docs/reference/configuration.md").read_text()
    for path in key_paths(schema):
        assert re.search(rf"^ +{re.escape(path)}\b", page.stdout, re.M), path
        assert re.search(rf"[`. ]{path.split('.')[-1]}[`.\n]", manual), path
