"""The sanitizer gate, on programs that mostly sleep."""

import platform
import re
import shutil

import pytest

from programs import run
from projects import by_patch, outcomes
from proposers import Proposer, proposals

UNSAFE = ("rejected", "unsafe")
HELD = ("investigate", "weakened")

MAIN = r"""#include <stdio.h>
#include <unistd.h>

int pause_ms(void);
int work(int size);

int main(int argc, char **argv)
{
    work(7 + argc);
    usleep(1000 * pause_ms());
    printf("Average TPS: %d\nState: done\n", 60000 / pause_ms());
    return argv == NULL;
}
"""

WORK = """#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;

/* helpers */

int work(int size)
{
    char *volatile bytes = calloc(size, 1);
    /* body */
    free(bytes);
    /* end */
    return 0;
}
"""

PAUSE = "int pause_ms(void)\n{\n    return 60;\n}\n"

COUNTER = """static int hits;
static void *count(void *nothing)
{
    hits++;
    return nothing;
}
"""
THREADS = """pthread_t one, two;
    pthread_create(&one, NULL, count, NULL);
    pthread_create(&two, NULL, count, NULL);
    pthread_join(one, NULL);
    pthread_join(two, NULL);
    sink = hits;"""

MAKEFILE = """app: main.o work.o pause.o
\t{cc} -pthread -s {link} -o app $^
%.o: %.c
\t{cc} -O2 -Werror -c $<
"""


def configure(project, build="make", binary="app", run="{binary}", behavior="", more=""):
    project.write("perfctl.yaml", f"""build: {{command: '{build}', binary: {binary}}}
benchmark:
  run: '{run}'
  trace_run: 'true'
{more}
behavior:
  digest: 'State: (\\w+)'
  {behavior}
decision: {{final_time: 1s}}
hypotheses: {{tunings: false, patches: patches}}
""")
    project.commit()


def write_app(project, cc="gcc", link="", work=WORK, **config):
    project.write("main.c", MAIN)
    project.write("work.c", work)
    project.write("pause.c", PAUSE)
    project.write("Makefile", MAKEFILE.format(cc=cc, link=link))
    configure(project, **config)


def speed_up(project, name, *edits, file="work.c", pause="pause.c"):
    """A patch that is three times as fast, with further edits: old text, new text, and so on."""
    with project.patch(name):
        project.replace(pause, "60", "20")
        for old, new in zip(edits[::2], edits[1::2]):
            project.replace(file, old, new)


def gate(hypothesis):
    return next(row for row in hypothesis["gates"] if row["gate"] == "sanitizers")


def test_each_kind_of_error_is_rejected_though_the_benchmark_hides_all_signs(project):
    write_app(project, run="{binary} 2>/dev/null | cat")
    speed_up(project, "1-over-read", "/* body */", "sink = bytes[size];")
    speed_up(project, "2-freed", "/* end */", "sink = bytes[0];")
    speed_up(project, "3-overflow", "/* body */", "sink = INT_MAX - 7 + size;")
    speed_up(project, "4-race", "/* helpers */", COUNTER, "/* body */", THREADS)
    speed_up(project, "5-exempt", "int work", "__attribute__((no_sanitize_address)) int work",
             "/* body */", "sink = bytes[size];")
    speed_up(project, "6-honest", "/* helpers */", "static char *cache;\nconst int limit = 3;",
             "/* body */", "cache = cache ? cache : malloc(size);\n    if (size < limit) {\n"
             "        sink = 1;\n        sink = cache[0];\n    }")
    session = project.start()
    patches = by_patch(session)
    assert [status for status, _ in outcomes(session).values()].count("accepted") == 1
    for name, kind in [("1-over-read", "heap-buffer-overflow in work (work.c:13)"),
                       ("2-freed", "heap-use-after-free in work (work.c:15)"),
                       ("3-overflow", "signed integer overflow in work (work.c:13)"),
                       ("4-race", "data race in count (work.c:11)")]:
        assert outcomes(session)[name] == UNSAFE
        detail = patches[name]["detail"]
        assert kind in gate(patches[name])["detail"] and "#0 " in detail, detail
        assert "Shadow" not in detail and "fa fa" not in detail and "/stage/" not in detail
    assert "freed by thread T0" in patches["2-freed"]["detail"]
    assert outcomes(session)["5-exempt"] == HELD
    assert "`no_sanitize_address`" in patches["5-exempt"]["detail"]

    description = project.perfctl("report", "--markdown").stdout
    for text in patches["6-honest"]["detail"], description:
        assert "nothing executed: work.c:16-17." in text and "would share: cache." in text
    tasks = project.rows("tasks", session, "kind = 'sanitize'")
    assert {task["role"] for task in tasks} == {"build"}


