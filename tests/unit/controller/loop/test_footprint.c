/* Which differences between two watched runs count. */
#include "unit.h"

#include "loop/gates/footprint.h"

#include <string.h>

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

/* Runs are parted by "|", and the names in /t that each leaves by " ". A folder's ends in "/". */
static Pb__Footprint left_by(Arena *arena, const char *runs)
{
    Pb__Footprint sum = {0};
    g_auto(GStrv) each = g_strsplit(runs, "|", -1);
    for (char **run = each; *run != NULL; run++) {
        g_auto(GStrv) names = g_strsplit(*run, " ", -1);
        Pb__Footprint part = {.runs = 1,
                              .things = arena_array(arena, Pb__Reached *, g_strv_length(names))};
        for (char **name = names; *name != NULL; name++) {
            const Pb__Reached thing = THING(
                arena_printf(arena, "/t/%.*s", (int)strcspn(*name, "/"), *name), .uses = REPLACES,
                .created = true, .is_folder = g_str_has_suffix(*name, "/"), .run = 1);
            part.things[part.n_things++] =
                arena_keep(arena, g_memdup2(&thing, sizeof thing), g_free);
        }
        footprint_add(arena, &sum, &part);
    }
    return sum;
}

TEST(a_random_name_stands_only_for_one_of_its_own_pattern)
{
    const struct {
        const char *before, *after, *expected;
    } cases[] = {
        {"left-aQx81k|left-Zb7ppR", "left-0Pq2mm|left-qwerty|left-HHa9s1", ""},
        {"tmp.4kTq0ZbXw1/", "tmp.Lm29xPaa7Q/", ""},
        {"tmpab_kqzwe.json", "tmp0x9_k2ma.json", ""},
        {"f81d4fae-7dec-41d0-a765-00a0c91e6bf6", "0b9c2d11-abcd-4e02-9f3a-5c1d77e0aa42", ""},
        {"d20270101-998-1k3x9za", "d20270102-1003-zq81mb", ""},
        {"app.7.pid|app.7.pid", "app.12.pid|app.12.pid", ""},
        {"db-5432/|db-40112/", "db-39001/|db-808/", ""},
        {"12:00:58.log|12:00:59.log", "12:01:00.log|12:01:00.log", ""},
        {"1.wal 2.wal|1.wal 2.wal", "1.wal 2.wal 3.wal 10.wal|1.wal 2.wal 3.wal 10.wal", ""},
        {"aQx81k Zb7ppR 0Pq2mm", "HHa9s1 k2LLo0 p0O9iu Mn3bv4", ""},
        {"in-aQx81k out-Zb7ppR", "in-0Pq2mm out-HHa9s1", ""},

        {"left-aQx81k", "left-Zb7ppR marker/", "leaves /t/marker"},
        {"left-aQx81k", "left-Zb7ppR cache", "leaves /t/cache"},
        {"left-aQx81k", "cache", "leaves /t/cache"},
        {"left-aQx81k", "left-cache", "leaves /t/left-cache"},
        {"left-aQx81k", "fast-Zb7ppR", "leaves /t/fast-Zb7ppR"},
        {"left-aQx81k", "left-Zb7ppR/", "leaves /t/left-Zb7ppR"},
        {"left-aQx81k|left-Zb7ppR", "left-cache1|left-cache1", "leaves /t/left-cache1"},
        {"left-aQx81k|left-Zb7ppR", "left-0Pq2mm left-HHa9s1|left-k2LLo0",
         "leaves /t/left-0Pq2mm, leaves /t/left-HHa9s1"},
        {"aQx81k Zb7ppR 0Pq2mm", "HHa9s1 cache1|k2LLo0 cache1", "leaves /t/cache1"},
        {"app-debug.log", "app-cache.log", "leaves /t/app-cache.log"},
        {"Report|Report", "aQx81k|Zb7ppR", "leaves /t/aQx81k, leaves /t/Zb7ppR"},
        {"app381920441|app99120377", "app1|app1", "leaves /t/app1"},
        {"log", "log log2", "leaves /t/log2"},
        {"1", "1 2/", "leaves /t/2"},
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Pb__Footprint before = left_by(arena, cases[i].before);
        const Pb__Footprint after = left_by(arena, cases[i].after);
        assert_string_equal(footprint_excess(arena, &before, &after, false) ?: "",
                            cases[i].expected);
    }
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
        cmocka_unit_test(a_random_name_stands_only_for_one_of_its_own_pattern),
        cmocka_unit_test(an_unwatched_baseline_is_taken_to_use_the_same_tools),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
