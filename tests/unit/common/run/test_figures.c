/* Units, goals, and the formats of harnesses. tests/e2e/test_harnesses.py runs the real ones. */
#include "unit.h"

#include "run/benchmark/benchmark.h"
#include "run/benchmark/preset.h"

#include <math.h>

typedef struct {
    Arena *arena;
    Benchmark *benchmark;
} Lab;

static void lab_clear(Lab *lab)
{
    arena_free(lab->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lab, lab_clear)

static Lab lab_open(BenchmarkSpec spec)
{
    Arena *arena = arena_new();
    Runner *runner = arena_keep(arena, runner_new(), (GDestroyNotify)runner_free);
    return (Lab){arena, arena_keep(arena, benchmark_new(runner, &spec, NULL),
                                   (GDestroyNotify)benchmark_free)};
}

static Measurement *printing(const Lab *lab, const char *output)
{
    Measurement *run = arena_array(lab->arena, Measurement, 1);
    const Job job = {.argv = (const char *const[]){"printf", "%s\\n", output, NULL}};
    assert_true(benchmark_run(lab->benchmark, &job, 0, run, NULL));
    return arena_keep(lab->arena, run, (GDestroyNotify)measurement_clear);
}

static void assert_figures(const char *metric, const char *output, const char *expected)
{
    g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = metric});
    const Measurement *run = printing(&lab, output);
    assert_string_equal(run->failure ?: "", "");
    g_autoptr(GString) found = g_string_new(NULL);
    FOR_EACH_READING (reading, run->figures) {
        if (reading->line != NULL) {
            g_string_append_printf(found, "%s=%g %s;", reading->metric, reading->value,
                                   reading->unit);
        }
    }
    assert_string_equal(found->str, expected);
    if (preset_find(metric) != NULL) {
        assert_string_equal(preset_recognize(output)->name, metric);
    }
}

TEST(the_unit_gives_the_rate_and_the_direction)
{
    const struct {
        const char *line; /* with its figure after a @ */
        double rate;
        const char *shown;
    } cases[] = {
        {"time: @2 ms", 500, "2.00 ms"},
        {"time: @2ms, 3 retries", 500, "2.00 ms"},
        {"took @250 µs", 4000, "250 µs"},
        {"took @250 ps", 4e9, "250 ps"},
        {"took @0.5 seconds.", 2, "0.500 seconds"},
        {"took @2 ms: 500 items", 500, "2.00 ms"},
        {"real 1m@40.0s", 0.01, "100 s"},
        {"real @1m40.0s", 0.01, "1.67 m"},
        {"1 ms @2 ms 3 ms", 500, "2.00 ms"},
        {"100 @400 ns/op 16 B/op", 2.5e6, "400 ns/op"},
        {"@4 s/it", 0.25, "4.00 s/it"},
        {"@2 ms per request", 500, "2.00 ms per request"},
        {"@16 B/op", 0.0625, "16.0 B/op"},
        {"@4 allocs/op", 0.25, "4.00 allocs/op"},
        {"peak @2 KiB", 1.0 / 2048, "2.00 KiB"},
        {"@1.5 MB/s", 1.5e6, "1.50 MB/s"},
        {"@2 GiB/sec", 2147483648, "2.00 GiB/sec"},
        {"@8 Mbit/s", 1e6, "8.00 Mbit/s"},
        {"@8 Gbps", 1e9, "8.00 Gbps"},
        {"@1.2 Mops/s", 1.2e6, "1.20 Mops/s"},
        {"@1.2 M ops/s", 1.2e6, "1.20 M ops/s"},
        {"@1.2k ops/s", 1200, "1,200 ops/s"},
        {"@3 ops/ms", 3000, "3.00 ops/ms"},
        {"@120 requests per minute", 2, "120 requests per minute"},
        {"@7 Keys/s", 7, "7.00 Keys/s"},
        {"@2 GFLOPS", 2e9, "2.00 GFLOPS"},
        {"@60 fps", 60, "60.0 fps"},
        {"time (ms): @2", 500, "2.00 ms"},
        {"elapsed_us=@250", 4000, "250 us"},
        {"{\"latency_ms\": @2}", 500, "2.00 ms"},
        {"ns/op: @400", 2.5e6, "400 ns/op"},
        {"Transfer/sec: @1.5MB", 1.5e6, "1.50 MB/s"},
        {"Requests/sec: @1.2 k", 1200, "1,200 Requests/sec"},
        {"latency: @4", 0.25, "4.00"},
        {"Average TPS: @950", 950, "950 TPS"},
        {"Average TPS: @950 ms total", 950, "950 TPS"},
        {"score @950 min 900 max 990", 950, "950 TPS"},
        {"score: @950 seconds: 3", 950, "950 TPS"},
        {"score=@950 s=3", 950, "950 TPS"},
        {"min: @950", 950, "950 TPS"},
        {"in 3 ms: @950 points", 950, "950 TPS"},
        {"@30 miles/gallon", 30, "30.0 TPS"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) parts = g_strsplit(cases[i].line, "@", 2);
        g_autofree char *start = g_regex_escape_string(parts[0], -1);
        g_autofree char *pattern = g_strconcat("^", start, "([0-9.]+)", NULL);
        g_autofree char *line = g_strjoinv("", parts);
        g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = pattern});
        const Measurement *run = printing(&lab, line);
        const RateText shown = rate_text(&run->unit, run->reading.value);
        if (!(fabs(run->reading.value / cases[i].rate - 1) < 1e-9) ||
            !g_str_equal(shown.text, cases[i].shown)) {
            fail_msg("'%s' was read as the rate %g, or %s", line, run->reading.value, shown.text);
        }
    }
}

