#include "cli/setup/init.h"

#include "unit.h"

/* Two runs' output, and all that the guessed digest should take of it; NULL for no digest. */
static const struct {
    const char *first, *second, *checked;
} cases[] = {
    {"tool 1.2\nindexed 300 words, weight 1234, in 0.52 s\n",
     "tool 1.2\nindexed 300 words, weight 1234, in 0.55 s\n",
     "tool 1.2\nindexed 300\nweight 1234\n"},
    {"9592 primes in 120 ms\n", "9592 primes in 120 ms\n", "9592 primes\n"},
    {"n=100 best=9fe3 time=250\n", "n=100 best=9fe3 time=250\n", "n=100\nbest=9fe3\n"},
    {"took 3 ms, energy -0.169075\n", "took 4 ms, energy -0.169075\n", "energy -0.169075\n"},
    {"round 1: 5 ms\nround 1: total 1,234\n", "round 1: 6 ms\nround 1: total 1,234\n",
     "total 1,234\n"},
    {"took 1 s, checksum=ab12 pid 4001\n", "took 1 s, checksum=ab12 pid 4002\n", "checksum=ab12\n"},
    {"Peak memory used: 1234\nran 5 ms at 100% with 512 kB, user 0.50\n",
     "Peak memory used: 1234\nran 6 ms at 100% with 512 kB, user 0.50\n", NULL},
    {"Started 2024-01-02 10:11:12\nrate 500 ops/s\n",
     "Started 2024-01-02 10:11:12\nrate 500 ops/s\n", NULL},
};

TEST(results_are_checked_and_costs_are_not)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *digest = output_guess_digest(cases[i].first, cases[i].second);
        g_autofree char *checked = digest ? output_guess_matches(digest, cases[i].first) : NULL;
        assert_string_equal(checked ?: "no digest", cases[i].checked ?: "no digest");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_are_checked_and_costs_are_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
