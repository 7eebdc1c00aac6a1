#include "../../common/profile/sketch.h"
#include "loop/leads.h"
#include "profile/kernel.h"

#define MALLOC "malloc@/usr/lib/libc.so.6"
#define FAULTS KERNEL_FAULTS "@[kernel]"

static Profile *kept(Arena *arena, const char *text)
{
    return arena_keep(arena, sketch(text), (GDestroyNotify)profile_free);
}

static const GArray *leads_of(Arena *arena, const Profile *profile)
{
    g_autoptr(GPtrArray) threads = threads_all(profile);
    static const RateUnit unit;
    const LeadSource source = {
        profile, ownership_new(arena, profile, false),
        arena_keep(arena, summary_new(profile, threads, NULL), (GDestroyNotify)summary_free), &unit,
        100};
    return leads_find(arena, &source);
}

/* "parse 30, check 15": each lead's place, and its expected gain in percent. */
static void check_leads(const Profile *profile, const char *expected)
{
    g_autoptr(Arena) arena = arena_new();
    const GArray *leads = leads_of(arena, profile);
    GString *text = arena_string(arena);
    for (guint i = 0; i < leads->len; i++) {
        const Lead *lead = &g_array_index(leads, Lead, i);
        g_string_append_printf(text, "%s%s %.0f", i > 0 ? ", " : "",
                               lead->title + strlen(LEAD_TITLE_PREFIX), 100 * lead->expected_gain);
    }
    assert_string_equal(text->str, expected);
}

static void check(const char *stacks, const char *expected)
{
    g_autoptr(Profile) profile = sketch(stacks);
    check_leads(profile, expected);
}

TEST(a_function_has_the_library_time_that_it_causes)
{
    g_autoptr(Arena) arena = arena_new();
    const Profile *profile =
        kept(arena, "main;store 10, main;store;" MALLOC " 40, main;store;" MALLOC ";" FAULTS
                    " 10, main;sum 30, main;trifle 1, mmap64@/usr/lib/ld.so 9");
    check_leads(profile, "store 30, sum 15");
    assert_contains(g_array_index(leads_of(arena, profile), Lead, 0).detail,
                    "Allocation: 40.0%\n  Kernel: page faults: 10.0%");
}

TEST(a_library_that_is_linked_in_is_no_place_to_work)
{
    check("main@app#a.c;copy@app#a.c;memmove@app 60, main@app#a.c;sum@app#a.c 20, "
          "main@app#a.c;sum@app#a.c;add@app#/opt/vendor/add.h 20",
          "copy 30, sum 20");
}

TEST(time_that_is_spread_out_is_one_subtree_under_its_best_name)
{
    check("main;run;hot 22, main;run;wrap;scan;a 9, main;run;wrap;scan;b 9, "
          "main;run;wrap;scan;c;a 4, main;run;wrap;scan;c 9, main;run;wrap;scan;d;scan;e 9, "
          "main;run;wrap;scan;f 8, main;run;emit 30",
          "emit 15, scan and its callees 12, hot 11");
}

TEST(a_hotspot_is_not_hidden_in_a_subtree)
{
    check("main;load;hot 24, main;load;a 10, main;load;b 12, main;load;c 4, main;x 18, main;y 16, "
          "main;z 16",
          "hot 12, x 9, y 8, z 8, b 6, a 5, c 2");
}

TEST(a_helper_with_nearly_all_time_counts_as_its_callers)
{
    check("main;parse;burn 60, main;check;burn 30, main;store;burn 10",
          "parse 30, check 15, store 5");
    check("main;work;fib;fib;fib 98, main;work 2", "fib 49, work 1");
    check("main;a;xmalloc;" MALLOC " 32, main;b;xmalloc;" MALLOC " 8, main;c 60",
          "c 30, a 16, b 4");
}

TEST(an_inlined_trifle_is_a_part_of_its_callers)
{
    g_autoptr(Profile) profile = sketch("main;a 56, main;a;peek 4, main;b 36, main;b;peek 4");
    check_leads(profile, "a 28, b 18, peek 4");
    profile->functions[profile_intern(profile, "peek", NULL)].is_inlined = true;
    check_leads(profile, "a 30, b 20");
}

