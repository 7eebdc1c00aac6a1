/* Histories of commits, each measured in pairs of recorded noise. */
#include "replay.h"

#include "stats/change_points.h"

enum {
    COMMITS = 40,
    PAIRS = 20,
    HISTORIES = 1000,
    POOL = 2000,
};

static const double LEAST_CHANGE = 0.01;

/* Comparisons of a program with itself. Each takes long to judge, so histories share them. */
typedef struct {
    Gain gains[POOL];
} Pool;

static Pool measure_pool(const char *noise, double scale, GRand *random)
{
    const Series series = series_load(noise, scale);
    Pool pool;
    for (size_t i = 0; i < POOL; i++) {
        size_t position = (size_t)g_rand_int_range(random, 0, SERIES_LENGTH);
        Pair pairs[PAIRS];
        for (size_t j = 0; j < PAIRS; j++) {
            const double first = series_next(&series, &position);
            const double second = series_next(&series, &position);
            pairs[j] = g_rand_boolean(random) ? (Pair){first, second} : (Pair){second, first};
        }
        pool.gains[i] = verdict_gain(&DECISION_DEFAULT, pairs, PAIRS);
    }
    return pool;
}

static Gain scaled(Gain gain, double ratio)
{
    return (Gain){(1 + gain.estimate) * ratio - 1, (1 + gain.low) * ratio - 1,
                  (1 + gain.high) * ratio - 1, gain.level};
}

typedef struct {
    unsigned exact, near, elsewhere;
} Tally;

/* Over many histories whose speed changes by `ratio` at commit `at`. */
static Tally replay(const Pool *pool, GRand *random, size_t count, size_t at, double ratio)
{
    Tally tally = {0};
    for (unsigned history = 0; history < HISTORIES; history++) {
        Gain points[COMMITS];
        double changes[COMMITS];
        for (size_t i = 0; i < count; i++) {
            points[i] = scaled(pool->gains[g_rand_int_range(random, 0, POOL)], i < at ? 1 : ratio);
        }
        change_points_find(points, count, LEAST_CHANGE, changes);
        for (size_t i = 0; i < count; i++) {
            const bool is_near = ratio != 1 && i + 2 >= at && i <= at + 2;
            tally.exact += !isnan(changes[i]) && is_near && i == at;
            tally.near += !isnan(changes[i]) && is_near;
            tally.elsewhere += !isnan(changes[i]) && !is_near;
        }
    }
    return tally;
}

TEST(recorded_noise_gives_few_false_change_points_and_hides_few_true_ones)
{
    const char *const noises[] = {"sort", "memory"};
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (size_t i = 0; i < G_N_ELEMENTS(noises); i++) {
        const Pool pool = measure_pool(noises[i], 1, random);
        const Tally flat = replay(&pool, random, COMMITS, 0, 1);
        const Tally brief = replay(&pool, random, 5, 0, 1);
        const Tally small = replay(&pool, random, COMMITS, COMMITS / 2, 0.95);
        const Tally clear = replay(&pool, random, COMMITS, COMMITS / 2, 0.9);
        const Tally newest = replay(&pool, random, COMMITS, COMMITS - 1, 0.8);
        print_message("%s, of %d histories: false %u, and %u in short ones; -5%% found %u; -10%% "
                      "placed exactly %u; -20%% in the newest commit %u\n",
                      noises[i], HISTORIES, flat.elsewhere, brief.elsewhere, small.near,
                      clear.exact, newest.exact);
        assert_in_range(flat.elsewhere + brief.elsewhere + clear.elsewhere, 0, HISTORIES / 25);
        assert_in_range(small.near, HISTORIES * 0.75, HISTORIES);
        assert_in_range(clear.exact, HISTORIES * 0.88, HISTORIES);
        assert_in_range(newest.exact, HISTORIES * 0.95, HISTORIES);
    }
}

TEST(precise_pairs_show_a_step_of_two_percent)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    const Pool pool = measure_pool("sort", 0.1, random);
    const Tally step = replay(&pool, random, COMMITS, COMMITS / 2, 0.98);
    print_message("-2%% placed exactly %u, false %u\n", step.exact, step.elsewhere);
    assert_in_range(step.exact, HISTORIES * 0.95, HISTORIES);
    assert_in_range(step.elsewhere, 0, HISTORIES / 100);
}

TEST(a_regression_and_its_revert_are_both_found_but_a_trifle_is_not)
{
    const double ratios[] = {1, 1, 0.5, 1, 1.004, 1.004};
    Gain points[G_N_ELEMENTS(ratios)];
    double changes[G_N_ELEMENTS(ratios)];
    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++) {
        points[i] = scaled((Gain){0}, ratios[i]);
    }
    change_points_find(points, G_N_ELEMENTS(points), LEAST_CHANGE, changes);
    assert_float_equal(changes[2], -0.5, 1e-6);
    assert_float_equal(changes[3], 1, 1e-6);
    assert_true(isnan(changes[0]) && isnan(changes[1]) && isnan(changes[4]) && isnan(changes[5]));
}

TEST(builds_that_scatter_more_than_their_runs_are_not_all_change_points)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    Gain points[COMMITS];
    double changes[COMMITS];
    for (size_t i = 0; i < COMMITS; i++) {
        points[i] = scaled((Gain){0, -0.001, 0.001, 0.98},
                           g_rand_double_range(random, 0.98, 1.02) * (i < 30 ? 1 : 1.1));
    }
    change_points_find(points, COMMITS, LEAST_CHANGE, changes);
    for (size_t i = 0; i < COMMITS; i++) {
        assert_int_equal(isnan(changes[i]) == 0, i == 30);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_noise_gives_few_false_change_points_and_hides_few_true_ones),
        cmocka_unit_test(precise_pairs_show_a_step_of_two_percent),
        cmocka_unit_test(a_regression_and_its_revert_are_both_found_but_a_trifle_is_not),
        cmocka_unit_test(builds_that_scatter_more_than_their_runs_are_not_all_change_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
