"""Every kind of file that users save, in every way that editors and spreadsheets save it."""

import json
import os
import re
import subprocess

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
    lambda text: text.rstrip("\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
]


def piped(data, *arguments, **options):
    return perfctl(*arguments, input=data.decode("latin-1"), encoding="latin-1", **options)


def result(tmp_path, command, content):
    path = tmp_path / "saved"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return json.loads(perfctl(*command, path, "--json", cwd=tmp_path).stdout)


@pytest.mark.parametrize("kind", FILES)
def test_boms_and_line_ends_change_nothing(tmp_path, kind):
    command, text = FILES[kind]
    clean = result(tmp_path, command, text)
    for save in SAVINGS:
        assert result(tmp_path, command, save(text)) == clean, save(text)


def functions(tmp_path, content):
    thread, = result(tmp_path, ["analyze"], content)["threads"]
    return {function["name"]: function for function in thread["functions"]}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("kind", FILES)
def test_another_encoding_gets_the_command_that_converts_it(tmp_path, kind, encoding):
    command, text = FILES[kind]
    text = ("# café\n" if kind == "pairs" else "") + text.replace("😀", "")
    clean = result(tmp_path, command, text)
    saved = text.encode(encoding)
    if (kind, encoding) == ("config", "utf-16"):
        assert result(tmp_path, command, saved) == clean
        return
    (tmp_path / "saved").write_bytes(saved)
    # Nothing tells such names from UTF-8 with stray bytes, so they get a warning.
    is_read = encoding == "cp1252" and kind in ("stacks", "tracy", "queries")
    for source in ["saved"] if kind == "config" else ["saved", "-"]:
        done = piped(saved, *command, source, "--json", cwd=tmp_path, status=0 if is_read else 2)
        iconv = re.search(r"is not UTF-8 text.*`(iconv .*?)`", done.stderr + done.stdout)[1]
        converted = subprocess.check_output(iconv.split(), input=saved)
        assert result(tmp_path, command, converted) == clean


@pytest.mark.parametrize("time", ["10µs", "10 µs", "1.5\xa0s", "1\xa0500 ms", "1ms30µs", "1\xa0µs"])
@pytest.mark.parametrize("options", [[], ["--pattern", r"<(\w+)>timeCost: (\dms.*|[\d.]+)"]])
def test_a_time_that_is_not_utf_8_is_never_guessed(time, options):
    log = f"<a>timeCost: 1\n<a>timeCost: {time}\n".encode("cp1252")
    said = piped(log, "logs", "timers", "-", *options, status=2).stderr
    assert "the time on line 2 is not UTF-8 text" in said and "iconv -f WINDOWS-1252" in said


def test_stray_bytes_in_a_log_change_nothing(tmp_path):
    log = f"peer @\n<a>timeCost: 12 @ x\n<a>timeCost: 3@\n<a{'é' * 99}>timeCost: 1\n".encode()
    clean = result(tmp_path, ["logs", "timers"], log)
    for stray in (b"\xff\xfe", b"\xe9", b"\0"):
        assert result(tmp_path, ["logs", "timers"], log.replace(b"@", stray)) == clean


def test_a_long_name_is_not_cut_inside_a_character(tmp_path):
    report = result(tmp_path, ["logs", "timers", "--pattern", r"(\S+) (\d+)"], f"a{'é' * 150} 1\n")
    assert report["warnings"] == [] and "a" + "é" * 99 in json.dumps(report, ensure_ascii=False)


def test_a_token_in_utf_16_gets_the_command_too(tmp_path):
    env = {**os.environ, "PERFCTL_HOME": str(tmp_path), "HOME": str(tmp_path)}
    said = piped("token\n".encode("utf-16"), "login", "-", env=env, status=2).stderr
    assert "iconv -f UTF-16 -t UTF-8" in said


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
