"""Built-in tunings, through whole sessions."""

import json
import os
import platform
import re
import shlex

import pytest
from pytest import approx

from fleets import Fleet
from programs import run
from projects import Home, by_patch
from servers import ToyServer
from tunables import HUGE_PAGES, LTO, PGO, TCMALLOC, Tunable, skipped, tunings_of


@pytest.fixture
def app(shared_home, tmp_path):
    with Tunable(shared_home, tmp_path / "app") as app:
        yield app


def ratio(session):
    return session["final_tps"] / session["baseline_tps"]


def in_file(app, session):
    text = app.git("show", f"{session['branch']}:./perfctl.tuning.yaml")
    return [line for line in text.splitlines() if not line.startswith("#")]


def test_tunings_stack_and_a_merged_result_goes_on_from_them(app):
    app.configure('run: "{binary}"', "run: 'test -z \"$LD_PRELOAD\" && {binary}'")
    app.configure("behavior:", "behavior:\n  verify: make test && {binary}")
    session = app.start()
    found = tunings_of(session)
    assert ratio(session) == approx(LTO * PGO * TCMALLOC)
    assert {name: t["status"] for name, t in found.items() if t["status"] != "skipped"} == {
        "pgo": "accepted", "lto": "accepted", "o3": "rejected", "mimalloc": "accepted",
        "tcmalloc": "accepted", "jemalloc": "rejected"}
    assert [name for name, t in found.items() if t["in_effect"]] == ["pgo", "lto", "tcmalloc"]
    assert (found["jemalloc"]["reason"], found["lto"]["source"]) == ("slower", "tuning")
    assert in_file(app, session) == ["pgo: true", "lto: true", "tcmalloc: true"]
    assert "allow: [native]" in skipped(session)["native"]
    assert "replaced glibc's malloc" in skipped(session)["huge-pages"]
    assert "one thread" in skipped(session)["one-arena"]
    assert session["final_profile"], "the tuned program was traced"

    report = app.perfctl("report").stdout
    record = app.git("show", f"{session['branch']}:docs/perf-hypotheses-uftrace.md")
    for text in (report, record):
        for words in ("`-flto=auto`", "`LD_PRELOAD=libtcmalloc_minimal.so.4`", "has one thread",
                      "`-fprofile-generate=DIR`", "trained on the benchmark"):
            assert words in text
        assert "LD_PRELOAD=libmimalloc" not in text
    assert re.search(r"Optimize with lto: \+50.0% TPS(.|\n)*`-flto=auto`",
                     app.git("log", session["branch"]))

    app.git("merge", "--quiet", "--ff-only", session["branch"])
    app.choose("[pgo, lto, tcmalloc, huge-pages]")
    with app.patch("retrained"):
        app.replace("main.c", "/* more */", "tps *= 3;")
        app.replace("main.c", "takes_second = 0", "takes_second = 1")  # the other one is hot
    app.edit_patch("meddles", "perfctl.tuning.yaml", "lto: true", "o3: true")
    app.configure("hypotheses:", "unprotect: [perfctl.tuning.yaml]\nhypotheses:")
    later = app.start()
    assert later["baseline_tps"] == approx(session["final_tps"])
    assert ratio(later) == approx(3), by_patch(later)["retrained"]["detail"]
    assert by_patch(later)["meddles"]["reason"] == "protected_path"
    assert all("already in use" in skipped(later)[name] for name in ("pgo", "lto", "tcmalloc"))
    assert "left out" in skipped(later)["o3"]
    assert not any(h["source"] == "tuning" for h in later["hypotheses"])


@pytest.mark.long
def test_following_the_advice_gives_the_gain_without_perfctl(app, tmp_path):
    app.choose("[pgo, lto, huge-pages]")
    found = tunings_of(app.start())
    quoted = {name: re.findall("`([^`]+)`", found[name]["keep"].replace("DIR", str(tmp_path / "p")))
              for name in ("pgo", "lto", "huge-pages")}
    generate, train, use = quoted["pgo"]
    for flags in (generate, use):
        run("make", "-B", f"CC=gcc -Wno-missing-profile {quoted['lto'][0]} {flags}", cwd=app.path)
        output = run("env", quoted["huge-pages"][0], *shlex.split(train), cwd=app.path).stdout
    assert f"TPS: {1000 * LTO * PGO * HUGE_PAGES:.1f}" in output


