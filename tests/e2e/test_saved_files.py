"""Every kind of file that users save, in every way that editors and spreadsheets save it."""

import json

import pytest

from programs import perfctl

STACKS = "main;café😀;hash 20000\nmain;parse 1500.5\n"
TRACY = ("name,src_file,src_line,total_ns,total_perc,counts,mean_ns,min_ns,max_ns,std_ns\n"
         "café,a.cpp,1200,2000000,12.5,20000,100,10,150,1.25\n"
         "parse,b.cpp,7,1500,nan,3,500,10,900,2.5\n")

FILES = {
    "config": (["check-config"], "name: café\nbuild:\n  command: make\n  binary: a\n"
                                 "benchmark:\n  run: '{binary}'\nbehavior: unchecked\n"),
    "pairs": (["verdict"], "baseline,candidate\n" + "990.5,1150\n1010,1160.25\n" * 5),
    "stacks": (["analyze"], STACKS),
    "tracy": (["analyze"], TRACY),
    "timers": (["logs", "timers"], "<café>timeCost: 1.5 s\n<commit>timeCost: 10µs\n"),
    "queries": (["logs", "sql"], "LOG:  duration: 2.251 ms  statement: SELECT café FROM t\n"),
}

SAVINGS = [
    lambda text: ("\ufeff" + text.replace("\n", " \t\r\n")).encode(),
    lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    lambda text: ("\ufeff" + text).encode("utf-16-be"),
    lambda text: text.rstrip("\n").encode("utf-16-le"),
    lambda text: text.replace("\n", "\r").encode("utf-16-be"),
]


def result(tmp_path, command, content):
    path = tmp_path / "saved"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return json.loads(perfctl(*command, path, "--json", cwd=tmp_path).stdout)


@pytest.mark.parametrize("kind", FILES)
def test_encodings_and_line_ends_change_nothing(tmp_path, kind):
    command, text = FILES[kind]
    clean = result(tmp_path, command, text)
    for save in SAVINGS:
        assert result(tmp_path, command, save(text)) == clean, save(text)


def functions(tmp_path, content):
    thread, = result(tmp_path, ["analyze"], content)["threads"]
    return {function["name"]: function for function in thread["functions"]}


def test_damaged_utf_16_loses_only_its_character(tmp_path):
    content = "main;a\ud800b 1\n".encode("utf-16", "surrogatepass") + b"x"
    assert functions(tmp_path, content)["a\ufffdb"]["self"] == 1


def test_joined_files_may_each_have_a_bom(tmp_path):
    assert functions(tmp_path, "\ufeffmain 1\n" * 2)["main"]["self"] == 2


def test_counts_of_stacks(tmp_path):
    counts = {"20,000": 20000, "20_000": 20000, "20k": 20000, "2e4": 20000, "20.000,5": 20000.5,
              "1,5": 1.5, "1.500": 1.5, "20\u202f000": 20000}
    found = functions(tmp_path, "".join(f"f{i}\t{text}\n" for i, text in enumerate(counts)))
    assert [found[f"f{i}"]["self"] for i in range(len(counts))] == list(counts.values())


@pytest.mark.parametrize("separator, mark", [(",", ","), (";", "."), ("\t", " ")])
def test_a_spreadsheet_may_group_tracys_numbers(tmp_path, separator, mark):
    def cell(text):
        if text.isdigit():
            return f'"{int(text):,}"'.replace(",", mark)
        return text.replace(".5", ",5") if mark != "," else text
    saved = "".join(separator.join(map(cell, line.split(","))) + "\n" for line in TRACY.split())
    found = functions(tmp_path, "Zones of Monday\n\n" + saved)
    assert found == functions(tmp_path, TRACY)
    assert [found["café"][key] for key in ("self", "calls", "line")] == [2000000, 20000, 1200]
