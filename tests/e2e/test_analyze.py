"""What `perfctl analyze` shows, and how it takes its options."""

import re

import pytest

from programs import perfctl, run
from recordings import ENTRY, EXIT, Forged, analyze, build, functions, record

SERVER = """
#include <pthread.h>
#include <unistd.h>
#define SPIN(n) for (volatile long i = 0; i < (n); i++) {}
void verify_fee(void) { SPIN(60000) }
void tx_size(void) { SPIN(150000) }
void tx_apply(void) { verify_fee(); tx_size(); }
void merge(void) { SPIN(600000) tx_size(); usleep(1000); }
void *work(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (int i = 0; i < 100; i++) tx_apply();
    return NULL;
}
void *merger(void *unused) { for (int i = 0; i < 10; i++) merge(); return NULL; }
void *timer(void *unused) { return NULL; }
int main(void) {
    void *(*jobs[])(void *) = {merger, work, timer, work, work};
    pthread_t threads[5];
    for (int i = 0; i < 5; i++) pthread_create(&threads[i], NULL, jobs[i], "pool <1>");
    for (int i = 0; i < 5; i++) pthread_join(threads[i], NULL);
}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program = build(tmp_path_factory.mktemp("server"), "server.c", SERVER, "-D_GNU_SOURCE")
    return record(program, "--no-libcall")


@pytest.fixture
def known(tmp_path):
    """main calls load once and Host::call twice, and each of those calls tx_size once."""
    forged = Forged(tmp_path / "known", ["main", "load", "_ZN2vm4Host4callEv", "tx_size"])
    records = [(1000, ENTRY, 0, "main")]
    for caller, start, end in (("load", 2000, 9000), ("_ZN2vm4Host4callEv", 10000, 13000),
                               ("_ZN2vm4Host4callEv", 14000, 17000)):
        records += [(start, ENTRY, 1, caller), (start + 100, ENTRY, 2, "tx_size"),
                    (start + 1100, EXIT, 2, "tx_size"), (end, EXIT, 1, caller)]
    forged.off_cpu(4000, 8500)
    return forged.calls(*records, (18000, EXIT, 0, "main"))


def test_threads_get_roles_by_what_they_do(server):
    ours = analyze(server)
    assert [thread["role"] for thread in ours["threads"]] == [
        "main", "background", "worker", "small", "worker", "worker"]
    workers = analyze(server, "--role", "worker")
    assert functions(workers)["tx_size"]["calls"] == 300
    assert "merge" not in functions(workers)
    tids = [thread["tid"] for thread in workers["threads"]]
    assert functions(analyze(server, "--tid", f"{tids[0]},{tids[1]}"))["tx_size"]["calls"] == 200


def test_the_text_report(server):
    text = perfctl("analyze", server, "--top", "2", cwd=server.parent).stdout
    assert re.search(r"Functions of 3 worker threads, by self \(2 of 4\)\n.*\n"
                     r".* 300 +server.c:6 +tx_size\n.* 300 +server.c:5 +verify_fee\n\n", text)
    assert re.search(r"\n  tx_\* .* tx_size, tx_apply\n", text)
    for grouping, lists in ("role", 4), ("thread", 6), ("process", 1), ("all", 1):
        assert perfctl("analyze", server, "--by", grouping).stdout.count("Functions of") == lists


def test_json_has_the_promised_shape(known):
    ours = analyze(known, "--transactions", "2", "--role", "worker")
    assert (ours["unit"], ours["warnings"], ours["graph"]) == ("ns", [], None)
    thread, = ours["threads"]
    assert thread.items() >= {"tid": 1, "name": "app", "role": "main", "active": 12500,
                              "idle": 4500}.items()
    assert functions(thread)["vm::Host::call"].items() >= {
        "symbol": "_ZN2vm4Host4callEv", "calls": 2, "total": 6000, "self": 4000, "category": "vm",
        "file": None, "line": None}.items()
    assert {"name": "vm", "self": 4000, "active_pct": 32, "per_tx": 2000, "sampled_pct": None,
            "disagree": None} in ours["categories"]
    assert sum(category["self"] for category in ours["categories"]) == thread["active"]


@pytest.mark.parametrize("key, first", [("total", ["main", "load"]),
                                        ("calls", ["tx_size", "vm::Host::call"]),
                                        ("self", ["main", "vm::Host::call"])])
def test_sorting(known, key, first):
    assert list(functions(analyze(known, "--sort", key)))[:2] == first


def test_the_critical_path_follows_active_time_and_not_waiting(known):
    lines = perfctl("analyze", known, "--graph").stdout.splitlines()[2:]
    assert [line[46:] for line in lines] == [
        " * main", " *   vm::Host::call", " *     tx_size", "     load", "       tx_size"]
    assert lines[3].split()[:7] == ["7.00", "us", "2.50", "us", "1.50", "us", "1"]


def test_callers_and_callees_by_readable_name(known):
    def costs(name, side):
        found = analyze(known, "--function", name)["function"][side]
        return [(cost["name"], cost["calls"], cost["total"]) for cost in found]

    assert costs("tx_size", "callers") == [("vm::Host::call", 2, 2000), ("load", 1, 1000)]
    assert costs("Host::call", "callees") == costs("call", "callees") == [("tx_size", 2, 2000)]
    assert "Callees, with the cost of its calls to them: none" in perfctl(
        "analyze", known, "--function", "tx_size").stdout
    assert "Did you mean 'tx_size'" in perfctl("analyze", known, "--function", "tx_sise",
                                               status=2).stderr


def test_diff_matches_clones(tmp_path):
    before, after = tmp_path / "before.folded", tmp_path / "after.folded"
    before.write_text("main;verify.constprop.0 100\nmain;tx_size 400\n")
    after.write_text("main;verify 90\nmain;verify.cold 10\nmain;cached 5\n")
    changes = {row["name"]: row for row in analyze(after, "--diff", before)["diff"]}
    assert [(name, row["self_change"]) for name, row in changes.items()] == [
        ("tx_size", -400), ("cached", 5), ("main", 0), ("verify", 0)]
    assert changes["tx_size"]["after"] is changes["cached"]["before"] is None
    assert re.search(r"400 +0 +-400 +absent .* tx_size",
                     perfctl("analyze", after, "--diff", before).stdout)


def test_samples_have_no_calls_and_a_generic_function_is_named_once(tmp_path):
    stacks = tmp_path / "app.folded"
    stacks.write_text("db::get<int> 5\ndb::get<long> 4\ndb::put 1\nvm::run 9\n")
    assert functions(analyze(stacks))["db::put"]["calls"] is None
    assert "  db::get, db::put\n" in perfctl("analyze", stacks).stdout


def test_categories_come_from_the_nearest_config(known, tmp_path):
    (tmp_path / "perfctl.yaml").write_text('categories:\n  Sizing: ["*_size", "Host::*"]\n')
    assert analyze(known, cwd=tmp_path)["categories"][0].items() >= {
        "name": "Sizing", "self": 7000}.items()


def test_names_stay_text_in_markdown_and_on_terminals(tmp_path):
    stacks = tmp_path / "odd.folded"
    stacks.write_bytes(b"main;a|b<script>;```;\x1b[2J\xff 5\n")
    text = perfctl("analyze", stacks, "--graph", "--output", tmp_path / "out.md").stdout
    markdown = (tmp_path / "out.md").read_text()
    assert "\x1b" not in text + markdown and r"\x1b[2J\xff" in text
    prose, graph, rest = re.split(r"^```$", markdown, flags=re.MULTILINE)
    assert "## Categories" in prose and r"a\|b" in prose and "<script>" not in prose
    assert "a|b<script>" in graph and not rest.strip()
    assert "\x1b[2J\ufffd" in functions(analyze(stacks))
    assert analyze("-", input="main;f 2\n")["threads"][0]["tid"] == 0


@pytest.mark.parametrize("options, message", [
    ("--tid 9", "no thread 9"), ("--role boss", "no role"), ("--role small", "no thread fits"),
    ("--top -1", "--top"), ("--sort size", "self, total, calls"), ("--by core", "--by"),
    ("--min-time 10", "--min-time"), ("--transactions 0", "above 0"), ("--pid x", "--pid"),
    ("--samples missing", "--samples"), ("--diff counts", "cannot be compared"),
    ("--output no/folder.md", "no/folder.md"), ("--samples counts --output counts", "overwrite"),
])
def test_bad_options_name_their_cause(known, options, message):
    (known.parent / "counts").write_text("main 1\n")
    done = perfctl("analyze", known, *options.split(), status=2, cwd=known.parent)
    assert message in done.stderr and not done.stdout


def test_samples_put_the_true_hotspot_first(tmp_path):
    text = """
        #define KEEP __attribute__((noinline))
        volatile long sink;
        KEEP void tiny(void) { sink++; }
        KEEP void chatty(void) { for (int i = 0; i < 20000; i++) tiny(); }
        KEEP void hotspot(void) {
            unsigned long x = sink;
            for (int i = 0; i < 200000; i++) x = (x ^ x >> 7) * 31 + i;
            sink = x;
        }
        int main(void) { for (int i = 0; i < ROUNDS; i++) { chatty(); hotspot(); } }"""
    traced = build(tmp_path, "app.c", text, "-O2", "-DROUNDS=50", output="traced")
    plain = build(tmp_path, "app.c", text, "-O2", "-DROUNDS=500", compiler=["gcc", "-g"])
    if run("perf", "record", "-o", "perf.data", "-N", "-e", "cpu-clock:u", "-F", "999",
           "--call-graph", "dwarf,1024", "--user-callchains", plain, status=None,
           cwd=tmp_path).returncode != 0:
        pytest.skip("perf cannot sample here")
    script = run("perf", "script", "-i", "perf.data", "--no-inline", cwd=tmp_path).stdout
    data = record(traced, "--no-libcall", "-t", "10us")

    assert analyze(data)["functions"][0]["name"] == "chatty"
    found = functions(analyze(data, "--samples", "-", input=script))
    assert next(iter(found)) == "hotspot"
    assert found["hotspot"]["disagree"] and found["chatty"]["disagree"]
    assert found["hotspot"]["sampled_pct"] > 50 > found["hotspot"]["active_pct"]
    assert functions(analyze("-", input=script))["hotspot"]["line"] == 6
    assert "trust the samples" in perfctl("analyze", data, "--samples", "-", input=script).stdout