@pytest.mark.long
def test_patches_go_first_and_a_reached_target_needs_no_tuning(app):
    app.edit_patch("double", "main.c", "/* more */", "tps *= 2;")
    session = app.start("--target-gain", "50%", status=0)
    assert session["tunings"] == []
    session = app.json("resume", "--target-gain", "150%")
    assert [(h["source"], h["status"]) for h in session["hypotheses"]
            if h["source"] != "profile"][:3] == [
        ("patch", "accepted"), ("tuning", "accepted"), ("tuning", "pending")]
    assert ratio(session) == approx(2 * PGO)


def test_the_report_tells_dropped_and_skipped_tunings_from_those_without_gain(app):
    app.choose("[lto, o3, tcmalloc, jemalloc, huge-pages]")
    session = app.start("--target-gain", "20%", status=0)
    app.perfctl("hypothesis", "drop", tunings_of(session)["jemalloc"]["number"])
    app.json("resume", "--target-gain", "1000%", status=3)
    report = app.perfctl("report").stdout
    sections = dict(part.partition("\n")[::2] for part in report.split("\n\n"))
    assert re.findall(r"#\d+ (.*)", sections["Rejected"]) == ["Allocate with jemalloc: dropped"]
    _, in_vain = sections["Tunings that showed no gain"].splitlines()
    assert "Compile with -O3" in in_vain
    assert "huge-pages: tcmalloc has replaced" in sections["Tunings skipped"]


def test_pgo_trains_on_train_run_with_its_fixtures(app, tmp_path):
    (tmp_path / "mode").write_text("second")
    app.choose("pgo")
    app.configure("  fixed_duration", "  train_run: '{binary} $(cat mode)'\n"
                  f"  fixtures: {{mode: {tmp_path}/mode}}\n  fixed_duration")
    session = app.start()
    assert tunings_of(session)["pgo"]["reason"] == "no_gain", "the other function was hot"
    assert not any("trained on" in note for note in session["notes"])


def test_pgo_trains_on_every_workload(app, tmp_path):
    (tmp_path / "mode").write_text("second")
    app.choose("pgo")
    app.configure("hypotheses:", f"""workloads:
  second: {{run: '{{binary}} $(cat mode)', fixtures: {{mode: {tmp_path}/mode}}}}
  last: {{run: '{{binary}} first', prepare: '{{binary}}'}}
hypotheses:""")
    session = app.start()
    assert tunings_of(session)["pgo"]["reason"] == "no_gain", "neither function was cold"


@pytest.mark.long
def test_a_program_that_writes_no_profile_fails_pgo_by_name(app):
    app.replace("main.c", "    return 0;", "    fflush(stdout);\n    _Exit(0);")
    app.choose("pgo")
    session = app.start()
    pgo = tunings_of(session)["pgo"]
    assert pgo["reason"] == "build_failed" and "wrote no profile" in pgo["detail"]
    assert not any("PGO trained" in note for note in session["notes"])


def test_a_server_is_trained_under_its_load_and_alone_gets_the_preload(shared_home, tmp_path):
    with ToyServer(shared_home, tmp_path / "server") as server:
        server.replace("server.c", 'printf("Served:',
                       'printf("Preload: %s\\n", getenv("LD_PRELOAD") ?: "none");\n'
                       '    printf("Batch: %s\\n", getenv("BATCH") ?: "none");\n'
                       '    printf("Served:')
        server.replace("perfctl.yaml", "run: '", "run: 'test -z \"$LD_PRELOAD$BATCH\" && ")
        server.write("perfctl.tuning.yaml", "pgo: true\nmimalloc: true\nenv: {BATCH: 64}\n")
        server.commit()
        session = server.start("--target-tps", "1", status=0)
        build, measure = (server.perfctl("task", "log", task["id"]).stdout
                          for task in server.rows("tasks", session, order="id")[:2])
        assert "redis-benchmark" in build and "Served: " in build
        assert re.search("Preload: /.*libmimalloc", measure) and "Batch: 64" in measure


