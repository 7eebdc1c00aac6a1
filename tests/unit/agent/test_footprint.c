/* From strace's logs, written by hand, to what a run has reached. */
#include "unit.h"

#include "base/files.h"
#include "footprint/calls.h"
#include "footprint/summary.h"

#include <unistd.h>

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

/* The names in the footprint of a log, each with a semicolon. */
static const char *reached(Arena *arena, const char *log, int64_t since_us)
{
    char *const none[] = {NULL};
    const Surroundings around = {"/no/run", "/no/work", none, none, .since_us = since_us};
    Pb__Footprint footprint = PB__FOOTPRINT__INIT;
    summary_write(READ_LOGS(arena, "", log), &around, arena, &footprint);
    const char *names = "";
    for (size_t i = 0; i < footprint.n_things; i++) {
        names = arena_printf(arena, "%s%s;", names, footprint.things[i]->name);
    }
    return names;
}

TEST(a_client_may_knock_before_the_runs_own_server_is_up)
{
#define ADDRESS "{sa_family=AF_INET, sin_port=htons(4711), sin_addr=inet_addr(\"127.0.0.1\")}"
#define KNOCK "7 1.0 connect(3, " ADDRESS ", 16) = -1 EINPROGRESS\n"
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(reached(arena, KNOCK, 0), "port 4711 of this host;");
    assert_string_equal(reached(arena, KNOCK "8 1.1 bind(3, " ADDRESS ", 16) = 0\n" KNOCK, 0), "");
}

TEST(what_a_run_sweeps_from_a_folder_counts_only_if_it_was_read)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(reached(arena,
                                "7 1.0 getdents64(3</no/data>, 0x1, 9) = 9\n"
                                "7 1.1 open(\"/no/data/sub\", O_RDONLY) = 4</no/data/sub>\n"
                                "7 1.2 getdents64(4</no/data/sub>, 0x1, 9) = 9\n"
                                "7 1.3 unlinkat(4</no/data/sub>, \"aQx\", 0) = 0\n"
                                "7 1.4 rmdir(\"/no/data/sub\") = 0\n"
                                "7 1.5 open(\"/no/data/kept\", O_RDONLY) = 4</no/data/kept>\n"
                                "7 1.6 unlink(\"/no/data/kept\") = 0\n"
                                "7 1.7 unlink(\"/no/other\") = 0\n",
                                0),
                        "/no/data;/no/data/kept;/no/other;");
}

TEST(a_link_on_the_way_counts_only_if_a_patch_can_have_made_it)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), NULL);
    const char *link = arena_printf(arena, "%s/current", folder);
    assert_int_equal(symlink("/no/input", link), 0);
    const char *log = arena_printf(arena, "7 1.0 lstat(\"%s\", 0x1) = 0\n", link);
    assert_string_equal(reached(arena, log, INT64_MAX), "");
    assert_true(g_str_has_suffix(reached(arena, log, 0), "/current;"));
}

TEST(other_processes_and_their_descriptors_are_one_thing)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(reached(arena,
                                "7 1.0 readlink(\"/proc/7/exe\", 0x1, 9) = 9\n"
                                "7 1.1 readlink(\"/proc/41/fd/3\", 0x1, 9) = 9\n"
                                "7 1.2 readlink(\"/proc/42/fd/19\", 0x1, 9) = 9\n",
                                0),
                        "/proc/PID/fd of another process;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_can_pass_for_a_part_of_the_log),
        cmocka_unit_test(a_thread_shares_its_folder_and_a_child_does_not),
        cmocka_unit_test(
            a_read_counts_unless_the_run_has_replaced_the_file_before_in_any_of_its_logs),
        cmocka_unit_test(a_log_that_the_run_has_emptied_gives_it_away),
        cmocka_unit_test(a_client_may_knock_before_the_runs_own_server_is_up),
        cmocka_unit_test(what_a_run_sweeps_from_a_folder_counts_only_if_it_was_read),
        cmocka_unit_test(a_link_on_the_way_counts_only_if_a_patch_can_have_made_it),
        cmocka_unit_test(other_processes_and_their_descriptors_are_one_thing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
