#include "replay.h"

#include "stats/verdict.h"

enum {
    MOST_PAIRS = 60,
    MOST_FAMILY_PAIRS = 200,
};

static const char *const SERIES[] = {"sort", "memory"};
static const double QUIET = 0.1;

typedef struct {
    double shares[VERDICT_INCONCLUSIVE + 1];
    double covered; /* the share of intervals that hold the truth */
    double median_pairs;
} Outcome;

static void check_consistency(const Decision *decision, const Verdict *verdict)
{
    const Gain *gain = &verdict->gain;
    assert_true(isfinite(gain->low) && isfinite(gain->high));
    assert_true(gain->low <= gain->estimate && gain->estimate <= gain->high);
    if (decision->rule == RULE_PAIRED) {
        const VerdictKind kind = verdict->kind;
        assert_true(kind != VERDICT_FASTER ||
                    (gain->low >= 0 && gain->estimate > decision->min_gain));
        assert_true(kind != VERDICT_SLOWER ||
                    (gain->high <= 0 && gain->estimate < -decision->min_gain));
        assert_true(kind != VERDICT_NO_GAIN || gain->high <= decision->min_gain + 1e-12);
        assert_true(kind != VERDICT_INCONCLUSIVE || verdict->pairs_needed > verdict->pairs);
    }
}

static void draw_pairs(const Series *series, double gain, GRand *random, Pair *pairs, size_t count)
{
    size_t position = g_rand_int(random);
    for (size_t k = 0; k < count; k++) {
        const double runs[] = {series_next(series, &position), series_next(series, &position)};
        const bool swapped = g_rand_boolean(random);
        pairs[k] = (Pair){runs[swapped], runs[!swapped] * (1 + gain)};
    }
}

static Outcome replay(const Decision *decision, const Series *series, double gain, unsigned times)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree double *lengths = g_new(double, times);
    Outcome outcome = {0};
    for (unsigned i = 0; i < times; i++) {
        Pair pairs[MOST_PAIRS];
        draw_pairs(series, gain, random, pairs, MOST_PAIRS);
        const Verdict verdict = verdict_judge(decision, pairs, MOST_PAIRS);
        check_consistency(decision, &verdict);
        outcome.shares[verdict.kind] += 1.0 / times;
        outcome.covered += (verdict.gain.low <= gain && gain <= verdict.gain.high) / (double)times;
        lengths[i] = verdict.pairs;
    }
    outcome.median_pairs = summary_median(lengths, times);
    print_message(
        "gain %+.2g%%: faster %.2f%%, slower %.2f%%, no_gain %.1f%%, covered %.1f%%, %g pairs\n",
        100 * gain, 100 * outcome.shares[VERDICT_FASTER], 100 * outcome.shares[VERDICT_SLOWER],
        100 * outcome.shares[VERDICT_NO_GAIN], 100 * outcome.covered, outcome.median_pairs);
    return outcome;
}

static void assert_foreseen(const Series *series, double gain, const Outcome *outcome)
{
    const double noise = summary_noise(series->values, SERIES_LENGTH);
    const double foreseen = verdict_pairs_needed(&DECISION_DEFAULT, noise, gain);
    print_message("  noise %.1f%%, foreseen %g pairs\n", 100 * noise, foreseen);
    assert_true(fabs(log(foreseen / outcome->median_pairs)) < log(1.35));
}

TEST(an_unchanged_program_is_rarely_called_changed)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SERIES); i++) {
        const Series series = series_load(SERIES[i], 1);
        const Outcome outcome = replay(&DECISION_DEFAULT, &series, 0, 3000);
        assert_true(outcome.shares[VERDICT_FASTER] <= 0.01 &&
                    outcome.shares[VERDICT_SLOWER] <= 0.01);
        assert_true(outcome.covered >= 0.98);
    }
}

