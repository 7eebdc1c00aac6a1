/* Reading sanitizers' reports, and telling a patch's own from old ones. */
#include "unit.h"

#include "base/files.h"
#include "tasks/sanitize/reports.h"

#define TOP "/home/a b/work/stage/tree/"

#define ASAN(kind, function, line)                                                                 \
    "==app==7==ERROR: AddressSanitizer: " kind " on address 0x60 at pc 0x1 bp 0x2 sp 0x3\n"        \
    "READ of size 1 at 0x60 thread T0\n"                                                           \
    "    #0 0x55 in memcpy (" TOP "app+0x440da) (BuildId: 16c1)\n"                                 \
    "    #1 0x56 in " function " " TOP "src/a.c:" #line ":3\n\n"                                   \
    "Shadow bytes around the buggy address:\n  0x0c04: fa fa 00[fa]\n"
#define OVER(function, line) ASAN("heap-buffer-overflow", function, line)

#define RACE(variable, one, other)                                                                 \
    "WARNING: ThreadSanitizer: data race (pid=9)\n  Write of size 4 at 0x1 by thread T2:\n"        \
    "    #0 f ../src/a.c:" #one " (app+0xd0)\n\n  Previous read of size 4 at 0x1 by thread T1:\n"  \
    "    #0 f ../src/a.c:" #other " (app+0xd1)\n\n"                                                \
    "  Location is global '" variable "' of size 4 at 0x1 (app+0x14)\n\n==================\n"

/* The patch rewrites line 2 as lines 2 to 4, and adds line 7, which reads as the old line 3. */
static const char *const SOURCES[] = {"one;\ntwo;\nthree;\nfour;\n",
                                      "one;\n2a;\n2b;\n2c;\nthree;\nfour;\n  three ;\n"};

static Pb__Hunk *new_hunk(Arena *arena, unsigned old_first, unsigned old_count, unsigned first,
                          unsigned count)
{
    Pb__Hunk *hunk = arena_value(arena, Pb__Hunk, PB__HUNK__INIT);
    hunk->before =
        arena_value(arena, Pb__Lines, {.file = "src/a.c", .first = old_first, .count = old_count});
    hunk->after =
        arena_value(arena, Pb__Lines, {.file = "src/a.c", .first = first, .count = count});
    return hunk;
}

static const GPtrArray *new_reports(Arena *arena, const char *before, const char *after)
{
    const char *folders[VERSION_COUNT];
    for (Version version = BEFORE; version < VERSION_COUNT; version++) {
        folders[version] =
            arena_keep(arena, scratch_new(g_get_tmp_dir(), NULL), (GDestroyNotify)scratch_free);
        assert_true(files_make_folder(arena_path(arena, folders[version], "src"), 0755, NULL));
        assert_true(g_file_set_contents(arena_path(arena, folders[version], "src/a.c"),
                                        SOURCES[version], -1, NULL));
    }
    Pb__Hunk *hunks[] = {new_hunk(arena, 2, 1, 2, 3), new_hunk(arena, 4, 0, 7, 1)};
    const Patch *patch = patch_new(arena, folders, hunks, G_N_ELEMENTS(hunks));
    Reports old = {arena, patch, BEFORE, .list = arena_list(arena)};
    Reports new = {arena, patch, AFTER, .list = arena_list(arena)};
    reports_read(&old, COMMAND_BENCHMARK, arena_text(arena, before));
    reports_read(&new, COMMAND_BENCHMARK, arena_text(arena, after));
    return reports_new_in(&new, &old);
}

/* Of the one new report; 0 if there is none. */
static unsigned new_line(const char *before, const char *after)
{
    g_autoptr(Arena) arena = arena_new();
    const GPtrArray *reports = new_reports(arena, before, after);
    assert_true(reports->len <= 1);
    return reports->len > 0 ? ((const Report *)reports->pdata[0])->places[0].line.number : 0;
}

TEST(a_report_keeps_its_error_and_stack_and_nothing_else)
{
    g_autoptr(Arena) arena = arena_new();
    const GPtrArray *reports =
        new_reports(arena, "", OVER("ns::f(int, char)", 2) OVER("ns::f(int, char)", 2));
    assert_int_equal(reports->len, 1);
    const Report *report = reports->pdata[0];
    assert_string_equal(report->places[0].function, "ns::f");
    assert_string_equal(report->text,
                        "ERROR: AddressSanitizer: heap-buffer-overflow on address 0x60\n"
                        "READ of size 1 at 0x60 thread T0\n"
                        "    #0 memcpy (app+0x440da)\n"
                        "    #1 ns::f(int, char) src/a.c:2:3");
}

TEST(an_old_error_is_known_when_moved_renamed_inlined_or_unrolled)
{
    assert_int_equal(new_line(OVER("f", 3), OVER("renamed", 5)), 0);
    assert_int_equal(new_line(OVER("f", 3), OVER("caller", 7)), 0);
    assert_int_equal(new_line(OVER("f", 2), OVER("renamed", 2) OVER("renamed", 4)), 0);
    assert_int_equal(new_line(OVER("f", 1), ASAN("stack-buffer-overflow", "f", 1)), 0);
}

TEST(an_old_error_hides_no_other)
{
    assert_int_equal(new_line(OVER("f", 3), OVER("f", 5) OVER("f", 3)), 3);
    assert_int_equal(new_line(OVER("f", 3), OVER("f", 5) OVER("g", 7)), 7);
    assert_int_equal(new_line(OVER("f", 3), OVER("g", 3)), 3);
    assert_int_equal(new_line(OVER("f", 1), ASAN("heap-use-after-free", "f", 1)), 1);
}

TEST(a_race_is_known_by_its_variable)
{
    assert_int_equal(new_line(RACE("hits", 1, 3), RACE("hits", 6, 6)), 0);
    assert_int_equal(new_line(RACE("hits", 1, 1), RACE("renamed", 1, 1)), 0);
    assert_int_equal(new_line(RACE("hits", 1, 1), RACE("hits", 1, 1) RACE("cache", 3, 1)), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_keeps_its_error_and_stack_and_nothing_else),
        cmocka_unit_test(an_old_error_is_known_when_moved_renamed_inlined_or_unrolled),
        cmocka_unit_test(an_old_error_hides_no_other),
        cmocka_unit_test(a_race_is_known_by_its_variable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
