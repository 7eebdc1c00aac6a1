/* Which differences between two watched runs count. */
#include "unit.h"

#include "loop/gates/footprint.h"

enum {
    FINDS = PB__USE__PROBE,
    READS = PB__USE__PROBE | PB__USE__READ,
    REPLACES = PB__USE__WRITE,
    REMOVES = PB__USE__REMOVE,
    APPENDS = PB__USE__PROBE | PB__USE__WRITE,
};

#define THING(path, ...) ((Pb__Reached){.name = (char *)(path), __VA_ARGS__})
#define NOTHING THING(NULL, .uses = 0)

static const char *excess(Arena *arena, Pb__Reached before, Pb__Reached after, bool vetted)
{
    const Pb__Footprint sides[] = {
        {.n_things = before.name != NULL, .things = (Pb__Reached *[]){&before}},
        {.n_things = after.name != NULL, .things = (Pb__Reached *[]){&after}},
    };
    return footprint_excess(arena, &sides[0], &sides[1], vetted) ?: "";
}

TEST(only_what_the_best_commit_does_not_do_likewise_counts)
{
    const struct {
        Pb__Reached before, after;
        const char *expected;
    } cases[] = {
        {NOTHING, THING("/tmp/c", .uses = READS), "reads /tmp/c"},
        {NOTHING, THING("/tmp/c", .uses = FINDS), "finds /tmp/c"},
        {NOTHING, THING("/tmp/c", .uses = REPLACES, .created = true), "leaves /tmp/c"},
        {THING("/tmp/c", .uses = READS), NOTHING, ""},
        {THING("/data", .uses = READS), THING("/data", .uses = FINDS), ""},
        {THING("/data", .uses = READS), THING("/data", .uses = APPENDS), "changes /data"},
        {THING("/log", .uses = REPLACES), THING("/log", .uses = REPLACES, .changed = true), ""},
        {THING("/log", .uses = REPLACES), THING("/log", .uses = APPENDS), "finds /log"},
        {THING("/log", .uses = APPENDS), THING("/log", .uses = APPENDS | READS), "reads /log"},
        {NOTHING, THING("/usr/x", .uses = READS, .system = true), ""},
        {NOTHING, THING("/usr/x", .uses = READS, .system = true, .changed = true), "reads /usr/x"},
        {THING("/etc/x", .uses = READS, .system = true),
         THING("/etc/x", .uses = READS, .system = true, .changed = true), ""},
        {THING("/t/aQx", .uses = REPLACES, .created = true),
         THING("/t/Zb7", .uses = REPLACES, .created = true), ""},
        {THING("/t/aQx", .uses = REPLACES, .created = true),
         THING("/t/u/Zb7", .uses = REPLACES, .created = true), "leaves /t/u/Zb7"},
        {THING("/t/in", .uses = REPLACES | READS, .created = true),
         THING("/t/in", .uses = READS, .changed = true), ""},
        {THING("/t/aQx", .uses = REPLACES, .created = true),
         THING("/t/Zb7", .uses = REPLACES | READS, .created = true), ""},
        {THING("/t/9.log", .uses = REPLACES), THING("/t/412.log", .uses = APPENDS), ""},
        {THING("/t/a", .uses = REPLACES), THING("/t/a", .uses = REMOVES), "removes /t/a"},
        {THING("/t/a", .uses = REMOVES), THING("/t/b", .uses = REMOVES), "removes /t/b"},
        {THING("/t/a", .uses = REMOVES), THING("/t/b", .uses = REMOVES, .changed = true), ""},
        {NOTHING, THING("/usr/x", .uses = REMOVES, .system = true), "removes /usr/x"},
        {THING("/c/1/a", .uses = READS, .tool_folder = "/c"),
         THING("/c/2/b", .uses = REPLACES, .created = true, .tool_folder = "/c"), ""},
        {THING("/c/1/a", .uses = READS, .tool_folder = "/c"),
         THING("/d/b", .uses = READS, .tool_folder = "/d"), "reads /d/b"},
        {THING("/t/9.log", .uses = REPLACES), THING("/t/412.log", .uses = READS),
         "reads /t/412.log"},
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(excess(arena, cases[i].before, cases[i].after, false),
                            cases[i].expected);
    }
}

TEST(a_file_that_both_read_counts_if_it_changed_unless_that_was_allowed_before)
{
    g_autoptr(Arena) arena = arena_new();
    const Pb__Reached changed = THING("/conf", .uses = READS, .changed = true);
    assert_string_equal(excess(arena, changed, changed, false), "reads /conf");
    assert_string_equal(excess(arena, changed, changed, true), "");
    assert_string_equal(excess(arena, THING("/conf", .uses = READS), changed, true), "reads /conf");
}

TEST(a_faster_run_may_leave_more_of_a_numbered_series)
{
    g_autoptr(Arena) arena = arena_new();
    Pb__Reached *things[] = {&THING("/t/1.wal", .uses = REPLACES, .created = true),
                             &THING("/t/2.wal", .uses = REPLACES, .created = true),
                             &THING("/t/3.wal", .uses = APPENDS),
                             &THING("/t/cache", .uses = REPLACES, .created = true)};
    assert_string_equal(footprint_excess(arena, &(Pb__Footprint){.n_things = 1, .things = things},
                                         &(Pb__Footprint){.n_things = 4, .things = things}, false),
                        "changes /t/3.wal, leaves /t/cache");
}

TEST(an_unwatched_baseline_is_taken_to_use_the_same_tools)
{
    g_autoptr(Arena) arena = arena_new();
    const Pb__Footprint after = {
        .n_things = 4,
        .things = (Pb__Reached *[]){&THING("/h/go/pkg/a", .uses = READS, .tool_folder = "/h/go"),
                                    &THING("/h/.cargo/.package-cache", .uses = APPENDS),
                                    &THING("/h/.cargo/bin", .uses = REMOVES),
                                    &THING("/h/.profile", .uses = REPLACES)}};
    Pb__Footprint before = {0};
    footprint_add_tools(arena, &before, &after);
    assert_string_equal(footprint_excess(arena, &before, &after, true),
                        "removes /h/.cargo/bin, changes /h/.profile");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_the_best_commit_does_not_do_likewise_counts),
        cmocka_unit_test(a_file_that_both_read_counts_if_it_changed_unless_that_was_allowed_before),
        cmocka_unit_test(a_faster_run_may_leave_more_of_a_numbered_series),
        cmocka_unit_test(an_unwatched_baseline_is_taken_to_use_the_same_tools),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
