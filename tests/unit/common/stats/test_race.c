/* Races on made-up pairs, fed as the loop feeds them. */
#include "unit.h"

#include "stats/race.h"

#include <math.h>

enum {
    TRIALS = 400,
    MOST_PAIRS = 24,
    MOST_RACERS = 12,
};

typedef struct {
    double wins[MOST_RACERS];  /* shares of the trials */
    double pairs[MOST_RACERS]; /* means */
} Tally;

static double normal(GRand *random)
{
    const double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

/* Later racers have smaller diffs. */
static Tally simulate(const double *gains, size_t count, double noise)
{
    const RaceTerms terms = {.min_gain = 0.01, .tie = 0.02, .max_pairs = MOST_PAIRS};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Tally tally = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        Pair pairs[MOST_RACERS][MOST_PAIRS];
        Racer racers[MOST_RACERS];
        for (size_t i = 0; i < count; i++) {
            racers[i] = (Racer){pairs[i], .size = (unsigned)(count - i)};
        }
        RaceState state;
        while ((state = race_judge(&terms, racers, count)).pairs > 0) {
            for (size_t i = 0; i < count; i++) {
                while (racers[i].is_in && racers[i].count < state.pairs) {
                    pairs[i][racers[i].count++] =
                        (Pair){1, (1 + gains[i]) * exp(noise * normal(random))};
                }
            }
        }
        tally.wins[state.winner] += 1.0 / TRIALS;
        for (size_t i = 0; i < count; i++) {
            tally.pairs[i] += (double)racers[i].count / TRIALS;
        }
    }
    return tally;
}

TEST(the_best_wins_and_clear_losers_stop_at_the_first_look)
{
    const Tally tally = simulate((double[]){0.20, 0.12, -0.10}, 3, 0.05);
    assert_true(tally.wins[0] > 0.97);
    assert_true(tally.pairs[2] < 3.1);
    assert_true(tally.pairs[1] > 4 && tally.pairs[1] < 10);
}

TEST(among_equals_the_smallest_diff_wins)
{
    assert_true(simulate((double[]){0.20, 0.20, 0.20}, 3, 0.05).wins[2] > 0.85);
    const Tally quiet = simulate((double[]){0.21, 0.20}, 2, 0);
    assert_true(quiet.wins[1] > 0.999);
    assert_true(quiet.pairs[0] < 3.001);
}

TEST(a_smaller_diff_without_a_gain_is_no_equal)
{
    assert_true(simulate((double[]){0.02, 0.005}, 2, 0).wins[0] > 0.999);
}

TEST(a_field_without_promise_ends_at_once)
{
    assert_true(simulate((double[]){-0.2, -0.2, -0.2}, 3, 0.03).pairs[0] < 3.1);
}

TEST(a_large_field_costs_a_fraction_of_measuring_all)
{
    const double gains[MOST_RACERS] = {0.10};
    const Tally tally = simulate(gains, MOST_RACERS, 0.05);
    double pairs = 0;
    for (size_t i = 0; i < MOST_RACERS; i++) {
        pairs += tally.pairs[i];
    }
    assert_true(tally.wins[0] > 0.95);
    assert_true(pairs < MOST_RACERS * MOST_PAIRS / 4.0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_wins_and_clear_losers_stop_at_the_first_look),
        cmocka_unit_test(among_equals_the_smallest_diff_wins),
        cmocka_unit_test(a_smaller_diff_without_a_gain_is_no_equal),
        cmocka_unit_test(a_field_without_promise_ends_at_once),
        cmocka_unit_test(a_large_field_costs_a_fraction_of_measuring_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