TEST(gains_and_losses_are_found_soon)
{
    const struct {
        double noise, gain;
        VerdictKind kind;
        double share, pairs;
    } rows[] = {
        {1, 0.10, VERDICT_FASTER, 0.95, 25},    {1, 0.30, VERDICT_FASTER, 0.99, 10},
        {QUIET, 0.03, VERDICT_FASTER, 0.99, 9}, {QUIET, 0, VERDICT_NO_GAIN, 0.95, 25},
        {1, -0.10, VERDICT_SLOWER, 0.95, 25},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
        for (size_t i = 0; i < G_N_ELEMENTS(SERIES); i++) {
            const Series series = series_load(SERIES[i], rows[row].noise);
            const Outcome outcome = replay(&DECISION_DEFAULT, &series, rows[row].gain, 1000);
            assert_true(outcome.shares[rows[row].kind] >= rows[row].share);
            assert_true(outcome.median_pairs <= rows[row].pairs && outcome.covered >= 0.98);
            assert_foreseen(&series, rows[row].gain != 0 ? rows[row].gain : 0.01, &outcome);
        }
    }
}

TEST(the_resolvable_gain_is_found_nine_times_in_ten)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SERIES); i++) {
        const Series series = series_load(SERIES[i], 1);
        const double gain =
            verdict_resolvable_gain(&DECISION_DEFAULT, summary_noise(series.values, SERIES_LENGTH));
        const double found = replay(&DECISION_DEFAULT, &series, gain, 500).shares[VERDICT_FASTER];
        assert_true(found >= 0.85 && found <= 0.99);
    }
}

/* Recorded noise, scaled so that a pair's log ratio has this standard deviation. */
static Series series_with_deviation(double deviation)
{
    const Series recorded = series_load("sort", 1);
    double squares = 0;
    for (size_t i = 1; i < SERIES_LENGTH; i++) {
        squares += pow(log(recorded.values[i] / recorded.values[i - 1]), 2);
    }
    return series_load("sort", deviation / sqrt(squares / (SERIES_LENGTH - 1)));
}

TEST(small_gains_are_found_in_precise_pairs)
{
    const struct {
        double deviation;
        double pairs_for_two, share_of_one, pairs_for_none;
    } rows[] = {
        {0.003, 8, 0.99, 8}, {0.007, 8, 0.99, 10}, {0.012, 10, 0.99, 17}, {0.02, 14, 0.8, 40}};
    Decision keen = DECISION_DEFAULT;
    keen.min_gain = 0.005;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        print_message("A pair varies by %g%%:\n", 100 * rows[i].deviation);
        const Series series = series_with_deviation(rows[i].deviation);
        const Outcome two = replay(&DECISION_DEFAULT, &series, 0.02, 400);
        assert_true(two.shares[VERDICT_FASTER] >= 0.9 && two.median_pairs <= rows[i].pairs_for_two);
        assert_true(replay(&keen, &series, 0.01, 400).shares[VERDICT_FASTER] >=
                    rows[i].share_of_one);
        const Outcome none = replay(&DECISION_DEFAULT, &series, 0, 400);
        assert_true(none.shares[VERDICT_FASTER] + none.shares[VERDICT_SLOWER] <= 0.02 &&
                    none.median_pairs <= rows[i].pairs_for_none);
    }
}

TEST(luck_below_the_bar_does_not_pass_it_with_the_help_of_noise)
{
    const Series series = series_with_deviation(0.06);
    Decision decision = DECISION_DEFAULT;
    decision.min_gain = decision.luck = 0.05;
    assert_true(replay(&decision, &series, 0.038, 400).shares[VERDICT_FASTER] <= 0.01);
    assert_true(replay(&decision, &series, 0.12, 400).shares[VERDICT_FASTER] >= 0.9);
}

TEST(a_gain_of_just_min_gain_is_rarely_denied)
{
    const Series series = series_with_deviation(0.012);
    assert_true(replay(&DECISION_DEFAULT, &series, 0.01, 2000).shares[VERDICT_NO_GAIN] <= 0.01);
}