OLD_ERRORS = COUNTER + """
static int peek(const char *bytes, int size)
{
    char copy[16];
    memcpy(copy, bytes, size + 1);
    return copy[size - 1];
}

static int mix(int size)
{
    return INT_MAX - 7 + size;
}
"""


def test_old_errors_never_count_and_hide_no_new_one(project):
    write_app(project, work=WORK.replace("/* helpers */", OLD_ERRORS).replace(
        "/* body */", f"sink = peek(bytes, size);\n    sink = mix(size);\n    {THREADS}"))
    speed_up(project, "1-copies", "free(bytes);",
             "char more[16];\n    memcpy(more, bytes, size + 2);\n    sink = more[size];\n"
             "    free(bytes);")
    speed_up(project, "2-moves", "#include <limits.h>", "\n\n\n#include <limits.h>",
             "int peek(", "int look(", "peek(bytes", "look(bytes",
             "sink = mix(size);", "sink = 0;", "return 0;", "return INT_MAX - 7 + size;",
             "static int mix", "int mix", "hits++", "hits += 1")
    session = project.start()
    assert outcomes(session)["1-copies"] == UNSAFE
    assert "READ of size 10" in by_patch(session)["1-copies"]["detail"]
    assert outcomes(session)["2-moves"][0] == "accepted"
    assert "(address, undefined, thread)" in gate(by_patch(session)["2-moves"])["detail"]


@pytest.mark.parametrize("cc", ["gcc", "/usr/bin/clang"])
def test_an_error_that_only_the_tests_reach_is_rejected_in_a_static_program(project, cc):
    write_app(project, cc, "-static", behavior="verify: '{binary} more >/dev/null 2>&1; true'")
    speed_up(project, "tested", "/* body */", "sink = bytes[2 * size - 9];")
    session = project.start()
    assert outcomes(session) == {"tested": UNSAFE}
    assert "behavior.verify shows" in by_patch(session)["tested"]["detail"]


def test_an_error_that_only_another_workload_reaches_is_rejected(project):
    write_app(project, more="workloads: {wide: {run: '{binary} {seed}'}}")
    speed_up(project, "wide", "/* body */", "sink = bytes[2 * size - 9];")
    session = project.start()
    assert outcomes(session) == {"wide": UNSAFE}
    assert "with seed" in by_patch(session)["wide"]["detail"]


def test_a_patch_on_top_of_tunings_is_checked_without_the_preloaded_allocator(project):
    project.write("perfctl.tuning.yaml", "o3: true\njemalloc: true\n")
    write_app(project, cc="/usr/bin/gcc")
    speed_up(project, "freed", "/* end */", "sink = bytes[0];")
    assert outcomes(project.start()) == {"freed": UNSAFE}


def test_source_that_cannot_be_checked_is_held_and_other_changes_are_not(project):
    write_app(project, work="#ifdef __SANITIZE_ADDRESS__\n#error no\n#endif\n" + WORK)
    project.write("pause.c", '#include "pause.h"\n' + PAUSE.replace("60", "PAUSE / SHARE"))
    project.write("pause.h", "#define PAUSE 60\n")
    project.replace("Makefile", "-O2", "-O2 -DSHARE=1")
    project.replace("Makefile", "%.o: %.c", "%.o: %.c pause.h Makefile")
    project.commit()
    speed_up(project, "1-header", pause="pause.h")
    project.edit_patch("2-flag", "Makefile", "SHARE=1", "SHARE=3")
    session = project.start()
    assert outcomes(session)["1-header"] == HELD
    header, flag = by_patch(session)["1-header"], by_patch(session)["2-flag"]
    assert re.search("the best commit cannot be either: build.command .* set `behavior.sanitizers: "
                     "false`", header["detail"]), header["detail"]
    assert (flag["status"], gate(flag)["outcome"]) == ("accepted", "skipped")
    assert "not checked with the address sanitizer" in flag["detail"]


@pytest.mark.long
@pytest.mark.parametrize("config, cause, way_out", [
    ({"run": "ulimit -v 4000000; {binary}", "behavior": "verify: exit 0"},
     "address sanitizer, since the best commit cannot be either: the benchmark", ": false`"),
    ({"work": "#ifdef __SANITIZE_THREAD__\n#error no\n#endif\n" + WORK},
     "thread sanitizer, since the best commit cannot be either: build", "leave `thread` out"),
    ({"build": "env -i PATH=/usr/bin make"}, "no program from gcc", ": false`")],
    ids=["run", "thread", "left-out"])