static void assert_direction(const char *const *lines, bool lower_is_better)
{
    g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = "(42)"});
    g_autoptr(GString) wrong = g_string_new(NULL);
    for (; *lines != NULL; lines++) {
        const Measurement *run = printing(&lab, *lines);
        if (run->failure != NULL || run->unit.lower_is_better != lower_is_better) {
            g_string_append_printf(wrong, "%s\n", *lines);
        }
    }
    assert_string_equal(wrong->str, "");
}

TEST(a_rate_or_a_time_keeps_its_direction_however_it_is_spelled)
{
    static const char *const rates[] = {"Requests Per Second: 42",
                                        "OPS_PER_SEC=42",
                                        "ops / sec: 42",
                                        "ops-per-sec: 42",
                                        "opsPerSec: 42",
                                        "ops.per.sec=42",
                                        "events (per sec): 42",
                                        "per second: 42",
                                        "# / sec: 42",
                                        "ops_sec: 42",
                                        "mb_s=42",
                                        "tps_min: 42",
                                        "TPS (min): 42",
                                        "TPS (last minute): 42",
                                        "42 MB Per Second",
                                        "42 bytes/cycle",
                                        "Throughput: 42 MB",
                                        "speed (MB): 42",
                                        NULL};
    static const char *const costs[] = {"elapsedMs: 42",  "{\"totalTime\": 42}",
                                        "Time taken: 42", "time per request: 42",
                                        "time/ms: 42",    "time / ms: 42",
                                        "p99: 42",        "elapsed_min: 42",
                                        "request_ms: 42", "Seconds Per Request: 42",
                                        "42 cycles/byte", "generate: 42 MB",
                                        "total_sec: 42",  NULL};
    assert_direction(rates, false);
    assert_direction(costs, true);
}

TEST(a_rate_is_in_the_unit_that_its_pattern_spells)
{
    g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = "([0-9.,]+) MB/s"});
    const Measurement *run = printing(&lab, "1200 MB/s");
    assert_true(run->reading.value == 1200);
    assert_string_equal(rate_text(&run->unit, 1500).text, "1,500 MB/s");
    assert_figures("took (\\S+)", "took 1.5ms, p99: 3 ms", "time=1.5e+06 ns;p99=3e+06 ns;");
}

TEST(units_that_cannot_be_compared_are_refused)
{
    const char *cases[][3] = {
        {"1 ms", "1 MB", "refused"},      {"1 ms", "1", "refused"},
        {"1 ms", "1 ops/s", "refused"},   {"1 MB/s", "1 ops/s", "refused"},
        {"9 kfoo", "1 Mfoo", "refused"},  {"9 foo/s", "1 kfoo/s", "refused"},
        {"1 ns/op", "1 ns/B", "refused"}, {"1 ms", "1 s", NULL},
        {"9 kB/s", "1 MiB/s", NULL},      {"1 old", "1 new", NULL},
        {"900 ops/s", "1 kops/s", NULL},  {"900", "1 M", NULL},
    };
    g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = "^([0-9.]+)"});
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *problem =
            measurement_align(printing(&lab, cases[i][1]), printing(&lab, cases[i][0]));
        if ((problem != NULL) != (cases[i][2] != NULL)) {
            fail_msg("%s against %s: %s", cases[i][0], cases[i][1], problem ?: "accepted");
        }
    }
}

static const char SUITE[] =
    "BenchmarkSort/10-8 \t 5\t 100 ns/op\nBenchmarkSort/99-8 \t 5\t 400 ns/op\n"
    "BenchmarkSorted-8 \t 5\t 25 ns/op";

