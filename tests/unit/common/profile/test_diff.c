#include "profile/analysis/diff.h"
#include "sketch.h"

/* Functions that no patch touches. */
#define OTHERS "main;parse 300, main;log 200, main;commit 100"
#define BEFORE OTHERS ", main;apply 100, main;apply;tx_size 400"

static TargetChange change_of(const char *before_text, const char *after_text, const char *target)
{
    g_autoptr(Profile) before = sketch(before_text);
    g_autoptr(Profile) after = sketch(after_text);
    return diff_targets((DiffSide){before, NULL}, (DiffSide){after, NULL},
                        (const char *[]){target, NULL});
}

static void check(const char *after, TargetFate fate, double time_after)
{
    TargetChange change = change_of(BEFORE, after, "tx_size");
    assert_int_equal(change.fate, fate);
    assert_near(change.before, 400);
    assert_near(change.after, time_after);
}

TEST(a_faster_target_is_present_with_less_time)
{
    check(OTHERS ", main;apply 102, main;apply;tx_size 40", TARGETS_PRESENT, 40);
}

TEST(a_removed_target_is_gone)
{
    check(OTHERS ", main;apply 100", TARGETS_GONE, 0);
    check(OTHERS ", main;apply 112", TARGETS_GONE, 0);
    check(OTHERS, TARGETS_GONE, 0);
}

TEST(clones_are_the_target)
{
    check(OTHERS ", main;apply 100, main;apply;tx_size.constprop.0 390, main;apply;tx_size.cold 10",
          TARGETS_PRESENT, 400);
}

TEST(a_renamed_target_is_not_eliminated)
{
    check(OTHERS ", main;apply 100, main;apply;envelope_size 400", TARGETS_MOVED, 400);
    check(OTHERS ", main;apply_one 100, main;apply_one;envelope_size 400", TARGETS_MOVED, 400);
    check(OTHERS ", main;apply 100, main;apply;cached_size 60", TARGETS_MOVED, 60);
}

TEST(an_inlined_or_filtered_target_is_found_in_its_caller)
{
    check(OTHERS ", main;apply 500", TARGETS_MOVED, 400);
    check(OTHERS ", main;apply 480, main;apply;tx_size 20", TARGETS_PRESENT, 400);
    check(OTHERS ", main 500", TARGETS_MOVED, 400);
    check(OTHERS ", main;apply 250", TARGETS_MOVED, 150);
}

TEST(work_moved_into_a_new_helper_still_counts)
{
    check(OTHERS ", main;apply 100, main;apply;tx_size 10, main;apply;tx_size;walk;step 390",
          TARGETS_PRESENT, 400);
}

TEST(new_functions_elsewhere_do_not_count)
{
    check(OTHERS ", main;apply 100, main;parse;lex 400", TARGETS_GONE, 0);
}

TEST(callees_count_also_where_their_caller_was_inlined)
{
    const char *before = BEFORE ", main;apply;tx_size;field 900";
    assert_near(change_of(before, OTHERS ", main;apply 500, main;apply;field 900", "tx_size").after,
                1300);
    assert_near(change_of(before, OTHERS ", main;apply 2400", "tx_size").after, 1300);
    assert_near(change_of(before, BEFORE ", main;apply;tx_size;field 90", "tx_size").after, 490);
}

TEST(a_faster_host_is_told_from_a_faster_target)
{
    const char *half = "main;parse 150, main;log 100, main;commit 400, main;apply 250";
    TargetChange change = change_of(BEFORE, half, "tx_size");
    assert_near(change.others_ratio, 0.5);
    assert_int_equal(change.fate, TARGETS_MOVED);
    assert_near(change.after, 200);
}

TEST(a_slower_host_does_not_bring_a_target_back)
{
    check("main;parse 450, main;log 300, main;commit 150, main;apply 150", TARGETS_GONE, 0);
}

TEST(too_few_other_functions_say_nothing_of_the_host)
{
    TargetChange change =
        change_of("main;work 1000, main;log 5", "main;work 500, main;log 1", "work");
    assert_near(change.others_ratio, 1);
}

TEST(targets_are_named_as_in_the_source)
{
    const char *before = "main;_ZN2vm4Host4callEv 50, main;_ZN2vm4Host4callEi 20, main;recall 9";
    assert_near(change_of(before, before, "call").before, 70);
    assert_near(change_of(before, before, "Host::call").after, 70);
    assert_int_equal(change_of(before, before, "missing").fate, TARGETS_UNSEEN);
}

TEST(functions_are_listed_by_how_much_they_changed)
{
    g_autoptr(Profile) before = sketch("main;a.isra.0 100, main;b 50, main;c 10");
    g_autoptr(Profile) after = sketch("main;a 95, main;c 30, main;d 7");
    g_autoptr(GArray) list = diff_functions((DiffSide){before, NULL}, (DiffSide){after, NULL});
    const FunctionChange *changes = (const FunctionChange *)list->data;
    static const char *const order[] = {"b", "c", "d", "a", "main"};
    assert_int_equal(list->len, G_N_ELEMENTS(order));
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        assert_string_equal(changes[i].name, order[i]);
    }
    assert_false(changes[0].after.present);
    assert_false(changes[2].before.present);
    assert_near(changes[3].before.self, 100);
    assert_near(changes[4].after.total, 132);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_faster_target_is_present_with_less_time),
        cmocka_unit_test(a_removed_target_is_gone),
        cmocka_unit_test(clones_are_the_target),
        cmocka_unit_test(a_renamed_target_is_not_eliminated),
        cmocka_unit_test(an_inlined_or_filtered_target_is_found_in_its_caller),
        cmocka_unit_test(work_moved_into_a_new_helper_still_counts),
        cmocka_unit_test(new_functions_elsewhere_do_not_count),
        cmocka_unit_test(callees_count_also_where_their_caller_was_inlined),
        cmocka_unit_test(a_faster_host_is_told_from_a_faster_target),
        cmocka_unit_test(a_slower_host_does_not_bring_a_target_back),
        cmocka_unit_test(too_few_other_functions_say_nothing_of_the_host),
        cmocka_unit_test(targets_are_named_as_in_the_source),
        cmocka_unit_test(functions_are_listed_by_how_much_they_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
