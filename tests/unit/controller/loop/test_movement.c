#include "unit.h"

#include "loop/gates/movement.h"
#include "profile_bytes.h"

static Profile *parse(const char *stacks)
{
    g_autoptr(GBytes) bytes = g_bytes_new(stacks, strlen(stacks));
    g_autoptr(GError) error = NULL;
    Profile *profile = profile_parse(bytes, NULL, &error);
    assert_no_error(error);
    return profile;
}

static bool has_fallen(const char *after_stacks, double gain, bool fixed_duration)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) before =
        parse("main;a 300\nmain;b 300\nmain;c 200\nmain;d 150\nmain;target 50\n");
    g_autoptr(Profile) after = parse(after_stacks);
    const MovementEvidence evidence = {.before = before,
                                       .after = after,
                                       .targets = (const char *const[]){"target", NULL},
                                       .gain = gain,
                                       .fixed_duration = fixed_duration};
    return movement_judge(arena, &evidence).targets_fell;
}

TEST(a_target_that_lost_its_time_or_is_gone_has_fallen)
{
    assert_true(has_fallen("main;a 300\nmain;b 300\nmain;c 200\nmain;d 150\nmain;target 10\n", 0.04,
                           false));
    assert_true(has_fallen("main;a 300\nmain;b 300\nmain;c 200\nmain;d 150\n", 0.05, false));
}

TEST(a_faster_host_is_not_the_targets_doing)
{
    assert_false(has_fallen("main;a 240\nmain;b 240\nmain;c 160\nmain;d 120\nmain;target 40\n",
                            0.02, false));
}

TEST(a_chance_dip_does_not_explain_a_large_gain)
{
    assert_false(
        has_fallen("main;a 10\nmain;b 300\nmain;c 200\nmain;d 150\nmain;target 42\n", 0.42, false));
}

TEST(a_target_that_was_only_inlined_has_not_fallen)
{
    assert_false(
        has_fallen("main 50\nmain;a 200\nmain;b 300\nmain;c 200\nmain;d 150\n", 0.11, false));
}

TEST(in_a_fixed_duration_the_target_is_judged_per_transaction)
{
    assert_true(
        has_fallen("main;a 312\nmain;b 312\nmain;c 208\nmain;d 156\nmain;target 12\n", 0.04, true));
}

TEST(a_target_that_only_the_samples_show_is_judged_by_them)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) before = parse("main;loop 700\nmain;b 300\n");
    g_autoptr(Profile) after = parse("main;loop 300\nmain;b 300\n");
    g_autoptr(Profile) samples_before = parse("main;loop 200\nmain;loop;tiny 500\nmain;b 300\n");
    g_autoptr(Profile) samples_after = parse("main;loop 200\nmain;loop;tiny 100\nmain;b 300\n");
    MovementEvidence evidence = {.before = before,
                                 .after = after,
                                 .targets = (const char *const[]){"tiny", NULL},
                                 .gain = 0.66};
    assert_false(movement_judge(arena, &evidence).targets_fell);
    evidence.samples_before = samples_before;
    evidence.samples_after = samples_after;
    const Movement movement = movement_judge(arena, &evidence);
    assert_true(movement.targets_fell);
    assert_float_equal(movement.self_after_ns, 100, 1e-6);
}

TEST(a_time_is_always_the_traces)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) before = parse("main;target 1200\nmain;b 300\n");
    g_autoptr(Profile) after = parse("main;target 100\nmain;target;inner 300\nmain;b 300\n");
    MovementEvidence evidence = {.before = before,
                                 .after = after,
                                 .targets = (const char *const[]){"target", NULL},
                                 .gain = 1};
    assert_string_equal(movement_judge(arena, &evidence).explanation,
                        "Self time of target fell: -66.7%, counting what is now in "
                        "callers or under other names.");
    evidence.fixed_duration = true;
    assert_contains(movement_judge(arena, &evidence).explanation, "-83.3% for the same work");
    assert_float_equal(movement_judge(arena, &evidence).self_after_ns, 100, 1e-6);

    g_autoptr(Profile) samples_before = parse("main;target 4000\nmain;b 300\n");
    g_autoptr(Profile) samples_after = parse("main;target 1000\nmain;b 300\n");
    evidence.fixed_duration = false;
    evidence.samples_before = samples_before;
    evidence.samples_after = samples_after;
    const Movement movement = movement_judge(arena, &evidence);
    assert_string_equal(movement.explanation,
                        "By perf's samples: Self time of target fell: -75.0%.");
    assert_float_equal(movement.self_before_ns, 1200, 1e-6);
    assert_float_equal(movement.self_after_ns, 100, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_that_lost_its_time_or_is_gone_has_fallen),
        cmocka_unit_test(a_faster_host_is_not_the_targets_doing),
        cmocka_unit_test(a_chance_dip_does_not_explain_a_large_gain),
        cmocka_unit_test(a_target_that_was_only_inlined_has_not_fallen),
        cmocka_unit_test(in_a_fixed_duration_the_target_is_judged_per_transaction),
        cmocka_unit_test(a_target_that_only_the_samples_show_is_judged_by_them),
        cmocka_unit_test(a_time_is_always_the_traces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
