#include "profile/analysis/hot_lines.h"

#include "profile/code_lines.h"

#include <string.h>

static int by_place(gconstpointer left, gconstpointer right, gpointer naming)
{
    const HotLine *a = left;
    const HotLine *b = right;
    return (a->number > b->number) - (a->number < b->number) ?: strcmp(a->file, b->file) ?: strcmp(function_name(a->function, *(Naming *)naming), function_name(b->function, *(Naming *)naming));
}

static int by_weight(gconstpointer left, gconstpointer right)
{
    const HotLine *a = *(const HotLine *const *)left;
    const HotLine *b = *(const HotLine *const *)right;
    return (a->self < b->self) - (a->self > b->self)
               ?: (a->total < b->total) - (a->total > b->total);
}

static void add_thread(const Profile *profile, const ProfileThread *thread, GArray *parts)
{
    uint32_t count = 0;
    const LineWeight *weights = thread_lines(thread, &count);
    for (uint32_t i = 0; i < count; i++) {
        const CodeLine *line = &g_array_index(profile->lines, CodeLine, weights[i].line);
        const HotLine part = {&profile->functions[line->function], line->file, line->number,
                              weights[i].self, weights[i].total};
        g_array_append_val(parts, part);
    }
}

static void add_up(HotLines *lines, GArray *parts)
{
    g_array_sort_with_data(parts, by_place, &lines->naming);
    HotLine *sum = NULL;
    for (unsigned i = 0; i < parts->len; i++) {
        HotLine *part = &g_array_index(parts, HotLine, i);
        if (sum != NULL && by_place(sum, part, &lines->naming) == 0) {
            sum->self += part->self;
            /* One stack may have the line twice, as under a function and its clone. */
            sum->total = MIN(sum->total + part->total, lines->active);
        } else {
            g_ptr_array_add(lines->all, sum = part);
        }
    }
    g_ptr_array_sort(lines->all, by_weight);
}

const HotLines *hot_lines_new(Arena *arena, const Profile *profile, const GPtrArray *threads,
                              Naming naming)
{
    HotLines *lines = arena_value(arena, HotLines,
                                  {profile, .all = arena_list(arena), .naming = naming,
                                   .by_function = arena_table(arena, g_str_hash, g_str_equal)});
    GArray *parts = arena_vector(arena, sizeof(HotLine));
    threads = threads ?: profile->threads;
    for (unsigned i = 0; i < threads->len; i++) {
        lines->active += ((const ProfileThread *)threads->pdata[i])->active;
        add_thread(profile, threads->pdata[i], parts);
    }
    add_up(lines, parts);
    for (unsigned i = 0; i < lines->all->len; i++) {
        HotLine *line = lines->all->pdata[i];
        char *name = (char *)function_name(line->function, naming);
        GPtrArray *own = g_hash_table_lookup(lines->by_function, name) ?: arena_list(arena);
        g_ptr_array_add(own, line);
        g_hash_table_insert(lines->by_function, name, own);
    }
    return lines;
}

const GPtrArray *hot_lines_of(const HotLines *lines, const Function *function)
{
    return g_hash_table_lookup(lines->by_function, function_name(function, lines->naming));
}
