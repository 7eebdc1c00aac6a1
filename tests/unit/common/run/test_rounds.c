#include "unit.h"

#include "run/benchmark/rounds.h"

/* Stands in for a benchmark, and writes down what happens. */
typedef struct {
    unsigned wanted;
    double (*stolen_share)(unsigned attempt);
    unsigned failing_run; /* from 1; 0 for none */
    unsigned runs, attempts, counted, set_aside, padding_changes;
    unsigned firsts[3];
    size_t padding;
    uint64_t order_hash;
} Stage;

static bool run_side(void *context, const PlannedRun *planned, Measurement *measurement,
                     GError **error)
{
    Stage *stage = context;
    if (stage->runs++ % 3 == 0) {
        stage->padding_changes += planned->padding != stage->padding;
        stage->padding = planned->padding;
    }
    assert_int_equal(planned->padding, stage->padding);
    assert_int_equal(planned->round, stage->counted);
    assert_int_equal(planned->warm_up, stage->attempts == 0);
    stage->order_hash = stage->order_hash * 31 + planned->side;
    measurement->reading = (Reading){.value = planned->side + 1, .text = g_strdup("owned")};
    measurement->host.wanted_ns = 1e9;
    measurement->host.stolen_ns =
        stage->stolen_share ? 1e9 * stage->stolen_share(stage->attempts) : 0;
    return stage->runs != stage->failing_run || error_set(error, ERROR_FAILED, "broken");
}

static bool take_round(void *context, const Round *round)
{
    Stage *stage = context;
    for (unsigned side = 0; side < 3; side++) {
        assert_true(round->runs[side].reading.value == side + 1);
    }
    stage->attempts++;
    stage->set_aside += round->set_aside != NULL;
    stage->counted += round_counts(round);
    stage->firsts[round->order[0]] += round_counts(round);
    return round_counts(round) && stage->counted < stage->wanted;
}

static Stage play(Stage stage, uint64_t seed)
{
    const bool ran =
        rounds_run(&(Rounds){3, true, seed, run_side, NULL, take_round, &stage, NULL}, NULL);
    assert_int_equal(ran, stage.failing_run == 0);
    return stage;
}

TEST(order_and_padding_are_random_and_follow_the_seed)
{
    const Stage stage = play((Stage){.wanted = 900}, 1);
    assert_int_equal(stage.runs, 3 * 901);
    assert_in_range(stage.padding_changes, 890, 901);
    for (unsigned side = 0; side < 3; side++) {
        assert_in_range(stage.firsts[side], 250, 350);
    }
    assert_true(stage.order_hash == play((Stage){.wanted = 900}, 1).order_hash);
    assert_true(stage.order_hash != play((Stage){.wanted = 900}, 1 + (1ULL << 32)).order_hash);
}

static double one_burst(unsigned attempt)
{
    return attempt == 5 ? 0.5 : 0.01;
}

static double always_busy(unsigned attempt G_GNUC_UNUSED)
{
    return 0.5;
}

static double long_burst(unsigned attempt)
{
    return attempt >= 40 ? 0.9 : 0;
}

TEST(only_unusual_steal_repeats_a_round_and_not_forever)
{
    const Stage burst = play((Stage){.wanted = 10, .stolen_share = one_burst}, 1);
    assert_true(burst.set_aside == 1 && burst.counted == 10 && burst.attempts == 12);
    assert_int_equal(play((Stage){.wanted = 10, .stolen_share = always_busy}, 1).set_aside, 0);
    assert_in_range(play((Stage){.wanted = 50, .stolen_share = long_burst}, 1).set_aside, 2, 12);
}

TEST(a_failed_run_ends_the_rounds_without_its_round)
{
    const Stage stage = play((Stage){.wanted = 10, .failing_run = 8}, 1);
    assert_true(stage.runs == 8 && stage.counted == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(order_and_padding_are_random_and_follow_the_seed),
        cmocka_unit_test(only_unusual_steal_repeats_a_round_and_not_forever),
        cmocka_unit_test(a_failed_run_ends_the_rounds_without_its_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
