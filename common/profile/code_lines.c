#include "profile/code_lines.h"

struct ThreadLines {
    GArray *weights;    /* of LineWeight */
    GHashTable *places; /* a LineId to its index there, plus 1 */
    uint64_t stacks;
};

static LineWeight *find_weight(ProfileThread *thread, LineId line)
{
    if (thread->lines == NULL) {
        thread->lines = g_new0(struct ThreadLines, 1);
        thread->lines->weights = g_array_new(false, false, sizeof(LineWeight));
        thread->lines->places = g_hash_table_new(NULL, NULL);
    }
    GArray *weights = thread->lines->weights;
    unsigned place =
        GPOINTER_TO_UINT(g_hash_table_lookup(thread->lines->places, GUINT_TO_POINTER(line)));
    if (place == 0) {
        place = g_array_append_vals(weights, &(LineWeight){.line = line}, 1)->len;
        g_hash_table_insert(thread->lines->places, GUINT_TO_POINTER(line), GUINT_TO_POINTER(place));
    }
    return &g_array_index(weights, LineWeight, place - 1);
}

void thread_weigh_stack(ProfileThread *thread, const LineId *stack, size_t depth, double weight)
{
    uint64_t this_stack = 0;
    for (size_t i = 0; i < depth && weight > 0; i++) {
        if (stack[i] == LINE_NONE) {
            continue;
        }
        LineWeight *found = find_weight(thread, stack[i]);
        this_stack = this_stack ?: ++thread->lines->stacks;
        found->self += i == 0 ? weight : 0;
        found->total += found->last_stack != this_stack ? weight : 0;
        found->last_stack = this_stack;
    }
}

void thread_weigh_line(ProfileThread *thread, LineId line, double self, double total)
{
    if (line != LINE_NONE && (self > 0 || total > 0)) {
        LineWeight *found = find_weight(thread, line);
        found->self += self;
        found->total += total;
    }
}

const LineWeight *thread_lines(const ProfileThread *thread, uint32_t *count)
{
    *count = thread->lines != NULL ? thread->lines->weights->len : 0;
    return *count > 0 ? &g_array_index(thread->lines->weights, LineWeight, 0) : NULL;
}

void thread_scale_lines(ProfileThread *thread, double factor)
{
    for (unsigned i = 0; thread->lines != NULL && i < thread->lines->weights->len; i++) {
        LineWeight *weight = &g_array_index(thread->lines->weights, LineWeight, i);
        weight->self *= factor;
        weight->total *= factor;
    }
}

void thread_forget_lines(ProfileThread *thread)
{
    if (thread->lines != NULL) {
        g_array_unref(thread->lines->weights);
        g_hash_table_unref(thread->lines->places);
        g_clear_pointer(&thread->lines, g_free);
    }
}