def test_a_server_that_just_dies_of_its_stop_signal_is_trained_too(shared_home, tmp_path):
    with ToyServer(shared_home, tmp_path / "a server") as server:
        server.configure(mode="has-no-handler")
        server.write("perfctl.tuning.yaml", "pgo: true\n")
        server.commit()
        session = server.start("--target-tps", "1", status=0)
        assert any("PGO trained on" in note for note in session["notes"])


def test_what_is_in_use_is_skipped(app):
    app.replace("Makefile", "-O2", "-O3 -flto")
    app.replace("Makefile", "-ldl", "-ldl -Wl,--no-as-needed -l:libjemalloc.so.2")
    app.choose("{skip: [pgo]}")
    session = app.start()
    why = skipped(session)
    assert len(why) == len(session["tunings"])
    assert why["o3"] == why["lto"] == "already in use by the project's build"
    assert why["mimalloc"] == why["huge-pages"] == "the program already uses jemalloc"
    assert "does not apply" in why["one-codegen-unit"]
    assert re.search(r"lto, o3: already in use", app.perfctl("report").stdout)


@pytest.mark.long
@pytest.mark.parametrize("command, name, words", [
    ("make CC=\"gcc -static -w\"", "mimalloc", "not a dynamically linked program"),
    ("cp app.sh app && chmod +x app", "lto", "runs no gcc, clang or rustc"),
], ids=["static", "script"])
def test_what_cannot_work_is_skipped(app, command, name, words):
    app.replace("main.c", "Dl_info allocator;", "Dl_info allocator = {0};")
    app.write("app.sh", "#!/bin/sh\necho 'Average TPS: 5, State: 1'\n")
    app.build_with(command)
    app.choose(name)
    assert words in skipped(app.start())[name]


def test_allocators_are_skipped_for_a_collected_heap(app):
    # The section that marks a Go program, which is linked dynamically once it imports `net`.
    app.replace("main.c", "int answer(void);", "int answer(void);\n"
                '__attribute__((used, section(".go.buildinfo"))) static char mark = 1;')
    app.choose("[mimalloc, huge-pages]")
    why = skipped(app.start())
    assert why["mimalloc"] == why["huge-pages"] == "the program's heap is Go's, not malloc's"


def test_optimization_comes_first_in_a_build_without_it(app):
    app.replace("Makefile", "-O2 ", "")
    app.replace("main.c", "/* more */", "\n#ifdef __OPTIMIZE__\ntps *= 4;\n#endif")
    app.commit()
    assert in_file(app, app.start("--target-gain", "100%", status=0)) == ["o3: true"]


@pytest.mark.long
def test_flags_that_change_nothing_cost_no_runs(app):
    app.replace("Makefile", "-O2", "-O3")
    app.configure("binary: app", "binary: app, trace_command: 'false'")
    app.choose("o3")
    assert tunings_of(app.start())["o3"]["reason"] == "same_binary"


@pytest.mark.long
def test_allocators_come_first_when_allocation_is_hot(app):
    app.replace("main.c", "/* more */", "for (int i = 0; i < 2000000; i++) {\n"
                "void *volatile block = malloc(2000); free(block); }")
    app.commit()
    session = app.start("--target-gain", "20%", status=0)
    if any("no samples" in note for note in session["notes"]):
        pytest.skip("needs perf")
    assert [t["name"] for t in session["tunings"]][:3] == ["mimalloc", "tcmalloc", "jemalloc"]
    assert in_file(app, session) == ["mimalloc: true"]
    package, library = re.search(r"Install (\S+), and start the program with\s+`LD_PRELOAD=(\S+)`",
                                 app.git("log", session["branch"])).groups()
    assert f"/{library}\n" in run("dpkg-query", "--listfiles", package).stdout


def test_a_preload_that_does_not_load_is_a_failure(app, tmp_path):
    fake = tmp_path / "lib"
    fake.mkdir()
    run("gcc", "-shared", "-o", fake / "libmimalloc.so", app.path / "answer.c")
    app.choose("mimalloc")
    mimalloc = tunings_of(app.start(env={"LD_LIBRARY_PATH": str(fake)}))["mimalloc"]
    assert mimalloc["reason"] == "run_failed" and "did not load" in mimalloc["detail"]