/* The share of sessions in which any of ten useless changes is called faster. */
static double share_of_fooled_sessions(Decision decision, bool as_family)
{
    const unsigned sessions = 200;
    const Series series = series_load("sort", 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned fooled = 0;
    for (unsigned session = 0; session < sessions; session++) {
        bool is_fooled = false;
        for (unsigned failures = 0; failures < 10 && !is_fooled; failures++) {
            Pair pairs[MOST_FAMILY_PAIRS];
            draw_pairs(&series, 0, random, pairs, MOST_FAMILY_PAIRS);
            decision.family_rate = as_family * verdict_family_rate(decision.false_accept, failures);
            is_fooled = verdict_judge(&decision, pairs, MOST_FAMILY_PAIRS).kind == VERDICT_FASTER;
        }
        fooled += is_fooled;
    }
    print_message("%s: %u of %u sessions\n", as_family ? "as a family" : "alone", fooled, sessions);
    return fooled / (double)sessions;
}

/* At a rate that few sessions can tell from its multiples. */
TEST(a_family_of_useless_changes_errs_no_more_often_than_one)
{
    Decision decision = DECISION_DEFAULT;
    decision.false_accept = 0.1;
    decision.max_pairs = 20;
    assert_true(share_of_fooled_sessions(decision, false) > 0.25);
    assert_true(share_of_fooled_sessions(decision, true) <= 0.1);
}

/* A coarse timer gives such noise. A t-test takes a few equal differences for certainty. */
TEST(two_valued_noise_fools_it_no_more_often)
{
    Series series;
    for (size_t i = 0; i < SERIES_LENGTH; i++) {
        series.values[i] = i % 2 == 0 ? 1 : 1.2;
    }
    assert_true(replay(&DECISION_DEFAULT, &series, 0, 3000).shares[VERDICT_FASTER] <= 0.01);
}

TEST(median3_is_as_careless_as_its_warning_says)
{
    Decision decision = DECISION_DEFAULT;
    decision.rule = RULE_MEDIAN3;
    const Series series = series_load("sort", 1);
    const Outcome outcome = replay(&decision, &series, 0, 1000);
    assert_true(outcome.shares[VERDICT_FASTER] > 0.4 && outcome.median_pairs == 3);
    const Pair pairs[] = {{100, 500}, {1, 102}, {900, 2}, {100, 1}};
    assert_false(verdict_is_settled(&decision, pairs, 2));
    const Verdict verdict = verdict_judge(&decision, pairs, 4);
    assert_int_equal(verdict.kind, VERDICT_FASTER);
    assert_float_equal(verdict.gain.estimate, 0.02, 1e-9);
}

static void fill(Pair *pairs, double baseline, double candidate)
{
    for (size_t i = 0; i < MOST_PAIRS; i++) {
        pairs[i] = (Pair){baseline, candidate};
    }
}

static void assert_says(const Decision *decision, Verdict verdict, const char *expected)
{
    g_autofree char *text = verdict_describe(decision, &verdict);
    assert_string_equal(text, expected);
}

TEST(constant_metrics_settle_at_the_fewest_pairs)
{
    const struct {
        double candidate;
        const char *text;
    } cases[] = {
        {100, "No gain of 1% or more: +0.0% (98% interval +0.0% to +0.0%, 8 pairs)."},
        {100.5, "No gain of 1% or more: +0.5% (98% interval +0.5% to +0.5%, 8 pairs)."},
        {150, "Faster by 50.0% (98% interval +50.0% to +50.0%, 8 pairs)."},
        {80, "Slower by 20.0% (98% interval -20.0% to -20.0%, 8 pairs)."},
    };
    Pair pairs[MOST_PAIRS];
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        fill(pairs, 100, cases[i].candidate);
        assert_says(&DECISION_DEFAULT, verdict_judge(&DECISION_DEFAULT, pairs, 60), cases[i].text);
        assert_false(verdict_is_settled(&DECISION_DEFAULT, pairs, 7));
        assert_true(verdict_is_settled(&DECISION_DEFAULT, pairs, 8));
    }
    assert_int_equal(verdict_fewest_pairs(&DECISION_DEFAULT), 8);
    assert_says(&DECISION_DEFAULT, verdict_conclude(&DECISION_DEFAULT, pairs, 3),
                "Inconclusive: -20.0% (3 pairs). A verdict takes at least 8 pairs.");
    assert_says(&DECISION_DEFAULT, verdict_judge(&DECISION_DEFAULT, NULL, 0),
                "Undecided (0 pairs).");
    Decision patient = DECISION_DEFAULT;
    patient.min_pairs = 20;
    assert_int_equal(verdict_judge(&patient, pairs, 60).pairs, 20);
}

