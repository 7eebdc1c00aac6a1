"""Searched tunings, and those of runtimes."""

import json
import re
import shutil

import pytest
from pytest import approx

from tunables import Tunable, skipped, tunings_of

CONFIG = """build: {{{build}}}
benchmark: {{run: '{run}', fixed_duration: true}}
behavior: unchecked
hypotheses: {{tunings: [pgo, gogc, jvm-collector]}}
"""

MAIN_GO = """package main

import ("fmt"; "runtime/debug"; "time")

func main() {
    for start := time.Now(); time.Since(start) < 150*time.Millisecond; {}
    fmt.Println("Average TPS:", debug.SetGCPercent(100))
}
"""

MAIN_JAVA = """public class Main {
    public static void main(String[] arguments) {
        String name = java.lang.management.ManagementFactory.getGarbageCollectorMXBeans().get(0)
            .getName();
        System.out.println("Average TPS: " + (name.startsWith("PS") ? 200 : 100));
    }
}
"""


@pytest.fixture
def app(shared_home, tmp_path):
    with Tunable(shared_home, tmp_path / "app") as app:
        yield app


def set_up(app, files, build, run):
    for name, text in files.items():
        app.write(name, text)
    app.write("perfctl.yaml", CONFIG.format(build=build, run=run))
    app.commit()


def set_up_go(app):
    set_up(app, {"go/go.mod": "module app\n", "go/main.go": MAIN_GO},
           "command: cd go && go build -o app ., binary: go/app", "{binary}")


def gain(app, tunings):
    return json.loads(app.compare_with(tunings).stdout)["gain_pct"]


@pytest.mark.long
def test_gogc_stays_within_the_memory_guard(app):
    set_up_go(app)
    session = app.start()
    assert skipped(session)["jvm-collector"] == "the program does not use that runtime"
    assert skipped(session)["pgo"] == "does not apply to this project's compiler"
    assert "`GOGC=190`" in tunings_of(session)["gogc"]["keep"]
    assert session["final_tps"] == 190


@pytest.mark.long
def test_the_jvms_collector_is_searched_and_exported_as_advice(app):
    set_up(app, {"Main.java": MAIN_JAVA}, "command: javac Main.java, outputs: [Main.class]",
           "java Main")
    assert app.start()["final_tps"] == 200
    exported = app.json("export", "--branch", "fast", "--with-tunings", status=3)
    assert "`JAVA_TOOL_OPTIONS=-XX:+UseParallelGC`" in exported["left_out"][0]["advice"]


@pytest.mark.parametrize("compiler", [
    "gcc",
    *(pytest.param(name, marks=pytest.mark.long) for name in ("clang", shutil.which("gcc")))])
def test_a_flag_for_one_file_reaches_only_that(app, compiler):
    app.replace("answer.c", "int answer", "#ifndef __OPTIMIZE__\n#define SLOW 1\n#else\n"
                "#define SLOW 0\n#endif\nint slow = SLOW;\nint answer")
    app.replace("main.c", "/* more */", "extern int slow;\n    tps /= 1 + slow;\n"
                "#ifdef __OPTIMIZE__\n    tps *= 5;\n#endif")
    app.build_with(f"make CC={compiler} CFLAGS=")
    assert gain(app, "flags: no-plt+unroll+inline+O3:answer.c+O2:ain.c\n") == approx(100)


@pytest.mark.long
def test_a_knobs_variable_is_in_the_report_and_the_export(app):
    app.replace("main.c", "/* more */", 'tps *= has(getenv("MODE"), "b c") ? 2 : 1;')
    app.configure("hypotheses:", "knobs: {mode: {env: MODE, values: [a, b c]}}\n"
                  "hypotheses:\n  tunings: false")
    advice = "Start the program with `MODE='b c'`."
    assert tunings_of(app.start())["env"]["keep"] == advice
    assert advice in app.perfctl("report").stdout
    exported = app.json("export", "--branch", "fast", "--with-tunings", status=3)
    assert [change["advice"] for change in exported["left_out"]] == [advice]


@pytest.mark.long
@pytest.mark.parametrize("library, choices", [
    ("", {"no-plt", "no-interposition", "inline", "unroll"}),
    (" && gcc -shared -o libanswer.so answer.o", {"inline", "unroll"})], ids=["alone", "library"])
def test_flags_are_searched_and_exported_but_leave_a_librarys_symbols(app, library, choices):
    app.replace("main.c", "/* more */", """for (long i = 0; i < 200000000; i++) sink = 0;
    tps *= system("! grep -q 'unroll-[l]oops' app") ? 2 : 1;""")
    app.replace("Makefile", "-O2", "-O2 -fPIC -frecord-gcc-switches")
    app.build_with("make" + library)
    app.choose("flags")
    session = app.start()
    built = " ".join(task["label"] for task in app.rows("tasks", session))
    assert set(re.findall("no-plt|no-interposition|inline|unroll", built)) == choices
    assert "`-funroll-loops" in tunings_of(session)["flags"]["keep"]
    if not library:
        app.perfctl("export", "--branch", "fast", "--with-tunings")
        assert "CFLAGS += -funroll-loops" in app.git("show", "fast:Makefile")
