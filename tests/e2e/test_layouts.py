"""Luck of layout, on programs whose figure follows from where a function lies."""

import shutil

import pytest

from projects import by_patch, outcomes

FRESH = "Each pair ran fresh layouts of both sides."

# Each of four places in a cache line gives another figure.
MAIN = r"""#include <stdio.h>
double merit(void);
unsigned place(void);
int main(void)
{
    printf("Average TPS: %.3f\n", merit() * (1 + STEP * place()));
    printf("State: %d\n", place() < 4);
}
"""
MERIT = """static const volatile double figure = 1000;
double merit(void) { return figure; }
"""
PLACE = """#include <stdint.h>
__attribute__((noinline, aligned(16))) unsigned place(void)
{
    volatile uintptr_t address = (uintptr_t)place;
    return address / 16 % 4;
}
"""
CONFIG = r"""build:
  command: {command}
  binary: {binary}
  outputs: [{outputs}]
benchmark:
  run: "{{binary}}"
  fixed_duration: true
behavior:
  digest: 'State: (\w+)'
  sanitizers: false
hypotheses:
  tunings: false
  patches: patches
"""
MAKEFILE = """CFLAGS = -O2 -g {flags}
app: main.o libparts.a
\t$(CC) $(CFLAGS) -o app main.o -L. -lparts
libparts.a: merit.o place.o
\t$(AR) rcs $@ $^
"""


def write_project(project, step, command, binary="app", outputs="", files=None):
    project.write("main.c", MAIN.replace("STEP", str(step)))
    project.write("merit.c", MERIT)
    project.write("place.c", PLACE)
    project.write("perfctl.yaml", CONFIG.format(command=command, binary=binary, outputs=outputs))
    for name, text in (files or {}).items():
        project.write(name, text)
    (project.path / "patches").mkdir()
    return project.commit()


def test_luck_is_no_gain_and_a_small_gain_is_found_at_its_size(project):
    write_project(project, 0.02, "make", files={"Makefile": MAKEFILE.format(flags="")})
    project.edit_patch("1-moves", "merit.c", "static", 'asm(".text; .skip 16");\nstatic')
    project.edit_patch("2-gains", "merit.c", "1000", "1070")
    session = project.start()

    assert outcomes(session)["1-moves"] == ("rejected", "no_gain")
    gain = by_patch(session)["2-gains"]
    assert gain["status"] == "accepted" and FRESH in gain["detail"]
    comparisons = project.rows("comparisons", session, order="decided_at")
    assert [row["fresh_layouts"] for row in comparisons] == [True] * len(comparisons)
    assert [round(row["gain_pct"], 2) for row in comparisons[:2]] == [0, 7]
    assert session["improvement_pct"] == pytest.approx(7, abs=0.01)
    assert len({pair["baseline"] for pair in project.rows("pairs", session)}) > 1
    relinks = project.rows("tasks", session, "kind = 'relink'")
    assert "main.c" not in project.perfctl("task", "log", str(relinks[0]["id"])).stdout


def compare(project, first, file="merit.c", figure="1040", *options):
    project.replace(file, "1000", figure)
    return project.json("compare", "--revs", first, project.commit(), *options)


def test_a_program_that_cannot_be_relinked_has_a_higher_bar(project):
    first = write_project(project, 0, "cc -o app main.c merit.c place.c && echo tail >>app")
    result = compare(project, first, "merit.c", "970", "--fail-if-slower", "1%")
    assert (result["verdict"], result["slowdown_limit"]) == ("no_gain", "unclear")
    assert "could not be relinked (app is not as the linker made it)" in " ".join(result["notes"])


@pytest.mark.long
def test_track_raises_no_alarm_within_the_luck_of_a_program_that_cannot_be_relinked(project):
    first = write_project(project, 0, "cc -o app main.c merit.c place.c && echo tail >>app")
    project.replace("merit.c", "1000", "970")
    rows = project.json("track", "--pairs", "8", "--fail-if-slower", "1%", "--reference", first,
                        project.commit(), first)
    assert [(row["change_pct"], row["layout_bar_pct"]) for row in rows] == [(None, None), (None, 5)]


@pytest.mark.long
def test_a_program_that_breaks_in_another_layout_is_judged_as_built(project):
    command = "cc -o app main.c merit.c place.c && readelf -x .text app >text"
    first = write_project(project, 0, command, outputs="text")
    project.replace("perfctl.yaml", '"{binary}"', "readelf -x .text app | cmp - text && {binary}")
    first = project.commit()
    result = compare(project, first, "merit.c", "1080")
    assert result["verdict"] == "faster"
    assert "the baseline went wrong in another layout" in " ".join(result["notes"])