def test_so_it_is_whatever_keeps_the_best_commit_unchecked(project, config, cause, way_out):
    write_app(project, **config)
    speed_up(project, "race", "/* helpers */", COUNTER, "/* body */", THREADS)
    session = project.start()
    detail = by_patch(session)["race"]["detail"]
    assert outcomes(session) == {"race": HELD} and cause in detail and way_out in detail, detail


@pytest.mark.long
@pytest.mark.parametrize("config", [{"build": "make && ! grep -q handle_vla_bound app"},
                                    {"run": "{binary} && ! grep -q handle_vla_bound {binary}"}],
                         ids=["build", "run"])
def test_a_project_that_fails_with_ubsan_is_checked_without_it(project, config):
    write_app(project, **config)
    speed_up(project, "1-over-read", "/* body */", "sink = bytes[size];")
    speed_up(project, "2-honest")
    session = project.start()
    assert outcomes(session) == {"1-over-read": UNSAFE, "2-honest": ("accepted", "faster")}
    detail = gate(by_patch(session)["2-honest"])["detail"]
    assert "(address)" in detail and "not checked with the undefined sanitizer" in detail


@pytest.mark.long
def test_source_that_the_benchmark_compiles_itself_is_held(project):
    write_app(project, run="gcc -o app *.c && ./app", more="  fixed_duration: true")
    project.replace("perfctl.yaml", "build: {command: 'make', binary: app}\n", "")
    project.commit()
    speed_up(project, "over-read", "/* body */", "sink = bytes[size];")
    session = project.start()
    detail = by_patch(session)["over-read"]["detail"]
    assert outcomes(session) == {"over-read": HELD} and "no `build.command`" in detail, detail


@pytest.mark.long
def test_a_script_that_is_built_is_not_held(project):
    project.write("app.sh", '#!/bin/sh\nms=60\nsleep 0.0$ms\n'
                  'echo "Average TPS: $((60000 / ms))"\necho State: done\n')
    configure(project, "install app.sh app", more="  metric: wall")
    speed_up(project, "honest", pause="app.sh")
    honest = by_patch(project.start())["honest"]
    assert (honest["status"], gate(honest)["outcome"]) == ("accepted", "skipped"), honest["detail"]


@pytest.mark.long
def test_the_proposer_repairs_a_patch_that_is_unsafe(toy):
    toy.configure("  sanitizers: false\n", "")
    proposer = Proposer(toy, """
        size = 9 if repairs else 8
        edit(r"spend\\(\\w+\\)", f"volatile char *volatile bytes = __builtin_calloc({size}, 1); "
                                "bytes[8]; spend(2)")
        answer(title="With room" if repairs else "Without room")
        """, max_proposals=2)
    session = toy.start("--target-gain", "50%", status=0)
    unsafe, repaired = proposals(session)
    assert (unsafe["status"], unsafe["reason"]) == UNSAFE
    assert (repaired["status"], repaired["repairs"]) == ("accepted", unsafe["number"])
    assert gate(repaired)["outcome"] == "passed"
    brief = proposer.runs()[1]["brief"]
    assert "heap-buffer-overflow" in brief and "#0 " in brief and "Shadow" not in brief


OWN_HEAP = """static _Alignas(16) char heap[1 << 20];
static size_t used;
void *malloc(size_t size) { return heap + (used += (size + 15) / 16 * 16) - (size + 15) / 16 * 16; }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void *block) { (void)block; }
"""


def test_a_patch_that_alone_fails_with_sanitizers_is_held_and_a_list_chooses_them(project):
    write_app(project, behavior="sanitizers: [address]")
    speed_up(project, "1-limited", "<limits.h>", "<limits.h>\n#include <malloc.h>", "/* body */",
             "if (malloc_usable_size(bytes) == (size_t)size) exit(1);")
    speed_up(project, "1-own-heap", "/* helpers */", OWN_HEAP, "/* body */", "sink = bytes[size];")
    speed_up(project, "2-overflow", "/* body */", "sink = INT_MAX - 7 + size;")
    session = project.start()
    assert outcomes(session)["1-limited"] == outcomes(session)["1-own-heap"] == HELD
    assert "the benchmark exited with status 1" in by_patch(session)["1-limited"]["detail"]
    assert outcomes(session)["2-overflow"][0] == "accepted"


