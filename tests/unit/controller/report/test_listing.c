#include "profile/code_lines.h"
#include "report/brief/parts.h"
#include "unit.h"

/* Line n is "    step(n);", but for the first and the last. */
static char *long_function(void *count, const char *file G_GNUC_UNUSED)
{
    GString *text = g_string_new("void work(void) {\n");
    for (unsigned line = 2; line < GPOINTER_TO_UINT(count); line++) {
        g_string_append_printf(text, "    step(%u);\n", line);
    }
    return g_string_free(g_string_append(text, "}\n"), FALSE);
}

/* The source in a brief, of a function that was profiled at line 1, with all its time at `hot`. */
static char *brief_source(unsigned length, uint32_t hot, BriefFunction function)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
    ProfileThread *thread = profile_thread(profile, 1, 1);
    const FunctionId work = profile_intern(profile, "work", NULL);
    const NodeId node = call_tree_child(thread->tree, NODE_ROOT, work, NULL);
    thread->tree->nodes[node].self = 1;
    thread_weigh_line(thread, profile_line(profile, work, "a.c", hot), 1, 1);
    assert_true(profile_finish(profile, NULL));
    const Brief brief = {
        .lines = hot_lines_new(arena, profile, NULL, NAMING_NORMALIZED),
        .files = source_files_new(arena, long_function, GUINT_TO_POINTER(length)),
        .remarks = "a.c\t3\t\tloop not vectorized: why\nba.c\t3\t\tof another file\n",
    };
    g_autofree char *same = long_function(GUINT_TO_POINTER(length), NULL);
    function.name = "work";
    function.path = "a.c";
    function.source = function.source ?: same;
    function.last_line = function.first_line + length - 1;
    GString *out = g_string_new(NULL);
    brief_append_source(out, &brief, &function);
    return g_string_free(out, FALSE);
}

TEST(a_long_function_keeps_its_top_and_its_hot_lines)
{
    g_autofree char *text = brief_source(1000, 900, (BriefFunction){.first_line = 1});
    assert_contains(text, "1  void work(void) {\n");
    assert_contains(text, " ...\n");
    assert_contains(text, "step(899);\n100.0% 100.0%   900      step(900);\n");
    assert_null(strstr(text, "step(500)"));
}

TEST(shares_and_remarks_follow_a_function_that_has_moved)
{
    g_autofree char *text = brief_source(5, 3, (BriefFunction){.first_line = 11});
    assert_contains(text, "100.0% 100.0%    13      step(3);\n");
    assert_contains(text, "- Line 13 (100.0%): `loop not vectorized: why`\n");
}

TEST(a_function_that_has_changed_gets_no_shares)
{
    g_autofree char *text =
        brief_source(3, 2, (BriefFunction){.first_line = 1, .source = "void work(void) {\n\n}\n"});
    assert_contains(text, "changed since it was profiled");
    assert_null(strchr(text, '%'));
}

TEST(a_name_loses_only_the_usual_template_arguments)
{
    g_autofree char *name = brief_short_name(
        "load<std::vector<std::__cxx11::basic_string<char, std::char_traits<char>, "
        "std::allocator<char> >, std::allocator<std::pair<int, int> > >, 4>");
    assert_string_equal(name, "load<std::vector<std::string>, 4>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_function_keeps_its_top_and_its_hot_lines),
        cmocka_unit_test(shares_and_remarks_follow_a_function_that_has_moved),
        cmocka_unit_test(a_function_that_has_changed_gets_no_shares),
        cmocka_unit_test(a_name_loses_only_the_usual_template_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
