"""The README and the manual are true: their examples run, and their links and quotes exist."""

import json
import re
import shutil

import pytest
import yaml

import manual
from manual import PAGES, blocks, blocks_of, name_of
from programs import BIN, ROOT, perfctl, run
from projects import Home, reachable_folder

FIRST_SESSION = ROOT / "docs/first-session.md"
CONFIG = {"build": {"command": "make", "binary": "app"}, "benchmark": {"run": "{binary}"},
          "behavior": {"verify": "true"}}


def replace(path, old, new):
    assert old in path.read_text(), f"no '{old}' in {path}"
    path.write_text(path.read_text().replace(old, new))


def copy_steady_ledger(ledger):
    """The example with a fifth of the work, and a TPS free of noise, so that verdicts are certain:
    it rises with each of the three hot files that is patched. No clock could confirm that."""
    shutil.copytree(ROOT / "docs/examples/ledger", ledger, ignore=shutil.ignore_patterns("build"))
    (ledger / "hot.md5").write_text(
        run("md5sum", "src/batch.c", "src/accounts.c", "src/journal.c", cwd=ledger).stdout)
    with open(ledger / "Makefile", "a") as makefile:
        makefile.write("build/src/main.o: $(SOURCES)\nbuild/src/main.o: CFLAGS += "
                       "-DPATCHED=$(shell md5sum -c hot.md5 2>/dev/null | grep -c FAILED)\n")
    main = ledger / "src/main.c"
    replace(main, "seconds_now() - start",
            "0 * start + 0.01 * (double)ledgers / (1 + 0.6 * PATCHED)")
    main.write_text("#ifndef PATCHED\n#define PATCHED 0\n#endif\n" + main.read_text())
    config = yaml.safe_load((ledger / "perfctl.yaml").read_text())
    for key in "run", "trace_run":
        config["benchmark"][key] = re.sub(r"--ledgers \d+", "--ledgers 3", config["benchmark"][key])
    config["benchmark"].update(transactions=48000, trace_transactions=48000, fixed_duration=True)
    (ledger / "perfctl.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def write_inputs(folder):
    """The files that examples suppose a reader to have."""
    for name, growth in ("node.log", 0.08), ("before.log", 0.08), ("after.log", 0):
        (folder / name).write_text("".join(
            f"height={n}\n<execute>timeCost: {80 + n % 7}\n<commit>timeCost: {10 + growth * n}\n"
            for n in range(900)))
    (folder / "postgresql.log").write_text("LOG:  duration: 1.5 ms  statement: SELECT 1\n")
    (folder / "pairs.csv").write_text("baseline,candidate\n" + "100,120\n101,118\n" * 5)


class Reader:
    """Someone who types the manual's examples, with a home folder of their own."""

    def __init__(self, home, folder):
        self.home = home
        self.folder = folder
        self.ledger = folder / "ledger"
        self.env = {**home.env, "HOME": str(folder), "PATH": f"{BIN}:{home.env['PATH']}",
                    "DISPLAY": "", "WAYLAND_DISPLAY": "", "DEBUGINFOD_URLS": ""}
        for role in "AUTHOR", "COMMITTER":
            self.env.update({f"GIT_{role}_NAME": "Ada", f"GIT_{role}_EMAIL": "ada@perfctl.invalid"})

    def follow(self, page, start, marks=("",)):
        """Runs a page's examples in one shell, and checks the output that it shows."""
        script, shown, latest = [], [], None
        for block in blocks_of(page):
            output = self.folder / f"{page.stem}-{block.line}.out"
            if block.language == "sh":
                latest = output if block.mark in marks else None
                script += [(block, block.text, output)] if latest else []
            elif block.language == "text" and block.mark.startswith("from: "):
                script.append((block, block.mark.removeprefix("from: "), output))
                shown.append((block, output))
            elif block.language == "text" and block.is_run and latest:
                shown.append((block, latest))
        lines = "".join(f"exec >{output} 2>&1\n{text}\n" for _, text, output in script)
        done = run("bash", "-eo", "pipefail", "-c", lines, cwd=start, env=self.env, status=None,
                   timeout=1800)
        printed = {output: output.read_text() for _, _, output in script if output.exists()}
        block, _, output = script[len(printed) - 1]
        assert done.returncode == 0, f"{block} ended with {done.returncode}:\n{printed[output]}"
        for block, output in shown:
            assert not manual.lines_not_in(block.text, printed[output]), (
                f"{block} shows what this lacks:\n{printed[output]}")

    def follow_in_ledger(self, page, marks=("",)):
        run("git", "reset", "--quiet", "--hard", cwd=self.ledger, env=self.env)
        run("git", "clean", "--quiet", "--force", "-d", cwd=self.ledger, env=self.env)
        write_inputs(self.ledger)
        self.follow(page, self.ledger, marks)


@pytest.fixture(scope="module")
def reader():
    """One who has been through the first session, as the other pages suppose."""
    with reachable_folder() as folder, Home(folder) as home:
        copy_steady_ledger(folder / "checkout/docs/examples/ledger")
        reader = Reader(home, folder)
        reader.follow(FIRST_SESSION, folder / "checkout")
        run("make", cwd=reader.ledger)
        yield reader


def pages_with(language, mark):
    return [page for page in PAGES if page != FIRST_SESSION and any(
        block.language == language and re.fullmatch(mark, block.mark) for block in blocks_of(page))]


def test_every_block_is_tested_or_says_why_not():
    for page in PAGES:
        found = blocks_of(page)
        assert 2 * len(found) == len(re.findall(r"^\s*(?:```|~~~)", page.read_text(), re.M)), page
        for before, block in zip([None, *found], found):
            assert block.language in manual.MARKS, f"{block}: see manual.py"
            assert not block.is_run or re.fullmatch(manual.MARKS[block.language], block.mark), block
            if (block.language, block.mark) == ("text", ""):
                assert before and before.language == "sh" and before.is_run, f"{block}: of what?"


def test_a_shape_forgives_figures_and_no_word():
    printed = "Final:  4,366 TPS (240 transactions in 1.2 s) in /tmp/a\nStatus: gap remaining"
    assert not manual.lines_not_in("Final: 12 TPS (7 transactions in 57.6 ms) ...", printed)
    for wrong in "Status: target reached", "Last: 12 TPS", "Final: gap remaining":
        assert manual.lines_not_in(wrong, printed) == [wrong]


def test_the_examples_do_what_the_pages_show(reader):
    """One test, so that parallel workers do not each run a first session."""
    assert reader.home.json("status", cwd=reader.ledger)["status"] == "target_reached"
    for block in blocks("sql"):
        assert isinstance(reader.home.json("sql", "-", input=block.text), list), block
    failures = []
    for page in sorted({*pages_with("sh", ""), *pages_with("text", "from: .+")}):
        try:
            reader.follow_in_ledger(page)
        except AssertionError as failure:
            failures.append(str(failure))
    assert not failures, "\n".join(failures)


@pytest.mark.long
def test_the_long_examples_run(reader):
    result = reader.home.json("status", cwd=reader.ledger)["branch"]
    run("sh", "-ec", f"""git tag v1.4 {result}; git checkout -q -b develop v1.4
        git commit -q --allow-empty -m Harmless; git checkout @{{-1}} src/batch.c
        git commit -q -m Slower; git checkout -q -""", cwd=reader.ledger, env=reader.env)
    for page in pages_with("sh", "long"):
        reader.follow_in_ledger(page, marks=("", "long"))


def make_named_files(config, folder):
    hypotheses = config.get("hypotheses", {})
    if "patches" in hypotheses:
        (folder / hypotheses["patches"]).mkdir(parents=True)
    for name in [hypotheses.get("notes"), *config["benchmark"].get("fixtures", {}).values()]:
        if name:
            path = folder / name.removeprefix("~/")
            assert path.is_relative_to(folder), f"{name}: start it with ~/"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("text\n")
    for knob in config.get("knobs", {}).values():
        if "file" in knob:
            (folder / knob["file"]).parent.mkdir(exist_ok=True)
            (folder / knob["file"]).write_text(knob["pattern"].replace(r"(\d+)", "8"))


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
def test_a_config_is_accepted(block, empty_home, tmp_path):
    part = yaml.safe_load(block.text)
    assert isinstance(part, dict)
    if not block.is_run:
        return
    config = {**CONFIG, **part}
    for section in CONFIG.keys() & part.keys() - {"behavior"}:
        config[section] = {**CONFIG[section], **part[section]}
    # As it is written, if it lacks no key of a section that it has.
    rest = {section: CONFIG[section] for section in CONFIG.keys() - part.keys()}
    is_whole = all(config[section] == part[section] for section in part)
    text = block.text + (yaml.safe_dump(rest) if rest else "") if is_whole else yaml.dump(config)
    (tmp_path / "perfctl.yaml").write_text(text)
    make_named_files(config, tmp_path)
    run("git", "init", "--quiet", cwd=tmp_path)
    perfctl("check-config", cwd=tmp_path, env={**empty_home.env, "HOME": str(tmp_path)})


def test_json_parses():
    assert [json.loads(block.text) for block in blocks("json")]


@pytest.fixture(scope="module")
def command_table():
    """The options of each command, as in {("perfctl", "db url"): {"--rotate", ...}}."""
    return {(program, name): set(options.split())
            for program in ("perfctl", "perf-agent")
            for name, options in re.findall(r"^ +'([a-z -]+) '\*?\).* options=\((.*?)\)",
                                            run(BIN / program, "completion", "bash").stdout, re.M)}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_and_options_exist(page, command_table):
    spans = [span.replace("\n", " ")
             for ticks, span in re.findall(r"(`+)(.+?)\1", manual.prose_of(page), re.S)
             if ticks == "`"]
    scripts = [block.text for block in blocks_of(page) if block.language == "sh"]
    steps = [step for block in blocks_of(page) if block.language == "yaml"
             for step in re.findall(r"^ *perfctl .*(?:\n *--.*)*", block.text, re.M)]
    for text in spans + scripts + [step.replace("\n", " ") for step in steps]:
        for program, words in manual.command_lines(text):
            if words[0] in ("COMMAND", "--help", "--version"):
                continue
            group = any(name.startswith(f"{words[0]} ") for _, name in command_table)
            command = (program, " ".join(words[:2 if group else 1]))
            assert command in command_table, text
            assert set(re.findall(r"(?<!\S)--[a-z-]+", " ".join(words))) <= command_table[command]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)"]+)', manual.prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in manual.anchors_of(target), link


def test_the_indexes_list_every_page():
    for index, folder in ("README.md", "docs"), ("docs/README.md", "docs"), (
            "docs/reference/README.md", "docs/reference"):
        links = re.findall(r"\]\(([^)#]+)", (ROOT / index).read_text())
        listed = {((ROOT / index).parent / link).resolve() for link in links}
        assert set((ROOT / folder).glob("*.md")) - {ROOT / folder / "README.md"} <= listed, index


def test_troubleshooting_quotes_real_messages():
    """A message is in double backticks, with `...` for what varies."""
    messages = manual.source_messages()
    quotes = re.findall(r"``(.+?)``", manual.prose_of(ROOT / "docs/troubleshooting.md"))
    assert len(quotes) > 20
    parts = [part.strip() for quote in quotes for part in quote.split("...")]
    assert [part for part in parts if part not in messages] == []