TEST(a_goal_picks_results)
{
    const struct {
        const char *goal;
        double ns;
    } cases[] = {{NULL, 100},   {"BenchmarkSort", 200},    {"BenchmarkSort*", 100},
                 {"*/99", 400}, {"BenchmarkSorted-8", 25}, {"BenchmarkSorted", 25}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = "go", .goal = cases[i].goal});
        assert_float_equal(1e9 / printing(&lab, SUITE)->reading.value, cases[i].ns, 1e-3);
    }
    g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = "go", .goal = "BenchmarkSortd"});
    assert_contains(printing(&lab, SUITE)->failure,
                    "it has BenchmarkSort/10, BenchmarkSort/99, BenchmarkSorted, cpu, memory");
}

TEST(a_result_may_not_vanish_and_a_new_one_gains_nothing)
{
    g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = "go"});
    const Measurement *baseline = printing(&lab, "BenchmarkA 5 100 ns/op\nBenchmarkB 5 400 ns/op");
    Measurement *more = printing(&lab, "BenchmarkNew 5 1 ns/op\nBenchmarkB 5 400 ns/op\n"
                                       "BenchmarkA 5 100 ns/op");
    assert_null(measurement_align(more, baseline));
    assert_float_equal(more->reading.value / baseline->reading.value, 1, 1e-6);
    g_autofree char *problem = measurement_align(printing(&lab, "BenchmarkA 5 9 ns/op"), baseline);
    assert_contains(problem, "no longer gives the result BenchmarkB");
}

TEST(a_forged_repeat_is_refused)
{
    g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = "go"});
    g_autofree char *problem =
        measurement_align(printing(&lab, "BenchmarkA 5 1 ns/op\nBenchmarkA 5 100 ns/op"),
                          printing(&lab, "BenchmarkA 5 100 ns/op"));
    assert_contains(problem, "gives 2 figures for BenchmarkA");
}

