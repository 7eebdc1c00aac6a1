#include "profile/formats/stacks.h"

static void stacks_clear(Stacks *stacks)
{
    call_tree_free(stacks->weighed);
    g_array_unref(stacks->open_lines);
}

Stacks *stacks_new(Arena *arena, Profile *profile)
{
    Stacks *stacks = arena_array(arena, Stacks, 1);
    *stacks = (Stacks){
        .profile = profile,
        .rows = arena_vector(arena, sizeof(StackRow)),
        .weighed = call_tree_new(),
        .path = arena_vector(arena, sizeof(uint32_t)),
        .open_lines = g_array_new(false, true, sizeof(uint32_t)),
    };
    return arena_keep(arena, stacks, (GDestroyNotify)stacks_clear);
}

uint32_t stacks_add(Stacks *stacks, uint32_t caller, FunctionId function, LineId line)
{
    const StackRow row = {caller, function, line, NODE_ROOT};
    return g_array_append_val(stacks->rows, row)->len - 1;
}

/* Lists the rows from `row` outward that have no node yet, and finds the node that they hang on. */
static bool list_new_rows(Stacks *stacks, uint32_t row, NodeId *node, GError **error)
{
    g_array_set_size(stacks->path, 0);
    do {
        if (row >= stacks->rows->len) {
            return error_set(error, ERROR_INPUT,
                             "the file is damaged: a sample's stack is not in it");
        }
        *node = stacks_row(stacks, row)->weighed;
        if (*node != NODE_ROOT) {
            return true;
        }
        if (g_array_append_val(stacks->path, row)->len > stacks->rows->len) {
            return error_set(error, ERROR_INPUT, "the file is damaged: its stacks form a cycle");
        }
        row = stacks_row(stacks, row)->caller;
    } while (row != STACK_NONE);
    return true;
}

CallNode *stacks_weigh(Stacks *stacks, uint32_t row, GError **error)
{
    NodeId node = NODE_ROOT;
    if (!list_new_rows(stacks, row, &node, error)) {
        return NULL;
    }
    for (unsigned i = stacks->path->len; i-- > 0;) {
        row = g_array_index(stacks->path, uint32_t, i);
        node = call_tree_child(stacks->weighed, node, row, error);
        if (node == NODE_NONE) {
            return NULL;
        }
        stacks_row(stacks, row)->weighed = node;
    }
    return &stacks->weighed->nodes[node];
}

/* A line that is on a stack several times counts once in its total. */
static void give_lines(Stacks *stacks, ProfileThread *thread)
{
    g_array_set_size(stacks->open_lines, stacks->profile->lines->len);
    for (TreeWalk walk = {0}; tree_walk_next(&walk, stacks->weighed);) {
        const CallNode *node = &stacks->weighed->nodes[walk.node];
        const LineId line = stacks_row(stacks, node->function)->line;
        uint32_t *open =
            line != LINE_NONE ? &g_array_index(stacks->open_lines, uint32_t, line) : NULL;
        if (open != NULL && walk.leaving) {
            --*open;
        } else if (open != NULL) {
            thread_weigh_line(thread, line, node->self, ++*open == 1 ? node->active : 0);
        }
    }
}

bool stacks_give(Stacks *stacks, ProfileThread *thread, GError **error)
{
    call_tree_sum(stacks->weighed);
    give_lines(stacks, thread);
    g_autoptr(CallTree) weighed = stacks->weighed;
    stacks->weighed = call_tree_new();
    g_autofree FunctionId *functions = g_new(FunctionId, weighed->count);
    for (NodeId id = 1; id < weighed->count; id++) {
        StackRow *row = stacks_row(stacks, weighed->nodes[id].function);
        row->weighed = NODE_ROOT;
        functions[id] = row->function;
        weighed->nodes[id].function = id;
    }
    return call_tree_add(thread->tree, weighed, functions, error) &&
           profile_count_nodes(stacks->profile, weighed->count - 1, error) &&
           profile_check_size(stacks->profile, error);
}