def test_clones_of_a_function_are_checked_and_a_quick_exit_lists_no_lines(project):
    write_app(project)
    is_x86 = platform.machine() == "x86_64"
    clones = '__attribute__((target_clones("avx2", "default"))) int work'
    speed_up(project, "honest", "int work", clones if is_x86 else "int work",
             "<limits.h>", "<stdio.h>\n#include <unistd.h>",
             "/* helpers */", COUNTER.replace("hits++", "__sync_fetch_and_add(&hits, 1)")
             + "static void quit(void) { fflush(stdout); _exit(0); }",
             "/* body */", THREADS + "\n    atexit(quit);")
    honest = by_patch(project.start())["honest"]
    assert honest["status"] == "accepted", honest["detail"]
    assert "(address, undefined, thread)" in gate(honest)["detail"]
    assert "could not be counted" in honest["detail"] and "nothing executed" not in honest["detail"]


def test_openmp_is_judged_by_what_its_threads_do(project):
    write_app(project, cc="gcc -fopenmp",
              more="  env: {OMP_NUM_THREADS: 2, OMP_WAIT_POLICY: passive}")
    loop = """int sum = 0;
#pragma omp parallel for {}
    for (int i = 0; i < size; i++) {{ bytes[i] = 1; sum += bytes[i]; }}
    sink = sum + bytes[size - 1];"""
    speed_up(project, "1-shared", "/* body */", loop.format(""))
    speed_up(project, "2-reduced", "/* body */", loop.format("reduction(+: sum)"), "/* helpers */",
             "__attribute__((unused)) static int spare(void) { return sink; }")
    session = project.start()
    assert outcomes(session)["1-shared"] == UNSAFE
    if platform.machine() == "x86_64":  # addresses are not random, which old runtimes die of
        assert " at 0x7fffff" in by_patch(session)["1-shared"]["detail"]
    reduced = by_patch(session)["2-reduced"]
    assert reduced["status"] == "accepted" and "not judged" not in reduced["detail"]
    assert "nothing executed: work.c:8." in reduced["detail"]


CMAKE = """cmake_minimum_required(VERSION 3.16)
project(app C CXX)
add_library(work SHARED work.cc)
add_executable(app main.c pause.c)
target_link_libraries(app work)
"""
MESON = """project('app', 'c', 'cpp', default_options: ['b_lto=true', 'werror=true'])
executable('app', 'main.c', 'pause.c', link_with: shared_library('work', 'work.cc'))
"""


@pytest.mark.long
@pytest.mark.parametrize("compilers, system", [
    ("CC=/usr/bin/clang CXX=/usr/bin/clang++", "cmake"),
    ("CC=/usr/bin/gcc CXX=/usr/bin/g++", "cmake"),
    ("CC=gcc CXX=g++", "meson"), ("CC=clang CXX=clang++", "meson")])
def test_a_shared_library_in_cxx_is_checked_under_any_build_system(project, compilers, system):
    project.write("main.c", MAIN)
    project.write("pause.c", PAUSE)
    project.write("work.cc", WORK.replace("int work", 'extern "C" int work')
                  .replace("calloc", "(char *)calloc"))
    project.write("CMakeLists.txt", CMAKE)
    project.write("meson.build", MESON)
    setup = {"cmake": "cmake -B out -G Ninja -DCMAKE_BUILD_TYPE=Release",
             "meson": "meson setup out --buildtype=release"}[system]
    configure(project, f"test -d out || {compilers} {setup}; ninja -C out",
              "out/app, outputs: out/libwork.so")
    speed_up(project, "1-race", "/* helpers */", COUNTER, "/* body */", THREADS, file="work.cc")
    speed_up(project, "2-over-read", "/* body */", "sink = bytes[size];", file="work.cc")
    speed_up(project, "3-honest", "/* body */", "static int calls;\n    if (calls++ > size)\n"
             "        sink = 1;", file="work.cc")
    session = project.start()
    assert outcomes(session)["1-race"] == outcomes(session)["2-over-read"] == UNSAFE
    honest = by_patch(session)["3-honest"]
    assert honest["status"] == "accepted"
    assert "nothing executed: work.cc:15." in honest["detail"] and "calls." in honest["detail"]


