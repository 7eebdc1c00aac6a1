#include "unit.h"

#include "report/comparison/comparison.h"

#include <errno.h>
#include <math.h>

enum {
    ROUNDS = 60,
    SIDES = 6,
};

typedef struct {
    ComparedRun runs[SIDES][ROUNDS];
    ComparedSide sides[SIDES];
    Comparison comparison;
} Fixture;

/* Every side after the first takes `ratio` times as long, give or take `noise`. */
static Fixture *fixture_new(size_t sides, double ratio, double noise, GRand *random)
{
    Fixture *fixture = g_new0(Fixture, 1);
    for (size_t side = 0; side < sides; side++) {
        for (size_t i = 0; i < ROUNDS; i++) {
            const double off = noise > 0 ? g_rand_double_range(random, -noise, noise) : 0;
            fixture->runs[side][i].usage =
                (Usage){.wall_ns = (uint64_t)(1e9 * (side > 0 ? ratio : 1) * (1 + off)),
                        .counter_errno = EACCES};
            fixture->runs[side][i].rate = 1e9 / (double)fixture->runs[side][i].usage.wall_ns;
        }
        fixture->sides[side] = (ComparedSide){.name = "a|b <i>\033", .runs = fixture->runs[side]};
    }
    fixture->comparison = (Comparison){.sides = fixture->sides,
                                       .side_count = sides,
                                       .rounds = ROUNDS,
                                       .by_wall = true,
                                       .decision = DECISION_DEFAULT,
                                       .slowdown_limit = NAN};
    return fixture;
}

static void settle(Comparison *comparison)
{
    for (comparison->rounds = 1; !comparison_is_settled(comparison); comparison->rounds++) {
    }
}

TEST(counters_give_ratios_and_missing_ones_are_never_zero)
{
    g_autofree Fixture *fixture = fixture_new(2, 2, 0, NULL);
    g_autoptr(GString) without = g_string_new(NULL);
    comparison_write_text(&fixture->comparison, SIZE_MAX, without);
    assert_contains(without->str, "Hardware counters are not available: this user may not");
    assert_null(strstr(without->str, "Cycles"));

    for (size_t i = 0; i < 2 * ROUNDS; i++) {
        Usage *usage = &fixture->runs[i % 2][i / 2].usage;
        *usage = (Usage){.wall_ns = usage->wall_ns,
                         .counted = {true, true, false, false, true, true},
                         .counters = {1000 + i % 2 * 1000, 3000, 0, 0, 400, 10}};
    }
    g_autoptr(GString) out = g_string_new(NULL);
    comparison_write_markdown(&fixture->comparison, out);
    assert_contains(out->str, "### a\\|b &lt;i>");
    assert_contains(out->str,
                    "| IPC | 3.00 | \u00b10.0% | 1.50 | \u00b10.0% | -50.0% | -50.0% to -50.0% |");
    assert_contains(out->str, "| Branch miss rate | 2.50% |");
    assert_contains(out->str, "not available: cache_references, cache_misses.");
    assert_null(strstr(out->str, "| Cache"));
    g_autoptr(json_t) document = comparison_to_json(&fixture->comparison);
    const json_t *side = json_array_get(json_object_get(document, "commands"), 1);
    assert_true(json_is_null(json_object_get(json_object_get(side, "measures"), "cache_miss_pct")));
}

TEST(a_repeated_round_is_reported_but_not_judged)
{
    g_autofree Fixture *fixture = fixture_new(2, 0.5, 0, NULL);
    const ComparedRun disturbed = {.usage.wall_ns = 1, .set_aside = "the machine slept"};
    fixture->sides[0].set_aside = fixture->sides[1].set_aside = &disturbed;
    fixture->comparison.rounds_set_aside = 1;
    g_autoptr(json_t) document = comparison_to_json(&fixture->comparison);
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, document);
    assert_contains(text->str, "A round was repeated: the machine slept.");
    assert_contains(text->str, "\"set_aside\": \"the machine slept\"");
    assert_float_equal(json_get_figure(document, "gain_pct"), 100, 1e-6);
}

TEST(five_unchanged_candidates_share_one_error_rate)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned misled = 0;
    for (int trial = 0; trial < 300; trial++) {
        g_autofree Fixture *fixture = fixture_new(SIDES, 1, 0.2, random);
        fixture->comparison.decision.false_accept = 0.1;
        bool called_faster = false;
        for (size_t rounds = 5; rounds <= ROUNDS && !called_faster; rounds += 11) {
            fixture->comparison.rounds = rounds;
            for (size_t side = 1; side < SIDES; side++) {
                called_faster |=
                    comparison_verdict(&fixture->comparison, side).kind == VERDICT_FASTER;
            }
        }
        misled += called_faster;
    }
    assert_in_range(misled, 0, 12); /* over 30 if each had the whole 10% */
}

TEST(the_limit_is_held_against_time_and_takes_the_rounds_it_needs)
{
    const struct {
        double ratio, limit;
        LimitCheck check;
    } cases[] = {{1.25, 0.22, LIMIT_PASSED}, {1.25, 0.28, LIMIT_KEPT}, {0.5, 0, LIMIT_KEPT}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < 20 * G_N_ELEMENTS(cases); i++) {
        g_autofree Fixture *fixture = fixture_new(2, cases[i % 3].ratio, 0.04, random);
        fixture->comparison.slowdown_limit = cases[i % 3].limit;
        settle(&fixture->comparison);
        g_autofree char *sentence = NULL;
        assert_int_equal(comparison_check_limit(&fixture->comparison, 1, &sentence),
                         cases[i % 3].check);
    }
    g_autofree Fixture *noisy = fixture_new(2, 1.03, 0.5, random);
    noisy->comparison.slowdown_limit = 0.02;
    g_autofree char *sentence = NULL;
    assert_int_equal(comparison_check_limit(&noisy->comparison, 1, &sentence), LIMIT_UNCLEAR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_give_ratios_and_missing_ones_are_never_zero),
        cmocka_unit_test(a_repeated_round_is_reported_but_not_judged),
        cmocka_unit_test(five_unchanged_candidates_share_one_error_rate),
        cmocka_unit_test(the_limit_is_held_against_time_and_takes_the_rounds_it_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
