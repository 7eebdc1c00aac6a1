"""On fresh recordings, every function of every thread has the figures of `uftrace report`."""

import os
import re

import pytest

from programs import run
from recordings import analyze, build, functions, record

SPIN = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#define KEEP __attribute__((noinline))
KEEP void spin(long n) { for (volatile long i = 0; i < n; i++) {} }
"""

THREADS = SPIN + """
KEEP long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
KEEP int is_odd(int n);
KEEP int is_even(int n) { spin(50); return n == 0 || is_odd(n - 1); }
KEEP int is_odd(int n) { return n != 0 && is_even(n - 1); }
KEEP void nap(void) { usleep(2000); }
KEEP void *work(void *n) {
    for (long i = 0; i < 40; i++) { spin(i * i * 50); is_even(i); }
    nap();
    return (void *)fib(12 + (long)n);
}
int main(void) {
    pthread_t threads[3];
    for (long i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    nap();
}
"""

ARGUMENTS = """
#include <cstring>
#include <string>
#include <ctime>
struct Big { long a, b, c; };
enum Mode { SLOW, FAST };
namespace db { template <class T> struct Table {
    const char *put(T key, const char *value, double weight, char tag) { return value; } }; }
long double mix(Big big, std::string text, Mode mode, float f, short s, long double l) { return l; }
// Its arguments look just like the record that follows them.
long disguise(long time, long word) { return time; }
int main() {
    db::Table<int> table;
    for (int i = 0; i < 1000; i++) {
        std::string text(i % 150, 'x');
        table.put(i, i % 7 ? text.c_str() : nullptr, i / 3.0, 'c');
        mix(Big{1, 2, 3}, text, FAST, 1, 2, strlen(text.c_str()));
        timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        disguise(now.tv_sec * 1000000000 + now.tv_nsec + 1000000000, 0x400000 << 16 | 0xa8);
    }
}
"""

UNITS = {"us": 10**3, "ms": 10**6, "s": 10**9}
ROW = re.compile(r"  (.{10})  (.{10})  +(\d+)  (.+)")


def agrees(printed, ns):
    """uftrace cuts a time to three decimals of its unit, and prints 0 as nothing."""
    if not printed.strip():
        return ns == 0
    number, unit = printed.split()
    return int(number.replace(".", "")) == ns * 1000 // UNITS[unit]


def report_rows(data, *options):
    lines = run("uftrace", "report", "-d", data, *options).stdout.splitlines()
    return {row[4]: row for row in map(ROW.fullmatch, lines) if row}


def check_row(row, function):
    assert (function["calls"] == int(row[3]) and agrees(row[1], function["total"])
            and agrees(row[2], function["self"])), (row[0], function)


def check(data, min_time=None):
    """Returns our analysis."""
    ours = analyze(data, *(["--min-time", min_time] if min_time else []))
    threads = {thread["tid"]: thread for thread in ours["threads"]}
    for tid in (int(file.stem) for file in data.glob("[0-9]*.dat")):
        rows = report_rows(data, "--tid", tid, "--demangle=no",
                           *(["-t", min_time] if min_time else []))
        thread = threads.get(tid, {"idle": 0, "preempted": 0, "functions": []})
        for name, key in ("linux:schedule", "idle"), ("linux:schedule (pre-empted)", "preempted"):
            row = rows.pop(name, None)
            assert agrees(row[1] if row else "", thread[key]), (row, thread[key])
        found = functions(thread, "symbol")
        assert found.keys() == rows.keys()
        for symbol, row in rows.items():
            check_row(row, found[symbol])
    return ours


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    return build(tmp_path_factory.mktemp("threads"), "threads.c", THREADS)


@pytest.mark.parametrize("options", ["", "--no-libcall", "--no-event", "-t 10us --no-libcall", "-a",
                                     "-D 3", "-F work", "-N fib", "-T nap@read=page-fault"])
def test_threads_recursion_and_sleep(threads, options):
    ours = check(record(threads, *options.split()))
    assert len(ours["threads"]) >= 3
    assert ours["warnings"] == []


@pytest.mark.parametrize("recorded", ["", "-t 5us"])
def test_min_time(threads, recorded):
    data = record(threads, *recorded.split())
    counts = [sum(f["calls"] for f in check(data, min_time)["functions"])
              for min_time in ("1us", "20us", "1ms")]
    assert counts[0] > counts[1] > counts[2] > 0


@pytest.mark.parametrize("flags, options", [
    ("-O2 -pg -mfentry", ""),
    ("-pg -no-pie", ""),
    ("-O2 -finstrument-functions", ""),
    ("-O2 -fpatchable-function-entry=5", "-P ."),
])
def test_kinds_of_instrumentation(tmp_path, flags, options):
    program = build(tmp_path, "app.c", THREADS, *flags.split(), compiler=["gcc", "-g", "-pthread"])
    nap = functions(check(record(program, *options.split())), "name")["nap"]
    assert (nap["calls"], nap["file"]) == (4, str(tmp_path / "app.c"))
    assert "void nap(void)" in THREADS.splitlines()[nap["line"] - 1]


def test_preemption(tmp_path):
    program = build(tmp_path, "app.c", SPIN + """
        #include <sched.h>
        void *work(void *unused) {
            for (int i = 0; i < 30; i++) { spin(300000); sched_yield(); }
            return NULL;
        }
        int main(void) {
            pthread_t other;
            pthread_create(&other, NULL, work, NULL);
            work(NULL);
            pthread_join(other, NULL);
        }""")
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    data = record(program, prefix=one_core)
    if not any(file.stat().st_size for file in data.glob("perf-cpu*.dat")):
        pytest.skip("this kernel does not let uftrace record context switches")
    assert all(thread["preempted"] > 0 for thread in check(data)["threads"])
    check(data, "200us")


def test_dlopen_with_a_reused_address(tmp_path):
    for name in "first", "second":
        build(tmp_path, f"{name}.c", f"static void {name}_step(void) {{}}\n"
              f"void run(void) {{ {name}_step(); }}", "-shared", "-fPIC", output=f"{name}.so")
    program = build(tmp_path, "app.c", """
        #include <dlfcn.h>
        void use(const char *path, int times) {
            void *library = dlopen(path, RTLD_NOW);
            while (times--) ((void (*)(void))dlsym(library, "run"))();
            dlclose(library);
        }
        int main(void) { use("./first.so", 2); use("./second.so", 3); }""")
    found = functions(check(record(program)))
    assert (found["first_step"]["calls"], found["second_step"]["calls"]) == (2, 3)


def test_namesakes_in_libraries_with_one_name(tmp_path):
    libraries = [build(tmp_path / name, "libx.c", f"static void helper(void (*next)(void)) {{ "
                       f"if (next) next(); }}\nvoid {name}(void (*next)(void)) {{ helper(next); }}",
                       "-shared", "-fPIC", output="libx.so") for name in ("one", "two")]
    program = build(tmp_path, "app.c", """
        void one(void (*)(void)), two(void (*)(void));
        void back(void) { two(0); }
        int main(void) { one(back); }""", *libraries)
    assert functions(check(record(program)))["helper"]["calls"] == 2


def test_cpp_exceptions_and_overloads(tmp_path):
    program = build(tmp_path, "app.cc", """
        #include <map>
        #include <stdexcept>
        namespace vm { struct Guard { ~Guard() {} };
        struct Host {
            void call(int depth) { Guard guard; depth ? call(depth - 1) : call(0.5); }
            void call(double) { throw std::runtime_error("trap"); }
        }; }
        int main() {
            std::map<int, int> caught;
            for (int i = 0; i < 20; i++)
                try { vm::Host().call(i % 4); } catch (...) { caught[i]++; }
        }""")
    ours = check(record(program))
    overloads = functions(ours["threads"][0], "symbol")
    assert overloads["_ZN2vm4Host4callEd"]["name"] == "vm::Host::call"
    merged = functions(ours)["vm::Host::call"]
    assert merged["calls"] == 70
    assert merged["total"] == overloads["_ZN2vm4Host4callEi"]["total"]


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_rust(tmp_path, mangling):
    program = build(tmp_path, "app.rs", """
        mod store { pub struct Log(pub Vec<[u8; 32]>);
            impl Log { pub fn append(&mut self, n: u8) { self.0.push([n; 32]) } } }
        fn fill() -> usize {
            let mut log = store::Log(vec![]);
            (0..100).for_each(|n| log.append(n));
            log.0.len()
        }
        fn main() { assert_eq!(std::thread::spawn(fill).join().unwrap(), 100); }
        """, "-Zunstable-options", f"-Csymbol-mangling-version={mangling}")
    found = functions(check(record(program, "--no-libcall")))
    append = found["app::store::Log::append" if mangling == "legacy" else
                   "<app::store::Log>::append"]
    assert (append["calls"], append["file"], append["line"]) == (100, str(tmp_path / "app.rs"), 3)
    assert not [name for name in found if re.search(r"^_R|^_ZN|::h[0-9a-f]{16}", name)]


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    return build(tmp_path_factory.mktemp("arguments"), "arguments.cc", ARGUMENTS)


@pytest.mark.parametrize("options", [
    "-a",
    "-A db::Table::put@arg2/i32,arg3/s,fparg1,arg4/c -R put$@retval/s -A disguise@arg1,arg2",
    "-A .@arg1/i8 -A disguise@arg1/u64,arg2 -A ^dis@arg2/i16 -R mix@retval/f80",
    "-A strlen -A mix -A disguise -R .",
    "--match glob -A dis*@arg1,arg2 -T mix@arg2/S -a",
])
def test_arguments_and_return_values(arguments, options):
    """uftrace finds its own rules again only by demangled names, so those are compared."""
    data = record(arguments, *options.split())
    ours, rows = analyze(data), report_rows(data)
    for name in "main", "mix", "disguise", "strlen", "db::Table<int>::put":
        check_row(rows[name.replace("<int>", "")], functions(ours)[name])
    assert functions(ours)["disguise"]["calls"] == 1000
    assert ours["warnings"] == []


@pytest.mark.parametrize("ending", ["exit(3)", "_exit(0)", "abort()"])
@pytest.mark.parametrize("options", ["", "--no-libcall"])
def test_frames_left_open(tmp_path, ending, options):
    program = build(tmp_path, "app.c", SPIN + f"""
        void *wait_forever(void *unused) {{ spin(1000); pause(); return NULL; }}
        void leave(void) {{ usleep(5000); spin(1000); {ending}; }}
        int main(void) {{
            pthread_t other;
            pthread_create(&other, NULL, wait_forever, NULL);
            leave();
        }}""")
    found = functions(check(record(program, *options.split())))
    assert found["main"]["total"] >= found["leave"]["total"] >= 5_000_000


def test_symbol_files_with_sizes(threads):
    """Since 0.14, uftrace writes sizes and no end marks."""
    data = record(threads, name="sized.data")
    expected = check(data)
    info = bytearray((data / "info").read_bytes())
    if info[17] & 0x10:
        return  # This uftrace wrote them, and `check` has compared.
    for file in data.glob("*.sym"):
        lines = file.read_text().splitlines()
        symbols = [line.split(" ", 2) for line in lines if line[0] != "#"]
        file.write_text("".join(f"{line}\n" for line in lines if line[0] == "#") + "".join(
            f"{start} {int(after[0], 16) - int(start, 16):08x} {kind} {name}\n"
            for (start, kind, name), after in zip(symbols, symbols[1:]) if kind != "?"))
    info[17] |= 0x10
    (data / "info").write_bytes(info)
    assert analyze(data) == expected
