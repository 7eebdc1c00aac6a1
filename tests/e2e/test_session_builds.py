"""What builds, runs and traces must get right, seen through whole sessions."""

import shutil

import pytest

from projects import outcomes

DISTORTED_C = r"""#include <stdio.h>

static volatile unsigned sink;

__attribute__((noinline)) void tiny(void) { sink = 1; }

__attribute__((noinline)) void caller(void)
{
    for (int i = 0; i < 6000000; i++)
        tiny();
    sink = 2;
}

__attribute__((noinline)) void hotspot(void)
{
    unsigned x = sink;
    for (int i = 0; i < 60000000; i++)
        x = x * x + i;
    sink = x;
}

int main(void)
{
    caller();
    hotspot();
    printf("State: %u\n", sink);
}
"""

DISTORTED_RUST = """use std::hint::black_box;

#[inline(never)]
fn tiny(x: u32) -> u32 { black_box(x) + 1 }

#[inline(never)]
fn caller() { for i in 0..6_000_000 { black_box(tiny(i)); } }

#[inline(never)]
fn hotspot() -> u32 { (0..60_000_000).fold(black_box(2), |x, i| x.wrapping_mul(x).wrapping_add(i)) }

fn main() {
    caller();
    println!("State: {}", hotspot());
}
"""

CARGO_TOML = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n'


def configure(project, build, benchmark=""):
    project.write("perfctl.yaml", f"""build: {build}
benchmark:
  run: "{{binary}}"
  {benchmark}
behavior:
  digest: 'State: (\\w+)'
  sanitizers: false
hypotheses:
  tunings: false
""")
    project.commit()


def first_lead(session):
    leads = [h for h in session["hypotheses"] if h["source"] == "profile"]
    return max(leads, key=lambda lead: lead["expected_gain_pct"])


@pytest.mark.parametrize("perf", ["perf", "false"])
def test_true_hotspot_is_the_first_lead_in_c(project, perf):
    project.write("app.c", DISTORTED_C)
    configure(project, "{command: cc -O2 -o app app.c, binary: app}", "metric: wall")
    session = project.start(env={"PERF": perf})
    assert first_lead(session)["targets"][0] == "hotspot"
    assert perf == "perf" or any(note.startswith(
        "There are no samples to check the trace against: perf ") for note in session["notes"])


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_true_hotspot_is_the_first_lead_in_rust(project):
    project.write("src/main.rs", DISTORTED_RUST)
    project.write("Cargo.toml", CARGO_TOML)
    configure(project, "{command: cargo build --release --offline, binary: target/release/app}",
              "metric: wall")
    assert first_lead(project.start())["targets"][0] == "app::hotspot"


LIBRARY_CMAKE = """cmake_minimum_required(VERSION 3.20)
project(app C)
add_library(rate SHARED rate.c)
set_target_properties(rate PROPERTIES VERSION 1.2 SOVERSION 1)
add_executable(app main.c)
target_link_libraries(app rate)
target_compile_definitions(app PRIVATE DATA="${CMAKE_SOURCE_DIR}/state.txt")
"""

LIBRARY_MAIN = r"""#include <stdio.h>
#include <unistd.h>

int rate(void);

int main(void)
{
    FILE *data = fopen(DATA, "r");
    if (data == NULL) {
        perror(DATA);
        return 1;
    }
    usleep(10000000 / rate());
    printf("Average TPS: %d\nState: %c\n", rate(), fgetc(data));
}
"""


def test_each_side_finds_its_own_library_and_data_through_baked_in_paths(project):
    project.write("CMakeLists.txt", LIBRARY_CMAKE)
    project.write("main.c", LIBRARY_MAIN)
    project.write("rate.c", "int rate(void) { return 200; }\n")
    project.write("state.txt", "a")
    build = "{command: cmake -B out && cmake --build out, binary: out/app%s}"
    configure(project, build % "")
    refusal = project.perfctl("start", "--target-gain", "50%", status=1)
    assert "out/librate.so.1" in refusal.stdout + refusal.stderr
    assert "build.outputs" in refusal.stdout + refusal.stderr

    configure(project, build % ", outputs: [out/*.so]")
    project.replace("perfctl.yaml", "hypotheses:", "hypotheses:\n  patches: patches")
    project.commit()
    project.edit_patch("slower", "rate.c", "200", "100")
    session = project.start()
    assert outcomes(session) == {"slower": ("rejected", "slower")}
    assert session["baseline_tps"] == 200
