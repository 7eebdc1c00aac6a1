#include "sketch.h"

#define WORKER " | run;apply 100, run;verify 60"

/* One letter for each thread; a main thread that works is 'M'. */
static void check_roles(const char *text, const char *expected)
{
    g_autoptr(Profile) profile = sketch(text);
    g_autoptr(GString) roles = g_string_new(NULL);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        bool is_working_main = thread->role == ROLE_MAIN && thread->works;
        g_string_append_c(roles, is_working_main ? 'M' : thread_role_name(thread->role)[0]);
    }
    assert_string_equal(roles->str, expected);
}

TEST(a_pool_is_the_workers_even_beside_a_busier_thread)
{
    check_roles("main 30" WORKER " | run;merge 200" WORKER " | run;tick 1", "mwbws");
    check_roles("main;load 900" WORKER WORKER, "mww");
    check_roles("main 1 | apply 5e8 | apply 5e8 | merge 3e6 | tick 8e5", "mwwbs");
}

TEST(an_uneven_pool_is_still_one_pool)
{
    check_roles("main 1" WORKER " | run;apply 15, run;verify 20 | run;apply 0.5", "mwws");
}

TEST(many_short_threads_are_not_small)
{
    g_autoptr(GString) text = g_string_new("main 1");
    for (int i = 0; i < 300; i++) {
        g_string_append(text, WORKER);
    }
    g_autoptr(Profile) profile = sketch(text->str);
    g_autoptr(GPtrArray) workers = threads_workers(profile);
    assert_int_equal(workers->len, 300);
}

TEST(the_stages_of_a_pipeline_all_work)
{
    check_roles("main 1 | read 80 | transform 100 | write 60 | report 10", "mwwwb");
}

TEST(the_main_thread_works_when_nothing_else_does_or_when_it_joins_in)
{
    check_roles("main;apply 100", "M");
    check_roles("main 0", "M");
    check_roles("main;apply 1000 | flush 100 | tick 1", "Mbs");
    check_roles("main;apply 1000 | merge 300", "Mb");
    check_roles("main;load 1000 | apply 600", "mw");
    check_roles("main;apply 1000 | flush 10 | flush 10", "Mbb");
    check_roles("main;apply 100, main;verify 60" WORKER WORKER, "Mww");
}

TEST(selections_say_what_there_is)
{
    g_autoptr(Profile) profile = sketch("main 1" WORKER " | run;apply 50 | run;apply 400");
    assert_int_equal(threads_typical_worker(profile)->tid, 2);
    g_autoptr(GError) error = NULL;
    assert_null(threads_select(profile, &(ThreadFilter){(uint32_t[]){2, 9}, 2, 0, 0}, &error));
    assert_contains(error->message, "no thread 9. Its threads are 1 (main), 2 (worker)");
    unsigned roles = 0;
    assert_true(thread_roles_parse("Workers, main", &roles, NULL));
    assert_int_equal(roles, ROLE_BIT(ROLE_WORKER) | ROLE_BIT(ROLE_MAIN));
    assert_false(thread_roles_parse("", &roles, NULL));
}

TEST(merging_and_folding_keep_every_weight)
{
    g_autoptr(Profile) profile = sketch("run;a 10, run;a;b 1 | run;a.cold 5, run;c 2");
    g_autoptr(GPtrArray) all = threads_all(profile);
    g_autoptr(CallTree) by_symbol = threads_merge(profile, all, NAMING_SYMBOL);
    g_autoptr(CallTree) merged = threads_merge(profile, all, NAMING_NORMALIZED);
    assert_int_equal(by_symbol->count, 6);
    assert_int_equal(merged->count, 5);
    g_autoptr(CallTree) folded = call_tree_fold(merged, 3);
    assert_int_equal(folded->count, 3);
    assert_near(folded->nodes[1].self, 2);
    assert_near(folded->nodes[2].self, 16);
    assert_near(folded->nodes[NODE_ROOT].total, 18);
}

TEST(a_stack_past_the_limit_is_refused)
{
    g_autoptr(CallTree) tree = call_tree_new();
    g_autoptr(GError) error = NULL;
    for (NodeId node = NODE_ROOT; node != NODE_NONE;) {
        node = call_tree_child(tree, node, 0, &error);
    }
    assert_int_equal(tree->count, PROFILE_MAX_DEPTH + 1);
    assert_contains(error->message, "65,536");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pool_is_the_workers_even_beside_a_busier_thread),
        cmocka_unit_test(an_uneven_pool_is_still_one_pool),
        cmocka_unit_test(many_short_threads_are_not_small),
        cmocka_unit_test(the_stages_of_a_pipeline_all_work),
        cmocka_unit_test(the_main_thread_works_when_nothing_else_does_or_when_it_joins_in),
        cmocka_unit_test(selections_say_what_there_is),
        cmocka_unit_test(merging_and_folding_keep_every_weight),
        cmocka_unit_test(a_stack_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
