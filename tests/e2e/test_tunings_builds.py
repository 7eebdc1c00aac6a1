"""Tunings reach the compiler, however a project calls it."""

import json
import re
import shutil
from pathlib import Path

import pytest
from pytest import approx

from programs import run
from tunables import LTO, PGO, Tunable, skipped, tunings_of

ALL_FLAGS = "pgo: true\nlto: true\no3: true\none-codegen-unit: true\n"

CMAKE = """cmake_minimum_required(VERSION 3.13)
project(app CXX)
set_source_files_properties(main.c answer.c PROPERTIES LANGUAGE CXX)
add_library(answer STATIC answer.c)
add_executable(app main.c)
target_link_libraries(app answer dl)
"""

MESON = """project('app', 'c', default_options: ['optimization=2', 'werror=true'])
executable('app', 'main.c', link_with: static_library('answer', 'answer.c'))
"""

CONFIGURE_AC = """AC_INIT([app], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_RANLIB
AC_C_BIGENDIAN
AC_SEARCH_LIBS([dladdr], [dl])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""

MAKEFILE_AM = """bin_PROGRAMS = app
noinst_LIBRARIES = libanswer.a
libanswer_a_SOURCES = answer.c
app_SOURCES = main.c
app_LDADD = libanswer.a
"""

CMAKE_BUILD = "cmake -B b -DCMAKE_CXX_FLAGS=-O2 {} && cmake --build b"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.fixture
def app(shared_home, tmp_path):
    with Tunable(shared_home, tmp_path / "app") as app:
        yield app


@pytest.mark.parametrize("command, binary", [
    ("make CC=clang", "app"),
    (f"make CC={shutil.which('gcc')}", "app"),
    (f"make CC={shutil.which('clang')}", "app"),
    slow('CCACHE_DIR=$PWD/../../ccache make CC="ccache cc"', "app"),
    slow(CMAKE_BUILD.format(""), "b/app"),
    slow(CMAKE_BUILD.format("-G Ninja -DCMAKE_CXX_COMPILER=clang++"), "b/app"),
    slow("meson setup b && ninja -C b", "b/app"),
    slow("autoreconf -i && ./configure && make", "app"),
], ids=["clang", "gcc by path", "clang by path", "ccache", "cmake g++", "cmake clang++", "meson",
        "autotools"])
def test_c_and_cpp(app, command, binary):
    for name, text in {"CMakeLists.txt": CMAKE, "meson.build": MESON, "Makefile.am": MAKEFILE_AM,
                       "configure.ac": CONFIGURE_AC}.items():
        app.write(name, text)
    app.build_with(command, binary)
    result = json.loads(app.compare_with(ALL_FLAGS).stdout)
    assert result["gain_pct"] == approx(100 * (LTO * PGO - 1))


def test_a_file_that_opts_out_of_lto_stays_out(app):
    app.build_with("gcc -O2 -fno-lto -c answer.c && gcc -O2 -o app main.c answer.o -ldl")
    app.write("perfctl.tuning.yaml", "lto: true\n")
    app.commit()
    assert "Average TPS: 1000.0" in app.perfctl("check-config", "--run").stdout


CARGO_TOML = """[package]
name = "app"
version = "0.1.0"
edition = "2021"
[dependencies]
answer = {path = "answer"}
[build-dependencies]
answer = {path = "answer"}
[workspace]
"""

# LTO makes the standard library's symbols local, and a profile moves cold functions away.
MAIN_RS = """use std::hint::black_box;

#[inline(never)]
fn first(x: u32) -> u32 { black_box(x) + 1 }
#[inline(never)]
fn second(x: u32) -> u32 { black_box(x) + 2 }
#[inline(never)]
fn third(x: u32) -> u32 { black_box(x) + 3 }

fn main() {
    for i in 0..100_000 {
        black_box(if black_box(false) { first(i) + third(i) } else { second(i) });
    }
    let exe = std::process::Command::new("nm").arg("-nC").arg(std::env::current_exe().unwrap())
        .env_remove("LD_PRELOAD").output().unwrap().stdout;
    let symbols = String::from_utf8_lossy(&exe);
    let lto = !symbols.contains(" T std::");
    let place = |name| symbols.find(name).unwrap();
    let (a, b, c) = (place("app::first"), place("app::second"), place("app::third"));
    let pgo = (a < b) == (c < b) && a.abs_diff(b) > 200;
    let tps = 1000.0 * if lto { 1.5 } else { 1.0 } * if pgo { 1.4 } else { 1.0 };
    println!("Average TPS: {tps:.1}\\nState: {}", answer::answer());
}
"""


@pytest.fixture
def crate(app):
    if not shutil.which("cargo"):
        pytest.skip("needs cargo")
    app.write("Cargo.toml", CARGO_TOML)
    app.write("src/main.rs", MAIN_RS)
    app.write("build.rs", "fn main() { assert_eq!(answer::answer(), 42); }\n")
    app.write("answer/Cargo.toml", '[package]\nname = "answer"\nversion = "0.1.0"\n')
    app.write("answer/src/lib.rs", "pub fn answer() -> u32 { 42 }\n")
    app.build_with("cargo build --release --offline", "target/release/app")
    return app


@pytest.mark.long
def test_cargo(crate):
    crate.choose("[lto, o3]")
    session = crate.start()
    found = tunings_of(session)
    assert "already in use" in skipped(session)["o3"]
    assert found["lto"]["status"] == "accepted"
    assert '`lto = "fat"` under [profile.release]' in found["lto"]["keep"]


@pytest.mark.long
def test_cargo_with_pgo(crate):
    """Looks for the tool by itself, so that perfctl's failure to find it is no reason to skip."""
    llvm = re.search(r"LLVM version: (\d+)", run("rustc", "-vV").stdout)[1]
    own = Path(run("rustc", "--print=target-libdir").stdout.strip()).parent / "bin/llvm-profdata"
    crate.choose("[pgo, lto]")
    session = crate.start()
    if not own.exists() and not shutil.which(f"llvm-profdata-{llvm}"):
        assert f"install llvm-{llvm}" in skipped(session)["pgo"]
        pytest.skip(f"needs llvm-profdata-{llvm}, or `rustup component add llvm-tools`")
    assert session["final_tps"] / session["baseline_tps"] == approx(LTO * PGO)
    assert tunings_of(session)["pgo"]["status"] == "accepted"


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_o3_keeps_the_overflow_checks_of_unoptimized_rust(app):
    app.write("main.rs", """fn main() {
    let sum = std::panic::catch_unwind(|| std::hint::black_box(255u8) + 1);
    let size = std::fs::metadata(std::env::current_exe().unwrap()).unwrap().len();
    println!("Average TPS: {}\\nState: {}", 1e12 / size as f64, sum.is_err());
}
""")
    app.build_with("rustc -o app main.rs")
    assert json.loads(app.compare_with("o3: true\n").stdout)["gain_pct"] != 0


def test_variables_reach_a_program_without_a_binary(app):
    app.write("perfctl.yaml", """benchmark:
  run: 'echo "Average TPS: ${#WORD}"'
  env: {WORD: ab}
  fixed_duration: true
behavior: unchecked
""")
    result = json.loads(app.compare_with('env: {WORD: "a \\"$b"}\n').stdout)
    assert result["gain_pct"] == approx(150)