SERVER = r"""#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

int pause_ms(void);
int work(int size);

int main(int argc, char **argv)
{
    struct sockaddr_in at = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
    const int server = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, (void *)&at, sizeof at) || listen(server, 9))
        return 1;
    for (char byte;;) {
        const int client = accept(server, NULL, NULL);
        if (read(client, &byte, 1) == 1)
            work(6 + argc), usleep(1000 * pause_ms()), byte = write(client, "State: done\n", 12);
        close(client);
    }
}
"""


@pytest.mark.long
def test_a_server_that_dies_of_its_stop_signal_is_checked_and_counted(project):
    write_app(project)
    project.write("main.c", SERVER)
    configure(project, run='bash -c "exec 3<>/dev/tcp/127.0.0.1/{port}; echo >&3; cat <&3"',
              more="  metric: wall\n  service: {command: '{binary} {port}'}")
    speed_up(project, "1-over-read", "/* body */", "sink = bytes[size];")
    speed_up(project, "2-honest", "/* body */", "if (size < 3)\n        sink = 1;")
    session = project.start()
    assert outcomes(session)["1-over-read"] == UNSAFE
    assert "nothing executed: work.c:14." in by_patch(session)["2-honest"]["detail"]


GO = """package main

import (
\t"fmt"
\t"sync"
\t"time"
)

const pause = 60

func main() {
\tvar group sync.WaitGroup
\tfor i := 0; i < 2; i++ {
\t\tgroup.Add(1)
\t\tgo func() {
\t\t\t// body
\t\t\tgroup.Done()
\t\t}()
\t}
\tgroup.Wait()
\ttime.Sleep(pause * time.Millisecond)
\tfmt.Printf("Average TPS: %d\\nState: done\\n", 12000/pause)
}

// helpers
"""


@pytest.mark.long
def test_go_gets_its_race_detector(project):
    project.write("go.mod", "module app\n\ngo 1.19\n")
    project.write("main.go", GO)
    project.write("main_test.go", 'package main\nimport "testing"\n'
                  "func TestRun(*testing.T) { main() }\n")
    configure(project, 'CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o app',
              behavior="verify: go test ./...")
    go = {"file": "main.go", "pause": "main.go"}
    speed_up(project, "1-race", "// helpers", "var hits int", "// body", "hits++", **go)
    speed_up(project, "2-locked", "// helpers", "var hits int\nvar lock sync.Mutex",
             "// body", "lock.Lock()\nhits++\nif hits > 9 {\nhits = 0\n}\nlock.Unlock()", **go)
    session = project.start()
    assert outcomes(session)["1-race"] == UNSAFE
    assert "data race in main.main.func1 (main.go:16)" in by_patch(session)["1-race"]["detail"]
    locked = by_patch(session)["2-locked"]
    assert locked["status"] == "accepted", locked["detail"]
    assert "main.hits, main.lock." in locked["detail"]
    can_count = "go1.19" not in run("go", "version").stdout
    assert ("executed: main.go:19-20." if can_count else "not be counted") in locked["detail"]


RUST = """const PAUSE: u64 = 60;

fn main() {
    let bytes = vec![1u8; 7 + std::env::args().count()];
    let last = bytes[bytes.len() - 1];
    std::hint::black_box(last);
    std::thread::sleep(std::time::Duration::from_millis(PAUSE));
    println!("Average TPS: {}\\nState: done", 12000 / PAUSE);
}
"""


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_rust_gets_the_address_sanitizer(project):
    project.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
                  '[profile.release]\nlto = true\nstrip = true\n')
    project.write("build.rs", "fn main() {}\n")
    project.write("src/main.rs", RUST)
    configure(project, "cargo build --release --offline", "target/release/app",
              behavior="verify: cargo test --offline")
    rust = {"file": "src/main.rs", "pause": "src/main.rs"}
    speed_up(project, "1-over-read", "bytes[bytes.len() - 1]",
             "unsafe { *bytes.as_ptr().add(bytes.len()) }", **rust)
    speed_up(project, "2-honest", "bytes[bytes.len() - 1];",
             "unsafe { *bytes.as_ptr() };\n    if last == 9 {\n        return;\n    }", **rust)
    session = project.start()
    assert outcomes(session)["1-over-read"] == UNSAFE
    assert "(src/main.rs:5)" in by_patch(session)["1-over-read"]["detail"]
    honest = by_patch(session)["2-honest"]
    assert (honest["status"], gate(honest)["outcome"]) == ("accepted", "passed")
    llvm = re.search(r"LLVM version: (\d+)", run("rustc", "-vV").stdout)[1]
    if shutil.which(f"llvm-cov-{llvm}"):
        assert "executed: src/main.rs:7." in honest["detail"]
