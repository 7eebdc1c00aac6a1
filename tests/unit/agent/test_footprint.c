/* From strace's logs, written by hand, to what a run has reached. */
#include "unit.h"

#include "base/files.h"
#include "footprint/calls.h"

enum {
    FINDS = PB__USE__PROBE,
    READS = PB__USE__PROBE | PB__USE__READ,
};

static Ledger *read_logs(Arena *arena, const char *first, size_t length, const char *second)
{
    g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), NULL);
    const char *logs[] = {arena_printf(arena, "%s/1", folder), arena_printf(arena, "%s/2", folder),
                          NULL};
    assert_true(files_write(logs[0], first, length, 0600, NULL));
    assert_true(files_write(logs[1], second, strlen(second), 0600, NULL));
    Ledger *ledger = ledger_new(arena);
    assert_true(calls_enter(ledger, logs, "/no/run"));
    return ledger;
}

#define READ_LOGS(arena, first, second) read_logs(arena, first, sizeof(first) - 1, second)

static unsigned uses(const Ledger *ledger, const char *name)
{
    const Entry *entry = g_hash_table_lookup(ledger->entries, name);
    return entry != NULL ? entry->uses : 0;
}

TEST(no_name_can_pass_for_a_part_of_the_log)
{
    g_autoptr(Arena) arena = arena_new();
    const Ledger *ledger =
        READ_LOGS(arena,
                  "7 1.0 access(\"/no/a\\\") = -1 ENOENT, \\n\", F_OK) = 0\n"
                  "7 1.1 openat(AT_FDCWD</no/), \\76>, \"b\", O_RDONLY) = 3</no/), \\76/b>\n"
                  "7 1.2 openat(AT_FDCWD</no>, \"c(deleted)\", O_RDONLY) = 3</no/c(deleted)>\n"
                  "7 1.3 openat(AT_FDCWD</no>, \"d\", O_RDONLY|O_TRUNC|O_PATH) = 3</no/d>\n"
                  "7 1.4 access(\"/no/cut",
                  "");
    assert_int_equal(uses(ledger, "/no/a\") = -1 ENOENT, \n"), FINDS);
    assert_int_equal(uses(ledger, "/no/), >/b"), READS);
    assert_int_equal(uses(ledger, "/no/c(deleted)"), READS);
    assert_int_equal(uses(ledger, "/no/d"), FINDS);
    assert_int_equal(g_hash_table_size(ledger->entries), 4);
}

TEST(a_thread_shares_its_folder_and_a_child_does_not)
{
    g_autoptr(Arena) arena = arena_new();
    const Ledger *ledger = READ_LOGS(arena,
                                     "7 1.0 clone3({flags=CLONE_VM|CLONE_FS}, 88 <unfinished ...>\n"
                                     "8 1.1 chdir(\"../shared\") = 0\n"
                                     "7 1.2 <... clone3 resumed>) = 8\n"
                                     "7 1.3 vfork() = 9\n"
                                     "7 1.4 access(\"a\", F_OK <unfinished ...>\n"
                                     "9 1.5 chdir(\"own\") = 0\n"
                                     "7 1.6 <... access resumed>)       = 0\n"
                                     "9 1.7 access(\"b\", F_OK) = 0\n",
                                     "");
    assert_int_equal(uses(ledger, "/no/shared/a"), FINDS);
    assert_int_equal(uses(ledger, "/no/shared/own/b"), FINDS);
}

TEST(a_read_counts_unless_the_run_has_replaced_the_file_before_in_any_of_its_logs)
{
    g_autoptr(Arena) arena = arena_new();
    const Ledger *ledger = READ_LOGS(arena,
                                     "7 1.0 open(\"/no/old\", O_RDONLY) = 3</no/old>\n"
                                     "7 4.0 open(\"/no/new\", O_RDONLY) = 3</no/new>\n",
                                     "8 2.0 open(\"/no/old\", O_WRONLY|O_TRUNC) = 3</no/old>\n"
                                     "8 3.0 open(\"/no/new\", O_WRONLY|O_TRUNC) = 3</no/new>\n");
    assert_int_equal(uses(ledger, "/no/old"), READS | PB__USE__WRITE);
    assert_int_equal(uses(ledger, "/no/new"), PB__USE__WRITE);
}

TEST(a_log_that_the_run_has_emptied_gives_it_away)
{
    g_autoptr(Arena) arena = arena_new();
    const Ledger *ledger = READ_LOGS(arena, "\0\0\0) = 0\n", "");
    assert_true(uses(ledger, "the log of the watch") & PB__USE__WRITE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_can_pass_for_a_part_of_the_log),
        cmocka_unit_test(a_thread_shares_its_folder_and_a_child_does_not),
        cmocka_unit_test(
            a_read_counts_unless_the_run_has_replaced_the_file_before_in_any_of_its_logs),
        cmocka_unit_test(a_log_that_the_run_has_emptied_gives_it_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
