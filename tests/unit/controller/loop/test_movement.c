#include "../../common/profile/sketch.h"
#include "loop/gates/movement.h"
#include "profile/analysis/ownership.h"

#define TARGETS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool has_fallen(const char *after_stacks, double gain, bool fixed_duration)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) before =
        sketch("main;a 300, main;b 300, main;c 200, main;d 150, main;target 50");
    g_autoptr(Profile) after = sketch(after_stacks);
    const MovementEvidence evidence = {.before.trace = before,
                                       .after.trace = after,
                                       .targets = TARGETS("target"),
                                       .gain = gain,
                                       .fixed_duration = fixed_duration};
    return movement_judge(arena, &evidence).targets_fell;
}

/* Each sample weighs 1. */
static Profile *samples_of(Arena *arena, const char *stacks)
{
    Profile *profile = sketch(stacks);
    profile_add_total(profile, TOTAL_SAMPLES, PROFILE_UNIT_SAMPLES, profile_active(profile));
    return arena_keep(arena, profile, (GDestroyNotify)profile_free);
}

static Movement judge_samples(Arena *arena, const char *before, const char *after,
                              const char *const *targets, double gain)
{
    return movement_judge(arena, &(MovementEvidence){.before.samples = samples_of(arena, before),
                                                     .after.samples = samples_of(arena, after),
                                                     .targets = targets,
                                                     .gain = gain});
}

TEST(a_target_that_lost_its_time_or_is_gone_has_fallen)
{
    assert_true(
        has_fallen("main;a 300, main;b 300, main;c 200, main;d 150, main;target 10", 0.04, false));
    assert_true(has_fallen("main;a 300, main;b 300, main;c 200, main;d 150", 0.05, false));
}

TEST(a_faster_host_is_not_the_targets_doing)
{
    assert_false(
        has_fallen("main;a 240, main;b 240, main;c 160, main;d 120, main;target 40", 0.02, false));
}

TEST(a_chance_dip_does_not_explain_a_large_gain)
{
    assert_false(
        has_fallen("main;a 10, main;b 300, main;c 200, main;d 150, main;target 42", 0.42, false));
}

TEST(a_target_that_was_only_inlined_has_not_fallen)
{
    assert_false(
        has_fallen("main 50, main;a 200, main;b 300, main;c 200, main;d 150", 0.11, false));
}

TEST(in_a_fixed_duration_the_target_is_judged_per_transaction)
{
    assert_true(
        has_fallen("main;a 312, main;b 312, main;c 208, main;d 156, main;target 12", 0.04, true));
}

TEST(samples_come_before_the_trace_which_gives_self_times)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) before = sketch("main;loop 700, main;loop;tiny 9, main;b 300");
    g_autoptr(Profile) after = sketch("main;loop 300, main;loop;tiny 8, main;b 300");
    const MovementEvidence evidence = {
        .before = {samples_of(arena, "main;loop 200, main;loop;tiny 500, main;b 300"), before},
        .after = {samples_of(arena, "main;loop 200, main;loop;tiny 100, main;b 300"), after},
        .targets = TARGETS("tiny"),
        .gain = 0.66};
    const Movement movement = movement_judge(arena, &evidence);
    assert_string_equal(movement.explanation,
                        "Time in tiny, with callees, fell: 500 ns -> 100 ns (sampled).");
    assert_near(movement.self_after_ns, 8);
}

TEST(a_caller_is_credited_with_its_callees_and_no_trifle_is_named)
{
    g_autoptr(Arena) arena = arena_new();
    const Movement movement = judge_samples(
        arena, "main;loop;find 600, main;loop;add 100, main;setup 3, main;b 300",
        "main;loop;find 90, main;loop;add 88, main;b 300", TARGETS("setup", "loop"), 1.1);
    assert_true(movement.targets_fell);
    assert_string_equal(movement.explanation, "Time in loop, with callees, fell: 703 ns -> 178 ns "
                                              "(sampled). What moved: find (600 ns -> 90 ns).");
}

TEST(a_trifle_that_is_gone_explains_nothing)
{
    g_autoptr(Arena) arena = arena_new();
    const Movement movement =
        judge_samples(arena, "main;setup 30, main;a 600, main;b 200, main;c 170",
                      "main;a 100, main;b 200, main;c 170", TARGETS("setup"), 1.1);
    assert_false(movement.targets_fell);
    assert_contains(movement.explanation,
                    "not explain the gain. What moved: a (600 ns -> 100 ns).");
}

TEST(a_fall_that_chance_could_give_is_none)
{
    g_autoptr(Arena) arena = arena_new();
    const Movement movement = judge_samples(arena, "main;a 40, main;b 30, main;c 30",
                                            "main;a 28, main;b 30, main;c 30", TARGETS("a"), 0.1);
    assert_false(movement.targets_fell);
    assert_contains(movement.explanation, "No function clearly fell.");
}

TEST(less_waiting_explains_a_gain_that_samples_cannot_show)
{
    g_autoptr(Arena) arena = arena_new();
    Profile *before = samples_of(arena, "main;a 100");
    Profile *after = samples_of(arena, "main;a 100");
    profile_add_total(before, TOTAL_WALL, PROFILE_UNIT_NS, 400);
    profile_add_total(before, TOTAL_MAIN_WAITING, PROFILE_UNIT_NS, 300);
    profile_add_total(after, TOTAL_MAIN_WAITING, PROFILE_UNIT_NS, 100);
    MovementEvidence evidence = {
        .before.samples = before, .after.samples = after, .targets = TARGETS("a"), .gain = 1};
    assert_contains(movement_judge(arena, &evidence).explanation, "Waiting fell: 300 ns -> 100 ns");
    evidence.after.samples = before;
    assert_false(movement_judge(arena, &evidence).targets_fell);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_that_lost_its_time_or_is_gone_has_fallen),
        cmocka_unit_test(a_faster_host_is_not_the_targets_doing),
        cmocka_unit_test(a_chance_dip_does_not_explain_a_large_gain),
        cmocka_unit_test(a_target_that_was_only_inlined_has_not_fallen),
        cmocka_unit_test(in_a_fixed_duration_the_target_is_judged_per_transaction),
        cmocka_unit_test(samples_come_before_the_trace_which_gives_self_times),
        cmocka_unit_test(a_caller_is_credited_with_its_callees_and_no_trifle_is_named),
        cmocka_unit_test(a_trifle_that_is_gone_explains_nothing),
        cmocka_unit_test(less_waiting_explains_a_gain_that_samples_cannot_show),
        cmocka_unit_test(a_fall_that_chance_could_give_is_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