TEST(kernel_time_that_many_cause_is_a_lead_of_its_own)
{
    g_autoptr(Arena) arena = arena_new();
    const Profile *profile =
        kept(arena, "main;a;" FAULTS " 22, main;b;" FAULTS " 20, main;c;" FAULTS " 18, main;d 40");
    check_leads(profile, "d 20, the kernel: page faults 15, a 11, b 10, c 9");
    assert_string_equal(g_array_index(leads_of(arena, profile), Lead, 1).targets[0], "a");
    check("main;a 60, " KERNEL_UNSAMPLED "@[kernel] 40", "a 30, the kernel 10");
}

TEST(a_thread_that_nobody_waits_for_ranks_below_the_critical_path)
{
    g_autoptr(Profile) profile = sketch("main;a 60, main;b 40 | run;spin 200");
    ProfileThread *first = profile->threads->pdata[0];
    first->idle = 100;
    check_leads(profile, "spin 33, a 10, b 7");
    first->idle = 1;
    check_leads(profile, "a 27, b 18, spin 5");

    g_autoptr(Profile) team = sketch("main;a 60, main;b 40 | run;b 100");
    ((ProfileThread *)team->threads->pdata[0])->idle = 1;
    check_leads(team, "b 35, a 15");
    check("main 1 | run;a 30, run;b 20, run;c 50 | run;a 30, run;b 20, run;c 50 | log;stats 110",
          "c 22, a 13, b 9, stats 6");
}

TEST(a_patch_expects_the_share_of_all_that_its_targets_call)
{
    g_autoptr(Arena) arena = arena_new();
    const Ownership *ownership = ownership_new(
        arena, kept(arena, "main;loop;step 30, main;loop;step;loop;step 20, main;step 10, main 40"),
        false);
    assert_near(ownership_share_below(ownership, (const char *[]){"loop", NULL}), 0.5);
    assert_near(ownership_share_below(ownership, (const char *[]){"loop", "step", NULL}), 0.6);
}

TEST(the_kernels_functions_become_their_cause)
{
#define K "@[kernel.kallsyms]"
    g_autoptr(Profile) profile =
        sketch("main;fill;asm_exc_page_fault" K ";clear_page" K " 30, main;fill 10, "
               "main;save;entry_SYSCALL_64" K ";__x64_sys_write" K ";ext4_write@[ext4] 20, "
               "main;save;entry_SYSCALL_64" K " 5, main;fill;asm_sysvec_timer" K " 1");
    kernel_fold(profile);
    assert_true(profile_finish(profile, NULL));
    g_autoptr(GPtrArray) threads = threads_all(profile);
    g_autoptr(Summary) summary = summary_new(profile, threads, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        g_string_append_printf(text, "%s %.0f/%.0f ", row->name, row->self, row->total);
    }
    assert_string_equal(text->str,
                        "[kernel: page faults] 30/30 [kernel: write] 20/20 fill 10/41 "
                        "[kernel: system calls] 5/5 [kernel: other] 1/1 main 0/66 save 0/25 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_has_the_library_time_that_it_causes),
        cmocka_unit_test(a_library_that_is_linked_in_is_no_place_to_work),
        cmocka_unit_test(time_that_is_spread_out_is_one_subtree_under_its_best_name),
        cmocka_unit_test(a_hotspot_is_not_hidden_in_a_subtree),
        cmocka_unit_test(a_helper_with_nearly_all_time_counts_as_its_callers),
        cmocka_unit_test(an_inlined_trifle_is_a_part_of_its_callers),
        cmocka_unit_test(kernel_time_that_many_cause_is_a_lead_of_its_own),
        cmocka_unit_test(a_thread_that_nobody_waits_for_ranks_below_the_critical_path),
        cmocka_unit_test(a_patch_expects_the_share_of_all_that_its_targets_call),
        cmocka_unit_test(the_kernels_functions_become_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