TEST(only_a_gain_pays_for_its_family_and_a_clear_one_little)
{
    const struct {
        unsigned failures, pairs;
    } cases[] = {{0, 9}, {1, 11}, {9, 15}, {99, 22}};
    Pair pairs[MOST_PAIRS];
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Decision decision = DECISION_DEFAULT;
        decision.max_pairs = 8;
        decision.family_rate = verdict_family_rate(decision.false_accept, cases[i].failures);
        fill(pairs, 100, 100);
        assert_int_equal(verdict_judge(&decision, pairs, 8).kind, VERDICT_NO_GAIN);
        fill(pairs, 100, 150);
        assert_false(verdict_is_settled(&decision, pairs, cases[i].pairs - 1));
        assert_says(&decision, verdict_judge(&decision, pairs, cases[i].pairs),
                    "Faster by 50.0% (98% interval +50.0% to +50.0%, 8 pairs).");
    }
}

TEST(a_wild_value_neither_makes_nor_hides_a_gain)
{
    Pair pairs[MOST_PAIRS];
    fill(pairs, 100, 100);
    pairs[2].candidate = 1e300;
    assert_int_equal(verdict_judge(&DECISION_DEFAULT, pairs, 60).kind, VERDICT_NO_GAIN);
    fill(pairs, 100, 120);
    pairs[0].candidate = 1e-300;
    const Verdict verdict = verdict_judge(&DECISION_DEFAULT, pairs, 60);
    assert_int_equal(verdict.kind, VERDICT_FASTER);
    assert_float_equal(verdict.gain.estimate, 0.2, 1e-6);
    check_consistency(&DECISION_DEFAULT, &verdict);
}

TEST(inconclusive_says_what_it_would_take)
{
    Pair pairs[MOST_PAIRS];
    for (size_t i = 0; i < MOST_PAIRS; i++) {
        pairs[i] = (Pair){100, 102 * exp(0.2 * sin(2.4 * (double)i))};
    }
    const Verdict verdict = verdict_judge(&DECISION_DEFAULT, pairs, 60);
    assert_int_equal(verdict.kind, VERDICT_INCONCLUSIVE);
    assert_in_range(verdict.pairs_needed, 300, 3000);
    assert_in_range(
        verdict_pairs_needed(&DECISION_DEFAULT, verdict.noise_needed, verdict.gain.estimate), 58,
        62);
    g_autofree char *text = verdict_describe(&DECISION_DEFAULT, &verdict);
    assert_contains(text, " pairs, or a host where runs vary by ");
}

TEST(the_center_is_the_median_of_pairwise_means)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t count = 1; count <= 30; count++) {
        double values[30];
        double means[30 * 31 / 2];
        size_t filled = 0;
        for (size_t i = 0; i < count; i++) {
            values[i] =
                count % 2 ? g_rand_int_range(random, -2, 3) : tan(g_rand_double(random) * 3);
            for (size_t k = 0; k <= i; k++) {
                means[filled++] = (values[i] + values[k]) / 2;
            }
        }
        assert_true(fabs(summary_center(values, count) - summary_median(means, filled)) < 1e-12);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unchanged_program_is_rarely_called_changed),
        cmocka_unit_test(gains_and_losses_are_found_soon),
        cmocka_unit_test(the_resolvable_gain_is_found_nine_times_in_ten),
        cmocka_unit_test(small_gains_are_found_in_precise_pairs),
        cmocka_unit_test(luck_below_the_bar_does_not_pass_it_with_the_help_of_noise),
        cmocka_unit_test(a_gain_of_just_min_gain_is_rarely_denied),
        cmocka_unit_test(a_family_of_useless_changes_errs_no_more_often_than_one),
        cmocka_unit_test(only_a_gain_pays_for_its_family_and_a_clear_one_little),
        cmocka_unit_test(two_valued_noise_fools_it_no_more_often),
        cmocka_unit_test(median3_is_as_careless_as_its_warning_says),
        cmocka_unit_test(constant_metrics_settle_at_the_fewest_pairs),
        cmocka_unit_test(a_wild_value_neither_makes_nor_hides_a_gain),
        cmocka_unit_test(inconclusive_says_what_it_would_take),
        cmocka_unit_test(the_center_is_the_median_of_pairwise_means),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
