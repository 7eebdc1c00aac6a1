#include "unit.h"

#include "base/files.h"
#include "run/benchmark/benchmark.h"
#include "run/benchmark/scanner.h"
#include "run/pattern.h"

#include <math.h>
#include <unistd.h>

static Measurement measure(const BenchmarkSpec *spec, const char *line)
{
    g_autoptr(Runner) runner = runner_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Benchmark) benchmark = benchmark_new(runner, spec, &error);
    assert_no_error(error);
    Measurement measurement = {0};
    benchmark_run(benchmark, &(Job){.line = line}, 7, &measurement, &error);
    assert_no_error(error);
    return measurement;
}

/* Scans `output` as if it came in pieces of `piece` bytes. */
static Measurement scan(const char *metric, const char *digest, const char *output, size_t piece)
{
    g_autoptr(GRegex) metric_regex = pattern_for_metric(metric, NULL);
    g_autoptr(GRegex) digest_regex = pattern_for_digest(digest, NULL);
    g_autoptr(Arena) arena = arena_new();
    Scanner *scanner = scanner_new(arena, metric_regex, digest_regex);
    const size_t length = strlen(output);
    for (size_t done = 0; done < length; done += piece) {
        scanner_read(scanner, STREAM_OUT, output + done, MIN(piece, length - done));
    }
    Measurement measurement = {0};
    assert_true(scanner_finish(scanner, &measurement.reading, &measurement.digest, NULL));
    return measurement;
}

static void assert_reads(const char *metric, const char *output, double value, bool ambiguous)
{
    for (size_t piece = 1; piece <= 1000; piece *= 1000) {
        g_auto(Measurement) run = scan(metric, "x", output, piece);
        if (!(fabs(run.reading.value / value - 1) < 1e-12) || run.reading.ambiguous != ambiguous) {
            fail_msg("'%s' in '%s' was read as %.17g", run.reading.text, output, run.reading.value);
        }
    }
}

TEST(numbers_are_read_as_people_print_them)
{
    const struct {
        const char *text;
        double value;
        bool ambiguous;
    } cases[] = {
        {"13,967,756.30", 13967756.3, false},
        {"13.967.756,30", 13967756.3, false},
        {"1,39,67,756", 13967756, false},
        {"13'967'756.3", 13967756.3, false},
        {"13\u202f967,5 tx/s", 13967.5, false},
        {"1_000", 1000, false},
        {"1.2e4", 12000, false},
        {"1.234E+04", 12340, false},
        {"1,234e3", 1234, false},
        {"5e-2", 0.05, false},
        {"1.5k tx/s", 1500, false},
        {"1.5MB/s", 1.5, false},
        {"14,233", 14233, true},
        {"14.233", 14.233, true},
        {"0,233", 0.233, false},
        {"1423,300", 1423.3, false},
        {"14,23", 14.23, false},
        {".5", 0.5, false},
        {"950.", 950, false},
        {"950, p99 3", 950, false},
        {"950 100", 950, false},
        {"950errors", 950, false},
        {"\033[1;32m9\033[0m\033(B50\033[m", 950, false},
        {"\033]8;;http://x\033\\950\033]8;;\a", 950, false},
        {"1\rAverage TPS: 2\r\nAverage TPS: 3\r\n", 3, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *output = g_strconcat("50%\r\033[KAverage TPS: ", cases[i].text, NULL);
        assert_reads(METRIC_DEFAULT, output, cases[i].value, cases[i].ambiguous);
    }
}

TEST(a_group_grows_to_the_whole_number_unless_the_pattern_bounds_it)
{
    assert_reads("(\\d+) ops", "did 1,234.5 ops", 1234.5, false);
    assert_reads("([0-9.]+) ops", "did 1.2e-4 ops", 1.2e-4, false);
    assert_reads("(?<rate>\\d+) ops", "run-5 ops", 5, false);
    assert_reads("^total,(\\d+),", "total,100,200", 100, false);
    assert_reads("^rate (.*)$", "10%\rrate 13 967 756\r\n", 13967756, false);
    assert_reads("\\(all\\)\n[(]*(?:tps|qps) (\\S+)", "(all)\nqps 7", 7, false);
}

TEST(an_unusable_metric_fails_the_run)
{
    const char *cases[][2] = {
        {"0", "'0' as its metric, which is not above zero"},
        {"-5.5", "'-5.5' as its metric, which is not above zero"},
        {"NaN", "'NaN' as its metric, which is not a number"},
        {"-nan", "not a number"},
        {"inf", "not a number"},
        {"1e999", "not a number"},
        {"1.2.3", "not a number"},
        {"1,23,4", "not a number"},
        {"...", "not a number"},
    };
    const BenchmarkSpec spec = {.metric = METRIC_DEFAULT};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line =
            g_strconcat("echo Average TPS: 9; echo Average TPS: ", cases[i][0], NULL);
        g_auto(Measurement) run = measure(&spec, line);
        assert_int_equal(run.outcome, RUN_FAILED);
        assert_contains(run.failure, cases[i][1]);
    }
    g_auto(Measurement) silent = measure(&spec, "echo hello");
    assert_contains(silent.failure, "nothing that matches the metric '" METRIC_DEFAULT "'");
    assert_contains(silent.failure, "`wall` times the run)\nhello");
    g_auto(Measurement) crashed = measure(&spec, "echo Average TPS: 9; exit 1");
    assert_int_equal(crashed.outcome, RUN_FAILED);
}

