#include "profile/analysis/summary.h"
#include "sketch.h"

#define LIBC "@/usr/lib/libc.so.6"

static Summary *summarize(const Profile *profile, SummaryOptions options)
{
    g_autoptr(GPtrArray) threads = threads_all(profile);
    return summary_new(profile, threads, &options);
}

static const FunctionSummary *row_of(const Summary *summary, const char *name)
{
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        if (g_str_equal(row->name, name)) {
            return row;
        }
    }
    return NULL;
}

/* The categories' names, hottest first. */
static void check_categories(const char *text, const Categories *categories, const char *expected)
{
    g_autoptr(Profile) profile = sketch(text);
    g_autoptr(Summary) summary = summarize(profile, (SummaryOptions){.categories = categories});
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < summary->categories->len; i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", category->name);
    }
    assert_string_equal(names->str, expected);
}

TEST(recursion_and_clones_count_once_in_the_total)
{
    g_autoptr(Profile) profile = sketch("main;f 1, main;f;g;f 2, main;f;f.part.0 4, main;g 8");
    g_autoptr(Summary) summary = summarize(profile, (SummaryOptions){0});
    assert_near(row_of(summary, "f")->total, 7);
    assert_near(row_of(summary, "f")->self, 7);
    assert_int_equal(row_of(summary, "f")->calls, 3);
    assert_string_equal(row_of(summary, "f")->function->symbol, "f.part.0");
    assert_near(row_of(summary, "g")->total, 10);
}

TEST(built_in_categories_go_by_whole_words)
{
    static const char *const cases[][2] = {
        {"__libc_malloc 1", "Allocation"},
        {"free 1", "Allocation"},
        {"_Znwm 1", "Allocation"},
        {"__memmove_avx_unaligned_erms 1", "Copying"},
        {"std::collections::HashMap<K>::insert 1", "Hashing and maps"},
        {"pthread_mutex_lock 1", "Locks"},
        {"serde_json::to_writer 1", "Serialization"},
        {"sha256_compress 1", "Crypto"},
        {"ZSTD_compressBlock 1", "Compression"},
        {"write 1", "I/O"},
        {"__vfprintf_internal 1", "Formatting"},
        {"core::ptr::drop_in_place<app::Tx> 1", "Drop"},
        {"_ZN2TxD2Ev 1", "Drop"},
        {"block_size 1", "block_size"},
        {"shape 1", "shape"},
        {"drop_table 1", "drop_table"},
        {"sort<HashMap> 1", "sort"},
        {"table_lock 1", "Locks"},
        {"check_lock_time 1", "check_lock_time"},
        {"unlock_account 1", "unlock_account"},
        {"allocate_seats 1", "allocate_seats"},
        {"format_disk 1", "format_disk"},
        {"crypto_exchange::match 1", "crypto_exchange::match"},
        {"core::fmt::write 1", "Formatting"},
        {"<app::Tx as core::fmt::Debug>::fmt 1", "Formatting"},
        {"<app::Tx as core::clone::Clone>::clone 1", "Copying"},
        {"<app::Tx as core::ops::drop::Drop>::drop 1", "Drop"},
        {"Table::drop 1", "Table::drop"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        check_categories(cases[i][0], NULL, cases[i][1]);
    }
}

TEST(the_users_categories_come_first_and_in_order)
{
    g_autoptr(Categories) categories = categories_new();
    categories_add(categories, "Signatures", "*ed25519*");
    categories_add(categories, "Checks", "*verify*");
    check_categories("ed25519_verify 5, verify_fee.isra.0 3, sha256 2", categories,
                     "Signatures, Checks, Crypto");
}

TEST(the_rest_groups_by_namespace_crate_or_file)
{
    check_categories("vm::Host::call 4, vm::step 3, <db::Log as Sink>::put 5, a#src/x.c 1, "
                     "b#src/x.c 2, cos@/usr/lib/libm.so.6 1",
                     NULL, "vm, db, x.c, libm.so.6");
    check_categories(
        "<u64 as db::Sink>::put#x.rs 4, <[db::Key] as db::Sink>::put#x.rs 1, vm::run 3", NULL,
        "x.rs, vm");
    check_categories("run(int)::$_0::operator()#x.cc 4, main::$_1::operator()#x.cc 1, vm::run 3",
                     NULL, "x.cc, vm");
}

TEST(one_file_or_crate_is_not_one_bucket)
{
    check_categories("tx_size#a.c 4, tx_apply#a.c 3, merge_all#a.c 5, main#a.c 1", NULL,
                     "tx_*, merge_all, main");
    check_categories("app::db::get 4, app::db::put 3, app::vm::run 5, app::main 1", NULL,
                     "app::db, app::vm, app::main");
    check_categories("my_db_get 4, my_db_put 3, my_run 5", NULL, "my_db_*, my_run");
    check_categories("json_tool::main;json_tool::db::get 4, json_tool::vm::run 3, "
                     "json_tool::json::parse 2",
                     NULL, "json_tool::db, json_tool::vm, Serialization");
    check_categories("YAML::A::a 9, YAML::A::b 9, YAML::A::c 9, YAML::A::d 9, YAML::B::a 9, "
                     "YAML::B::b 1, YAML::B::c 1, YAML::B::d 1",
                     NULL, "YAML::A, YAML::B");
}

TEST(samples_rank_the_true_hotspot_first_and_flag_the_distortion)
{
    g_autoptr(Profile) trace = sketch("main;sum 750, main;hot 100, main;rest 150");
    g_autoptr(Profile) samples =
        sketch("main;sum 1, main;sum;tiny 69, main;hot.isra.0 530, main;rest 400");
    g_autoptr(Summary) summary =
        summarize(trace, (SummaryOptions){.samples = samples, .order = SUMMARY_BY_SAMPLES});
    const FunctionSummary *first = summary->functions->pdata[0];
    assert_string_equal(first->name, "hot");
    assert_near(first->share.traced, 0.1);
    assert_near(first->share.sampled, 0.53);
    assert_true(first->share.disagree && row_of(summary, "sum")->share.disagree);
    assert_string_equal(((const CategorySummary *)summary->categories->pdata[0])->name, "hot");
    assert_int_equal(row_of(summary, "tiny")->calls, 0);
    assert_near(row_of(summary, "tiny")->share.sampled, 0.069);
}

TEST(neither_the_time_filter_nor_few_samples_make_a_disagreement)
{
    g_autoptr(Profile) trace = sketch("main;sum 400, main;hot 600");
    g_autoptr(Profile) filtered = sketch("main;sum 1, main;sum;tiny 399, main;hot 600");
    g_autoptr(Profile) sparse = sketch("main;sum 3, main;hot 1");
    const Profile *const all[] = {filtered, sparse};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        g_autoptr(Summary) summary = summarize(trace, (SummaryOptions){.samples = all[i]});
        for (unsigned j = 0; j < summary->functions->len; j++) {
            assert_false(((const FunctionSummary *)summary->functions->pdata[j])->share.disagree);
        }
    }
}

