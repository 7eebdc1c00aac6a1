#include "profile/formats/frames.h"

FunctionId frames_intern(Profile *profile, Span symbol, Span module)
{
    g_autofree char *path = span_is_empty(module) ? NULL : span_copy(module);
    g_autofree char *name = NULL;
    if (span_is_empty(symbol)) {
        g_autofree char *base = g_path_get_basename(path != NULL ? path : "unknown");
        name = g_strdup_printf(*base == '[' ? "%s" : "[%s]", base);
    } else {
        name = span_copy(symbol);
    }
    return profile_intern(profile, name, path);
}

Span frames_take_inlined(Span *symbol, Span module)
{
    const char *arrow =
        span_ends_with(module, ".map") ? memrchr(symbol->start, '>', span_length(*symbol)) : NULL;
    while (arrow != NULL && arrow > symbol->start && arrow[-1] != '-') { /* as in <init> */
        arrow = memrchr(symbol->start, '>', (size_t)(arrow - symbol->start));
    }
    const Span inner = {arrow != NULL ? arrow + 1 : symbol->end, symbol->end};
    if (arrow == symbol->start || span_find(inner, "::") == NULL) {
        return span_of("");
    }
    symbol->end = arrow - 1;
    return inner;
}

void frames_locate(Profile *profile, FunctionId function, Span file, uint64_t line)
{
    if (profile->functions[function].file == NULL && !span_is_empty(file)) {
        g_autofree char *path = span_copy(file);
        profile->functions[function].file = profile_text(profile, path);
        profile->functions[function].line = (uint32_t)line;
    }
}

void frames_locate_lowest(Profile *profile, FunctionId function, const char *file, uint32_t line)
{
    Function *known = &profile->functions[function];
    known->file = known->file ?: profile_text(profile, file);
    if (file != NULL && line > 0 && (known->line == 0 || line < known->line)) {
        known->line = line;
    }
}

LineId frames_line(Profile *profile, FunctionId function, Span file, uint64_t line)
{
    g_autofree char *path = span_is_empty(file) || line > UINT32_MAX ? NULL : span_copy(file);
    return profile_line(profile, function, path, (uint32_t)line);
}

void frames_take_lines(ProfileThread *thread, GArray *lines, double weight)
{
    thread_weigh_stack(thread, (const LineId *)lines->data, lines->len, weight);
    g_array_set_size(lines, 0);
}

bool frames_push(GArray *frames, FunctionId function, GError **error)
{
    g_array_append_val(frames, function);
    return frames->len <= PROFILE_MAX_DEPTH || call_tree_refuse_depth(error);
}

CallNode *frames_take_stack(Profile *profile, ProfileThread *thread, GArray *frames, GError **error)
{
    if (frames->len == 0) {
        frames_push(frames, profile_intern(profile, "[unknown]", NULL), NULL);
    }
    const uint32_t nodes_before = thread->tree->count;
    NodeId node = NODE_ROOT;
    for (unsigned i = frames->len; i-- > 0 && node != NODE_NONE;) {
        node = call_tree_child(thread->tree, node, g_array_index(frames, FunctionId, i), error);
    }
    g_array_set_size(frames, 0);
    if (node == NODE_NONE ||
        !profile_count_nodes(profile, thread->tree->count - nodes_before, error)) {
        return NULL;
    }
    return &thread->tree->nodes[node];
}

void frames_guess_pids(Profile *profile)
{
    uint32_t lowest = UINT32_MAX;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        if (thread->pid != 0) {
            return;
        }
        lowest = MIN(lowest, thread->tid);
    }
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ((ProfileThread *)profile->threads->pdata[i])->pid = lowest;
    }
}