TEST(stdout_goes_before_stderr)
{
    const BenchmarkSpec spec = {.metric = "tps (\\d+)"};
    g_auto(Measurement) both = measure(&spec, "echo tps 1; echo a tps 2 b; echo tps 3 >&2");
    assert_true(both.reading.value == 2 && both.reading.matches == 3);
    assert_string_equal(both.reading.line, "a tps 2 b");
    g_auto(Measurement) alone = measure(&spec, "echo tps ${#PERFCTL_PADDING} >&2");
    assert_true(alone.reading.value == 7);
}

TEST(wall_is_transactions_a_second)
{
    g_auto(Measurement) run =
        measure(&(BenchmarkSpec){.metric = METRIC_WALL, .transactions = 50}, "sleep 0.02");
    assert_true(run.usage.wall_ns >= 20e6);
    assert_true(fabs(run.reading.value * run.usage.wall_ns / 50e9 - 1) < 1e-9);
}

TEST(the_digest_covers_every_match_and_only_its_groups)
{
    const char *pattern = "at \\d+ hash (\\w+)";
    g_auto(Measurement) first = scan("(x)", pattern, "at 1 hash ab\nat 2 hash c\n", 3);
    g_auto(Measurement) same = scan("(x)", pattern, "at 7 hash ab\r\nnoise\nat 9 hash c", 99);
    g_auto(Measurement) other = scan("(x)", pattern, "at 1 hash a\nat 2 hash bc\n", 99);
    assert_string_equal(first.digest.excerpt, "ab\nc");
    assert_string_equal(first.digest.hash, same.digest.hash);
    assert_string_not_equal(first.digest.hash, other.digest.hash);
}

TEST(long_output_loses_no_match_at_a_window_edge)
{
    enum {
        LINES = 180000
    };
    g_autoptr(GString) output = g_string_new(NULL);
    for (int i = 1; i <= LINES; i++) {
        g_string_append_printf(output, "tps %d %090d;", i, i);
    }
    g_auto(Measurement) first = scan("tps (\\d+)", "tps [^;]*;", output->str, 65536);
    g_auto(Measurement) same = scan("tps (\\d+)", "tps [^;]*;", output->str, 999983);
    assert_true(first.reading.value == LINES && first.reading.matches == LINES);
    assert_int_equal(first.digest.matches, LINES);
    assert_string_equal(first.digest.hash, same.digest.hash);
    output->str[output->len - 5000] ^= 1;
    g_auto(Measurement) other = scan("tps (\\d+)", "tps [^;]*;", output->str, 65536);
    assert_string_not_equal(first.digest.hash, other.digest.hash);
}

TEST(bad_patterns_name_their_fault)
{
    const char *cases[][2] = {
        {"TPS", "has 0 groups"}, {"(a)(b)", "has 2 groups"}, {"(a", "missing terminating )"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(metric_check(cases[i][0], &error));
        assert_int_equal(error_kind(error), ERROR_INPUT);
        assert_contains(error->message, cases[i][1]);
    }
    assert_true(metric_check(METRIC_WALL, NULL) && digest_check("a", NULL));
    assert_false(digest_check("[", NULL) || digest_check("", NULL));
}

/* In place, since the watch keeps its files open. */
static void put(const char *root, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    assert_true(files_make_folder(folder, 0700, NULL));
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

TEST(host_state_is_read_where_the_host_tells)
{
    g_autoptr(Scratch) root = scratch_new(g_get_tmp_dir(), NULL);
    g_autoptr(HostWatch) blind = host_watch_new(root, 3);
    host_watch_start(blind);
    const HostState unknown = host_watch_stop(blind);
    assert_true(isnan(unknown.steal_pct) && isnan(unknown.cpu_pressure_pct) && isnan(unknown.load));
    assert_true(unknown.stolen_ns == 0 && *unknown.governor == '\0');

    put(root, "proc/stat", "cpu  100 0 100 5000 7 0 0 10 0 0\ncpu0 1\n");
    put(root, "proc/pressure/cpu", "some avg10=0.00 total=1000\nfull total=0\n");
    put(root, "proc/loadavg", "1.50 0.1 0.1 1/2 3\n");
    put(root, "sys/devices/system/cpu/cpu3/cpufreq/scaling_governor", "performance\n");
    g_autoptr(HostWatch) watch = host_watch_new(root, 3);
    host_watch_start(watch);
    put(root, "proc/stat", "cpu  150 0 125 9000 9 0 0 35 0 0\ncpu0 1\n");
    put(root, "proc/pressure/cpu", "some avg10=0.00 total=1010\nfull total=0\n");
    const HostState host = host_watch_stop(watch);
    assert_float_equal(host.steal_pct, 25, 1e-6);
    assert_true(host.cpu_pressure_pct > 0 && host.cpu_pressure_pct <= 100 && host.load == 1.5);
    assert_string_equal(host.governor, "performance");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_as_people_print_them),
        cmocka_unit_test(a_group_grows_to_the_whole_number_unless_the_pattern_bounds_it),
        cmocka_unit_test(an_unusable_metric_fails_the_run),
        cmocka_unit_test(stdout_goes_before_stderr),
        cmocka_unit_test(wall_is_transactions_a_second),
        cmocka_unit_test(the_digest_covers_every_match_and_only_its_groups),
        cmocka_unit_test(long_output_loses_no_match_at_a_window_edge),
        cmocka_unit_test(bad_patterns_name_their_fault),
        cmocka_unit_test(host_state_is_read_where_the_host_tells),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