TEST(samples_in_libraries_are_charged_to_the_users_caller)
{
    g_autoptr(Profile) trace = sketch("main;store 60, main;other 40");
    g_autoptr(Profile) samples = sketch("main;store 10, main;store;malloc" LIBC ";_int_malloc" LIBC
                                        " 40, main;store;memcpy" LIBC " 5, main;other 40, "
                                        "strlen" LIBC " 5");
    g_autoptr(Summary) summary = summarize(trace, (SummaryOptions){.samples = samples});
    const FunctionSummary *store = row_of(summary, "store");
    assert_near(store->share.sampled, 0.55);
    assert_near(store->library_share, 0.45);
    assert_string_equal(store->library_callee, "malloc");
    assert_null(row_of(summary, "_int_malloc"));
    const CategorySummary *allocation = summary->categories->pdata[2];
    assert_string_equal(allocation->name, "Allocation");
    assert_near(allocation->share.sampled, 0.4);
    assert_near(row_of(summary, "strlen")->share.sampled, 0.05);
}

TEST(sampled_threads_are_matched_by_what_they_do)
{
    g_autoptr(Profile) trace = sketch("main 1 | run;apply 90 | run;apply 80 | run;merge 20");
    g_autoptr(Profile) samples = sketch("main 1 | run;merge 200 | run;apply 9 | run;apply 8");
    g_autoptr(GPtrArray) workers = threads_workers(trace);
    g_autoptr(Summary) summary = summary_new(trace, workers, &(SummaryOptions){.samples = samples});
    assert_near(row_of(summary, "apply")->share.sampled, 1);
    assert_null(row_of(summary, "merge"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_and_clones_count_once_in_the_total),
        cmocka_unit_test(built_in_categories_go_by_whole_words),
        cmocka_unit_test(the_users_categories_come_first_and_in_order),
        cmocka_unit_test(the_rest_groups_by_namespace_crate_or_file),
        cmocka_unit_test(one_file_or_crate_is_not_one_bucket),
        cmocka_unit_test(samples_rank_the_true_hotspot_first_and_flag_the_distortion),
        cmocka_unit_test(neither_the_time_filter_nor_few_samples_make_a_disagreement),
        cmocka_unit_test(samples_in_libraries_are_charged_to_the_users_caller),
        cmocka_unit_test(sampled_threads_are_matched_by_what_they_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
