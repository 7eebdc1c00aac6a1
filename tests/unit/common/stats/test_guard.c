/* The guards' rule on made-up noise, looked at as the loop does. */
#include "unit.h"

#include "stats/guard.h"

#include <math.h>

enum {
    TRIALS = 300
};

typedef struct {
    double passed; /* the share of trials */
    double pairs;  /* their mean */
} Tally;

static double normal(GRand *random)
{
    const double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

/* `results` metrics with `noise` in each pair, of which the first truly gets worse by `loss`. */
static Tally simulate(double loss, double limit, double noise, unsigned results)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Decision decision = DECISION_DEFAULT;
    decision.false_accept /= results;
    g_autofree double *losses = g_new(double, (size_t)results *decision.max_pairs);
    Tally tally = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        for (size_t i = 0; i < (size_t)results * decision.max_pairs; i++) {
            losses[i] = noise * normal(random) + (i < decision.max_pairs ? log1p(loss) : 0);
        }
        size_t count = verdict_fewest_pairs(&decision);
        bool passes = true;
        for (size_t result = 0; result < results; result++) {
            const double *own = losses + result * decision.max_pairs;
            GuardOutcome outcome = GUARD_OPEN;
            while ((outcome = guard_judge(&decision, own, count, log1p(limit))) == GUARD_OPEN) {
                count = MIN(count + 4, decision.max_pairs);
            }
            passes = passes && (outcome == GUARD_WITHIN || outcome == GUARD_NOISY);
        }
        tally.passed += passes / (double)TRIALS;
        tally.pairs += (double)count / TRIALS;
    }
    print_message("%+g%% of %g%%, noise %g%%, %u results: %.1f%% pass in %.1f pairs\n", 100 * loss,
                  100 * limit, 100 * noise, results, 100 * tally.passed, tally.pairs);
    return tally;
}

TEST(what_is_far_below_its_limit_takes_no_more_pairs)
{
    const Tally tally = simulate(0, 0.25, 0.10, 1);
    assert_true(tally.passed > 0.999 && tally.pairs < 9);
    const Tally precise = simulate(0, 0.03, 0.015, 1);
    assert_true(precise.passed > 0.999 && precise.pairs < 9);
}

TEST(an_unchanged_metric_passes_though_the_noise_is_larger_than_its_limit)
{
    const Tally usual = simulate(0, 0.03, 0.05, 1);
    assert_true(usual.passed > 0.99 && usual.pairs < 18);
    assert_true(simulate(0, 0.03, 0.20, 1).passed > 0.85);
}

TEST(a_suite_is_held_no_more_often_than_one_result)
{
    assert_true(simulate(0, 0.03, 0.07, 10).passed > 0.97);
}

TEST(what_is_over_its_limit_or_at_it_does_not_pass)
{
    assert_true(simulate(2, 0.25, 0.20, 1).passed == 0);
    assert_true(simulate(0.10, 0.03, 0.07, 1).passed < 0.01);
    assert_true(simulate(0.25, 0.25, 0.10, 1).passed < 0.04);
    assert_true(simulate(0.06, 0.03, 0.20, 1).passed < 0.4);
}

TEST(what_is_near_its_limit_passes_once_it_is_shown_to_be_below)
{
    assert_true(simulate(0.20, 0.25, 0.03, 1).passed > 0.99);
}

TEST(three_pairs_are_judged_by_their_estimate)
{
    const Decision decision = {.rule = RULE_MEDIAN3, .false_accept = 0.01, .max_pairs = 3};
    const double losses[] = {0.30, 0.31, 0.29};
    assert_int_equal(guard_judge(&decision, losses, 3, 0.4), GUARD_WITHIN);
    assert_int_equal(guard_judge(&decision, losses, 3, 0.3), GUARD_UNCLEAR);
    assert_int_equal(guard_judge(&decision, losses, 3, 0.2), GUARD_OVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_far_below_its_limit_takes_no_more_pairs),
        cmocka_unit_test(an_unchanged_metric_passes_though_the_noise_is_larger_than_its_limit),
        cmocka_unit_test(a_suite_is_held_no_more_often_than_one_result),
        cmocka_unit_test(what_is_over_its_limit_or_at_it_does_not_pass),
        cmocka_unit_test(what_is_near_its_limit_passes_once_it_is_shown_to_be_below),
        cmocka_unit_test(three_pairs_are_judged_by_their_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