@pytest.mark.parametrize("file, old, new, words", [
    ("main.c", "int answer(void);", "int answer(void);\nvoid *__libc_malloc(size_t);\n"
     "void *malloc(size_t size) { return __libc_malloc(size); }", "a malloc of its own"),
    ("perfctl.yaml", '"{binary}"', '"test -x {binary} && ./app"', "never started {binary}"),
], ids=["own malloc", "bypassed"])
def test_a_preload_without_effect_is_a_failure(app, file, old, new, words):
    app.replace(file, old, new)
    assert words in app.compare_with("jemalloc: true\n", status=1).stderr


def test_a_broken_tuning_file_is_named_with_its_line(app):
    stderr = app.compare_with("lto: true\nfast-math: true\n", status=1).stderr
    for text in (stderr, app.perfctl("check-config").stderr):
        assert "perfctl.tuning.yaml:2: `fast-math` is not a tuning" in text


@pytest.mark.long
def test_inconclusive_tunings_are_tried_together(app, tmp_path):
    """Either alone wins and loses by turns."""
    app.replace("main.c", "/* more */", f"""
    const int swapped = !has(allocator.dli_fname, "libc.so");
    FILE *turns = fopen("{tmp_path}/turns", "a");
    if (lto != swapped) fputc('.', turns);
    tps = lto && swapped ? 1500 : lto == swapped ? 1000 : ftell(turns) % 2 ? 800 : 1400;
    tps += has(allocator.dli_fname, "jemalloc") ? 50 : 0;""")
    app.share(tmp_path)
    app.configure("behavior:", "decision: {max_pairs: 10}\nbehavior:")
    app.choose("[lto, mimalloc, jemalloc]")
    session = app.start()
    found = tunings_of(session)
    assert in_file(app, session) == ["lto: true", "jemalloc: true"]
    assert found["lto"]["together_with"] == [found["jemalloc"]["number"]]
    assert found["mimalloc"]["status"] == "inconclusive"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
@pytest.mark.long
def test_native_is_for_the_measure_hosts_cpu_and_rounds_the_same(app):
    app.replace("main.c", "/* more */", """
#ifdef __SSE4_2__
    tps *= 2;
#endif
    volatile double x = 1 + 0x1p-30, y = -(1 + 0x1p-29);
    printf("State: %d\\n", x * x + y == 0);""")
    app.choose("[native]")
    session = app.start()
    assert ratio(session) == approx(2)
    assert re.fullmatch(r"native: x86-64-v\d\S*", in_file(app, session)[0])
    assert "-march=x86-64-v" in tunings_of(session)["native"]["keep"]


@pytest.mark.long
def test_paths_may_hold_spaces(folder, tmp_path):
    (folder / "my home").mkdir()
    os.chmod(folder / "my home", 0o755)
    with Home(folder / "my home") as home, Tunable(home, tmp_path / "my app", "in here") as app:
        result = json.loads(app.compare_with("pgo: true\ntcmalloc: true\n").stdout)
    assert result["gain_pct"] == approx(100 * (PGO * TCMALLOC - 1))


@pytest.mark.long
@pytest.mark.skipif(os.geteuid() != 0 or platform.machine() != "x86_64",
                    reason="needs root on x86-64, to show an agent another /proc/cpuinfo")
def test_a_measure_host_of_another_kind(folder):
    (folder / "cpuinfo").write_text("model name\t: Old Timer\nflags\t\t: sse2 aes\n")
    disguise = ["unshare", "--mount", "sh", "-c",
                f'mount --bind {folder}/cpuinfo /proc/cpuinfo && exec "$@"', "-"]
    with Fleet(folder) as fleet:
        fleet.add_agent("builder", "build,trace")
        fleet.add_agent("bench", "measure", prefix=disguise)
        with Tunable(fleet.add_user("ada"), folder / "app") as app:
            app.replace("main.c", "/* more */", "\n#if defined __AES__ && !defined __SSE4_2__\n"
                        "tps *= 2;\n#endif")
            app.choose("[native, lto, tcmalloc]")
            session = app.start()
            assert in_file(app, session) == ["lto: true", "native: x86-64+aes", "tcmalloc: true"]
            assert ratio(session) == approx(2 * LTO * TCMALLOC)
            assert not any("another kind" in note for note in session["notes"])

            app.replace("Makefile", "-O2", "-O2 -march=native")
            app.configure("[native, lto, tcmalloc]", "false")
            assert any("own -march=native" in note and "Old Timer" in note
                       for note in app.start()["notes"])