TEST(a_command_is_narrowed_to_the_goal)
{
    const char *cases[][4] = {
        {"go", "{binary} -test.run=xxx -test.bench '.' -test.cpu 1", "BenchmarkA/n=1",
         "{binary} -test.run '^$' -test.bench '^BenchmarkA$/^n=1(-[0-9]+)?$' -test.cpu 1"},
        {"go", "./bench.sh {binary}", "BenchmarkA", "none"},
        {"criterion", "'{binary}' --bench", "it's (1)", "'{binary}' '^it'\\''s \\(1\\)$' --bench"},
        {"libtest", "{binary} --bench", "a::b", "{binary} --exact 'a::b' --bench"},
        {"jmh", "java -jar b.jar -f 1", "A.b/10", "java -jar b.jar 'A\\.b$' -f 1"},
        {"pytest-benchmark", "python3 -m pytest -k all", "test_a[1]",
         "python3 -m pytest -k 'test_a[1]'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        g_ptr_array_add(names, (char *)cases[i][2]);
        g_autofree char *line = preset_narrow(preset_find(cases[i][0]), cases[i][1], names);
        assert_string_equal(line ?: "none", cases[i][3]);
    }
}

TEST(go_is_read)
{
    assert_figures("go",
                   "pkg: a\nBenchmarkX\nBenchmarkX-4   \t 10\t 30 ns/op\t 5 MB/s\t 8 B/op\n"
                   "BenchmarkX-4   \t 10\t 10 ns/op\nBenchmarkX-4   \t 10\t 11 ns/op\n"
                   "BenchmarkLoud-4 \tsetting up 3 rows\n      20\t 0.25 ns/op\n"
                   "pkg: b\nBenchmarkX-4   \t 10\t 7 ns/op\nPASS",
                   "BenchmarkX=11 ns/op;BenchmarkLoud=0.25 ns/op;b.BenchmarkX=7 ns/op;");
    assert_figures("go", "BenchmarkX \t 1\t 4 ns/op\nBenchmarkX-2 \t 1\t 3 ns/op",
                   "BenchmarkX=4 ns/op;BenchmarkX-2=3 ns/op;");
}

TEST(rust_is_read)
{
    assert_figures("libtest",
                   "test a::plain ... ignored\ntest a::old ... bench:       1,234 ns/iter (+/- 5)\n"
                   "test a::new   ... bench:       1,234.50 ns/iter (+/- 5.10) = 80 MB/s",
                   "a::old=1234 ns/iter;a::new=1234.5 ns/iter;");
    assert_figures("criterion",
                   "Benchmarking fib 20: Analyzing\n"
                   "fib 20                  time:   [990.10 ns 1.0020 µs 1.1000 µs]\n"
                   "                        change: [-1.0% +0.1% +1.2%] (p = 0.90 > 0.05)\n"
                   "a/name/that/is/too/long/for/it\n"
                   "                        time:   [250.00 ps 251.00 ps 252.00 ps]\n"
                   "                        thrpt:  [1.0 GiB/s 1.1 GiB/s 1.2 GiB/s]\n"
                   "                 change:\n"
                   "                        time:   [-2.0% -1.0% +0.5%] (p = 0.20 > 0.05)\n"
                   "slow                    time:   [1.4000 s 1.5000 s 1.6000 s]",
                   "fib 20=1002 ns;a/name/that/is/too/long/for/it=0.251 ns;slow=1.5e+09 ns;");
}

TEST(jmh_is_read)
{
    assert_figures("jmh",
                   "Iteration   1: 12.000 ops/ms\n"
                   "Benchmark                 (size)   Mode  Cnt    Score   Error   Units\n"
                   "o.s.Sorts.quick               10  thrpt   25  120.500 ± 1.000  ops/ms\n"
                   "o.s.Sorts.quick:gc.alloc      10  thrpt   25    3.000 ± 0.100  MB/sec\n"
                   "o.s.Sorts.quick               10   avgt    5    8,250 ? 0,100   us/op\n"
                   "o.s.Sorts.once               N/A     ss         2.000           ms/op",
                   "Sorts.quick/10=120500 ops/s;Sorts.quick/10 (ns/op)=8250 ns/op;"
                   "Sorts.once=2e+06 ns/op;");
    assert_figures(
        "jmh",
        "[info] done\n[\n {\"benchmark\": \"org.sample.Sorts.quick\", \"params\": {\"size\": "
        "\"10\"},\n\"primaryMetric\": {\"score\": 2.5, \"scoreUnit\": \"ms/op\"}}\n]",
        "Sorts.quick/10=2.5e+06 ns/op;");
}

TEST(latencies_are_read)
{
    assert_figures("wrk",
                   "    Latency   635.91us    0.89ms  12.92ms   93.69%\n  Latency Distribution\n"
                   "     50%  250.00us\n     99%    1.20s \nRequests/sec: 748.53",
                   "throughput=748.53 1/s;latency=635910 ns;p50=250000 ns;p99=1.2e+09 ns;");
    assert_figures("redis-benchmark",
                   "\"SET\",\"100.00\",\"1.0\",\"0.1\",\"0.5\",\"2.0\",\"3.0\",\"9.0\"\n"
                   "\"GET\",\"300.00\",\"1.0\",\"0.1\",\"0.5\",\"2.0\",\"5.0\",\"9.0\"",
                   "throughput=150 1/s;latency=1e+06 ns;p50=500000 ns;p95=2e+06 ns;p99=4e+06 ns;");
}

TEST(p99_is_read_whatever_the_metric)
{
    const char *cases[][2] = {
        {"wall", "echo p99: 7 ms; seq 400000"},
        {"wall", "seq 400000; echo p99: 7 ms"},
        {"wall", "echo '  99%  7.00ms'; echo Requests/sec: 5"},
        {"sec: (\\d+)", "echo '  99%  7.00ms'; echo Requests/sec: 5"},
        {"GET\",\"(\\d+)", "echo '\"GET\",\"5\",\"1\",\"1\",\"1\",\"1\",\"7\",\"9\"'"},
        {"second: (\\d+)", "echo events per second: 5; echo '  99th percentile: 7.00'"},
        {"pgbench", "echo 'tps = 5 (without)'; echo p99: 7 ms"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Lab) lab = lab_open((BenchmarkSpec){.metric = cases[i][0]});
        g_auto(Measurement) run = {0};
        assert_true(benchmark_run(lab.benchmark, &(Job){.line = cases[i][1]}, 0, &run, NULL));
        const Reading *p99 = readings_find(run.figures, "p99", false);
        assert_non_null(p99);
        assert_float_equal(p99->value, 7e6, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_unit_gives_the_rate_and_the_direction),
        cmocka_unit_test(a_rate_or_a_time_keeps_its_direction_however_it_is_spelled),
        cmocka_unit_test(a_rate_is_in_the_unit_that_its_pattern_spells),
        cmocka_unit_test(units_that_cannot_be_compared_are_refused),
        cmocka_unit_test(a_goal_picks_results),
        cmocka_unit_test(a_result_may_not_vanish_and_a_new_one_gains_nothing),
        cmocka_unit_test(a_forged_repeat_is_refused),
        cmocka_unit_test(a_command_is_narrowed_to_the_goal),
        cmocka_unit_test(go_is_read),
        cmocka_unit_test(rust_is_read),
        cmocka_unit_test(jmh_is_read),
        cmocka_unit_test(latencies_are_read),
        cmocka_unit_test(p99_is_read_whatever_the_metric),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