@pytest.mark.long
def test_a_large_gain_is_not_relinked(project):
    first = write_project(project, 0.005, "cc -o app main.c merit.c place.c")
    assert compare(project, first, "merit.c", "1200")["verdict"] == "faster"
    assert not project.home.sql("SELECT id FROM perfctl.tasks WHERE kind = 'relink' AND commit = "
                                f"'{project.git('rev-parse', 'HEAD').strip()}'")


def make(variables="", flags=""):
    return {"command": f"make {variables}", "files": {"Makefile": MAKEFILE.format(flags=flags)}}


CMAKE = """cmake_minimum_required(VERSION 3.13)
project(app C)
add_library(parts SHARED merit.c place.c)
add_executable(app main.c)
target_link_libraries(app parts)
"""
MESON = """project('app', 'c')
executable('app', 'main.c', link_with: static_library('parts', 'merit.c', 'place.c'))
"""
AUTOTOOLS = {
    "configure.ac": "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign])\nLT_INIT\nAC_PROG_CC\n"
                    "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    "Makefile.am": "lib_LTLIBRARIES = libparts.la\nlibparts_la_SOURCES = merit.c place.c\n"
                   "libparts_la_LDFLAGS = -export-symbols-regex 'merit|place'\n"
                   "bin_PROGRAMS = app\napp_SOURCES = main.c\napp_LDADD = libparts.la\n"}
CARGO = {
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[inline(never)]\npub fn place() -> usize {\n"
                  "    std::hint::black_box(place as fn() -> usize) as usize / 16 % 4\n}\n",
    "src/main.rs": "fn main() {\n    let figure = 1000.0 * (1.0 + 0.005 * app::place() as f64);\n"
                   '    println!("Average TPS: {figure:.3}\\nState: 1");\n}\n'}
CXX = "#include <string>\n#include <stdexcept>\nstatic std::string tag = std::string(40, 'x');\n" \
      "static int early = [] { try { throw std::runtime_error(tag); }\n" \
      "    catch (const std::exception &) { return 1; } }();\n"

# By name: the tools that it needs, and how it is built.
BUILDS = {
    "one_command": ("cc", {"command": "cc -O2 main.c merit.c place.c -o app && strip app"}),
    "cxx": ("g++", {"command": "g++ -O2 -s -x c++ main.c merit.c place.c extra.cc -o app",
                    "files": {"extra.cc": CXX}}),
    "gold": ("ld.gold", make(flags="-fuse-ld=gold -ffunction-sections -Wl,--gc-sections")),
    "lld": ("ld.lld", make(flags="-fuse-ld=lld")),
    "clang": ("clang", make("CC=/usr/bin/clang")),
    "static": ("cc", make(flags="-static")),
    "gcc_lto": ("gcc-ar", make("AR=gcc-ar", "-flto=auto")),
    "thin_lto": ("clang llvm-ar", make("CC=clang AR=llvm-ar", "-flto=thin")),
    "thin_lld": ("clang llvm-ar ld.lld", make("CC=clang AR=llvm-ar", "-flto=thin -fuse-ld=lld")),
    "tuned": ("cc", {"command": "make", "files": {
        "Makefile": MAKEFILE.format(flags=""), "perfctl.tuning.yaml": "pgo: true\nlto: true\n"}}),
    "cmake": ("cmake", {"command": "mkdir b && cd b && cmake .. && make", "binary": "b/app",
                        "outputs": "b/libparts.so", "files": {"CMakeLists.txt": CMAKE}}),
    "meson": ("meson", {"command": "test -d b || meson setup b; ninja -C b", "binary": "b/app",
                        "files": {"meson.build": MESON}}),
    "libtool": ("libtoolize", {
        "command": "test -f Makefile || (autoreconf -i && ./configure); make",
        "binary": ".libs/app", "outputs": '".libs/*.so*"', "files": AUTOTOOLS}),
    "cargo": ("cargo", {"command": "cargo build --release --offline",
                        "binary": "target/release/app", "files": CARGO}),
}


@pytest.mark.long
@pytest.mark.parametrize("name", BUILDS)
def test_each_way_to_build_is_relinked(project, name):
    tools, build = BUILDS[name]
    if not all(map(shutil.which, tools.split())):
        pytest.skip(f"needs {tools}")
    first = write_project(project, 0.005, **build)
    result = compare(project, first, "src/main.rs" if name == "cargo" else "merit.c", "1040",
                     "--runs", "12")
    assert FRESH in result["notes"], result["notes"]
    assert result["verdict"] == "faster"
    for side in result["commands"]:
        assert len({run["metric"] for run in side["runs"]}) > 1
