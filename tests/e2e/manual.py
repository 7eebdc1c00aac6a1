"""Reads the README and the manual. The words after a fence say how its block is tested:

    sh                  is run, after the page's earlier blocks, in the example ledger
    sh long             the same, under `tests/run --long`
    text                is output of the sh block before it
    text from: COMMAND  is output of that command
    yaml                is a perfctl.yaml, or a part of one
    sql, json           is given to `perfctl sql`; is parsed
    LANGUAGE not-run: REASON    has only its commands and options checked, and YAML its syntax
"""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*) *([^\n]*)\n(.*?)^\1```$", re.M | re.S)
MARKS = {"sh": r"|long", "text": r"|from: .+", "yaml": "", "sql": "", "json": "", "toml": "not-run"}


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    mark: str
    text: str

    def __str__(self):
        return f"{name_of(self.page)}:{self.line}"

    @property
    def is_run(self):
        return not re.fullmatch(r"not-run: .+", self.mark)


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(page):
    text = page.read_text()
    return [Block(page, text.count("\n", 0, found.start()) + 1, found[2], found[3],
                  re.sub(rf"^{found[1]}", "", found[4], flags=re.M))
            for found in FENCE.finditer(text)]


def blocks(language=None):
    return [block for page in PAGES for block in blocks_of(page)
            if language in (None, block.language)]


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.+)", prose_of(page), re.M)}


def command_lines(text):
    """Each program of ours that shell text starts, with its words. Quoted ones are left out."""
    text = re.sub(r"(?<!\S)#.*", "", text.replace("\\\n", " "))
    text = re.sub(r"'[^']*'|\"(?!\$\()[^\"\n]*\"|\"SELECT[^\"]*\"", "TEXT", text)
    start = r"(?:^|[|;&(]|\bsudo| --)\s*"
    for program, rest in re.findall(start + r"(perfctl|perf-agent) ([^|;&)\n]+)", text, re.M):
        yield program, rest.split(" -- ")[0].split()


def shape(line):
    """A line's words, less what differs from run to run: figures, units, ids and paths."""
    words = re.findall(r"[\w/.-]*\w", line)
    return Counter(word for word in words
                   if not re.search(r"\d|/|^([mun]?s|[kMG]?B|[a-f]{7,})$", word))


def lines_not_in(shown, printed):
    """The shown lines whose words no one printed line has. `...` stands for anything."""
    shapes = [shape(line) for line in printed.splitlines()]
    return [line for line in shown.splitlines() if all(shape(line) - real for real in shapes)]


def source_messages():
    """The string literals of the programs, with adjacent ones joined."""
    files = [file for folder in ("agent", "common", "controller")
             for file in (ROOT / folder).rglob("*.[ch]")]
    text = "\n".join(file.read_text() for file in files)
    joined = re.sub(r'"\s*\\?\n\s*"', "", text)
    return "\n".join(re.findall(r'"((?:[^"\\\n]|\\.)*)"', re.sub(r"'\\?\"'", "", joined)))
