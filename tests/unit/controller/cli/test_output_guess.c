#include "cli/setup/init.h"

#include "unit.h"

/* Two runs' output, and all that the guessed digest should take of it; NULL for no digest. */
static const struct {
    const char *first, *second, *checked;
} cases[] = {
    {"tool 1.2\nindexed 300 words, weight 1234, in 0.52 s\n",
     "tool 1.2\nindexed 300 words, weight 1234, in 0.55 s\n",
     "tool 1.2\nindexed 300\nweight 1234\n"},
    {"9592 primes in 120 ms\n", "9592 primes in 360 ms\n", "9592 primes\n"},
    {"n=100 best=9fe3 time=250\n", "n=100 best=9fe3 time=750\n", "n=100\nbest=9fe3\n"},
    {"took 3 ms, energy -0.169075\n", "took 4 ms, energy -0.169075\n", "energy -0.169075\n"},
    {"round 1: 5 ms\nround 1: total 1,234\n", "round 1: 6 ms\nround 1: total 1,234\n",
     "round 1: total 1,234\n"},
    {"round 1: 0 ms\nround 2: 5 ms\nsum 7\n", "round 1: 0 ms\nround 2: 6 ms\nsum 7\n", "sum 7\n"},
    {"took 1 s, checksum=ab12 pid 4001\n", "took 1 s, checksum=ab12 pid 4002\n", "checksum=ab12\n"},
    {"sum 7\nCPU time: 0.5 s\n", "sum 7\nCPU time: 0.5 s\n", "sum 7\n"},
    /* Data that has the look of a cost, or of a line that varies. */
    {"memory: 566Mi\ntimeout: 30s\nat: 25:61\n", "memory: 566Mi\ntimeout: 30s\nat: 25:61\n",
     "memory: 566Mi\ntimeout: 30s\nat: 25:61\n"},
    {"memory: 566Mi\nmemory: 1200 kB\n", "memory: 566Mi\nmemory: 1204 kB\n", "memory: 566Mi\n"},
    {"42\n17\n0.52\n", "42\n17\n0.55\n", "42\n17\n"},
    {"a\nb\nc\nd\ne\ntook 3 ms\n", "a\nb\nc\nd\ne\ntook 4 ms\n", "a\nb\nc\nd\ne\n"},
    {"time: 9 ms\ntime: 500 ms\n", "time: 9 ms\ntime: 500 ms\n", "time: 9 ms\ntime: 500 ms\n"},
    /* Banners. */
    {"bench v2.1\nRunning 3 benchmarks\nsort 5 ms\n",
     "bench v2.1\nRunning 3 benchmarks\nsort 6 ms\n", NULL},
    {"tool 1.2.3\nDone.\n", "tool 1.2.3\nDone.\n", NULL},
};

TEST(results_are_checked_and_costs_are_not)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Printed printed = {.outputs = {cases[i].first, cases[i].second}, .cpu_ns = 520000000};
        g_autofree char *digest = output_guess_digest(&printed);
        g_autofree char *checked = digest ? output_guess_matches(digest, cases[i].first) : NULL;
        assert_string_equal(checked ?: "no digest", cases[i].checked ?: "no digest");
    }
}

TEST(the_date_of_the_run_is_no_result)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *output = g_date_time_format(now, "Report of %F\nborn: 1999-03-04\n");
    g_autofree char *digest = output_guess_digest(&(Printed){.outputs = {output, output}});
    g_autofree char *checked = output_guess_matches(digest, output);
    assert_string_equal(checked, "born: 1999-03-04\n");
}

TEST(of_a_harness_only_a_checksum_printed_once_is_checked)
{
    const char *output = "goos: linux\nhash: 12\nhash: 12\nchecksum=9f\nPASS\n";
    g_autofree char *digest = output_guess_checksums(&(Printed){.outputs = {output, output}});
    g_autofree char *checked = output_guess_matches(digest, output);
    assert_string_equal(checked, "checksum=9f\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_checked_and_costs_are_not),
        cmocka_unit_test(the_date_of_the_run_is_no_result),
        cmocka_unit_test(of_a_harness_only_a_checksum_printed_once_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
