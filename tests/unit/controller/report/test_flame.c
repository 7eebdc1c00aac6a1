#include "base/text/units.h"
#include "profile/threads.h"
#include "report/flame/flame.h"
#include "unit.h"

static NodeId add_calls(Profile *profile, NodeId parent, const char *name, uint64_t calls,
                        double self_us)
{
    CallTree *tree = profile_thread(profile, 1, 1)->tree;
    const NodeId id = call_tree_child(tree, parent, profile_intern(profile, name, NULL), NULL);
    tree->nodes[id].calls = calls;
    tree->nodes[id].self = self_us * NS_PER_US;
    return id;
}

static char *written(Profile *profile, void (*write)(const FlameGraph *, GString *))
{
    assert_true(profile_finish(profile, NULL));
    g_autoptr(GPtrArray) threads = threads_all(profile);
    const FlameOptions options = {.fold_below_ns = 100 * NS_PER_US};
    g_autoptr(FlameGraph) graph = flame_graph_new(profile, threads, &options, NULL);
    GString *out = g_string_new(NULL);
    write(graph, out);
    return g_string_free(out, FALSE);
}

TEST(short_minor_calls_fold_into_their_callers)
{
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_NS);
    const NodeId top = add_calls(profile, NODE_ROOT, "main", 1, 1);
    add_calls(profile, top, "short_but_hot", 10000, 100000);
    add_calls(profile, top, "long_but_minor", 1, 200);
    add_calls(profile, add_calls(profile, top, "short_and_minor", 50, 300), "inner", 50, 20);
    g_autofree char *stacks = written(profile, flame_graph_write_stacks);
    assert_string_equal(stacks,
                        "main 321000\nmain;long_but_minor 200000\nmain;short_but_hot 100000000\n");
    g_autofree char *svg = written(profile, flame_graph_write_svg);
    assert_contains(svg, "minor calls under 100 us");
    assert_null(strstr(svg, "<title>short_and_minor"));
}

TEST(a_picture_of_nothing_but_short_calls_is_not_emptied)
{
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_NS);
    const NodeId top = add_calls(profile, NODE_ROOT, "main", 1, 0);
    for (int i = 0; i < 500; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        add_calls(profile, top, name, 1, 20);
    }
    add_calls(profile, top, "speck", 1, 1);
    g_autofree char *stacks = written(profile, flame_graph_write_stacks);
    assert_contains(stacks, "main 1000\nmain;f0 20000\n");
    assert_contains(stacks, "main;f499 20000\n");
}

TEST(a_thread_that_only_waits_gets_a_picture_that_says_so)
{
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_NS);
    const NodeId top = add_calls(profile, NODE_ROOT, "main", 1, 0);
    profile_thread(profile, 1, 1)->tree->nodes[top].idle = 1000;
    g_autofree char *svg = written(profile, flame_graph_write_svg);
    assert_contains(svg, "There is nothing to draw.</text>\n</svg>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_minor_calls_fold_into_their_callers),
        cmocka_unit_test(a_picture_of_nothing_but_short_calls_is_not_emptied),
        cmocka_unit_test(a_thread_that_only_waits_gets_a_picture_that_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
