/* The stacks that lead to a function. Its direct caller is often only a wrapper. */
#include "report/brief/parts.h"

#include "profile/threads.h"

enum {
    STACKS_SHOWN = 3,
    CALLERS_IN_A_STACK = 5,
};

static const double LEAST_SHARE_SHOWN = 0.01;

typedef struct {
    const char *callers;
    double weight;
} Stack;

static int by_weight(gconstpointer left, gconstpointer right)
{
    const Stack *a = *(const Stack *const *)left;
    const Stack *b = *(const Stack *const *)right;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

/* The last names of `path`, from the innermost on. A direct recursion is named once. */
static const char *name_callers(Arena *arena, const GPtrArray *path)
{
    GString *text = arena_string(arena);
    for (guint i = path->len, named = 0; i > 0 && named < CALLERS_IN_A_STACK; i--) {
        if (i == path->len || !g_str_equal(path->pdata[i - 1], path->pdata[i])) {
            brief_append_name(text, named++ > 0 ? " < " : "", path->pdata[i - 1], "");
        }
    }
    return text->str;
}

static GPtrArray *find_stacks(Arena *arena, const Profile *samples, const char *name)
{
    g_autoptr(GPtrArray) threads = threads_all(samples);
    g_autoptr(GArray) lines = graph_lines(samples, threads, 0);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *path = arena_list(arena);
    GPtrArray *stacks = arena_list(arena);
    unsigned counted_depth = UINT_MAX; /* of the call that holds this line, in a recursion */
    for (guint i = 0; i < lines->len; i++) {
        const GraphLine *line = &g_array_index(lines, GraphLine, i);
        if (line->depth > counted_depth) {
            continue;
        }
        g_ptr_array_set_size(path, (int)line->depth);
        counted_depth = g_str_equal(line->cost.function->normalized, name) ? line->depth : UINT_MAX;
        if (counted_depth != UINT_MAX && path->len > 1) {
            const char *callers = name_callers(arena, path);
            Stack *stack = g_hash_table_lookup(known, callers);
            if (stack == NULL) {
                stack = arena_value(arena, Stack, {callers, 0});
                g_hash_table_insert(known, (char *)callers, stack);
                g_ptr_array_add(stacks, stack);
            }
            stack->weight += line->cost.active;
        }
        g_ptr_array_add(path, (char *)line->cost.function->normalized);
    }
    g_ptr_array_sort(stacks, by_weight);
    return stacks;
}

void brief_append_stacks(GString *out, const Brief *brief, const BriefFunction *function)
{
    g_autoptr(Arena) arena = arena_new();
    const GPtrArray *stacks = find_stacks(arena, brief->lines->profile, function->name);
    for (guint i = 0; i < MIN(stacks->len, STACKS_SHOWN); i++) {
        const Stack *stack = stacks->pdata[i];
        const double share = stack->weight / brief->sample_count;
        if (share >= LEAST_SHARE_SHOWN) {
            g_string_append_printf(out, "%s  - %.1f%%: %s\n",
                                   i == 0 ? "- Its costliest stacks, nearest caller first:\n" : "",
                                   100 * share, stack->callers);
        }
    }
}
