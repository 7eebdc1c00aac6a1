#include "cli/options/flame_draw.h"

#include "base/stream.h"
#include "profile/threads.h"

static void append_file_name(GString *text, const char *path)
{
    g_autofree char *name = g_path_get_basename(stream_title(path));
    g_string_append(text, name);
}

static char *describe_input(const ProfileInput *input)
{
    GString *text = g_string_new(NULL);
    if (input->base != NULL) {
        append_file_name(text, input->base_path);
        g_string_append(text, " \xe2\x86\x92 ");
    }
    append_file_name(text, input->title);
    const ProfileThread *first = input->threads->pdata[0];
    if (input->threads->len > 1 && input->threads->len == input->profile->threads->len) {
        g_string_append_printf(text, ", %u threads", input->threads->len);
    } else if (input->threads->len > 1) {
        g_string_append_printf(text, ", %u of %u threads", input->threads->len,
                               input->profile->threads->len);
    } else if (input->profile->threads->len > 1) {
        g_string_append_printf(text, ", %s thread %u", thread_role_name(first->role), first->tid);
    }
    return g_string_free(text, FALSE);
}

bool flame_draw(const FlameFlags *flags, const ProfileInput *input, double *total, GError **error)
{
    if (!flame_flags_name_a_file(flags)) {
        return true;
    }
    g_autofree char *subtitle = describe_input(input);
    FlameOptions options = flags->options;
    options.subtitle = subtitle;
    options.categories = input->categories;
    options.base = input->base;
    options.base_threads = input->base_threads;
    g_autoptr(FlameGraph) graph = flame_graph_new(input->profile, input->threads, &options, error);
    if (graph == NULL) {
        return false;
    }
    if (flame_graph_total(graph) == 0) {
        return error_set(error, ERROR_INPUT,
                         "%s: every stack weighs 0, so there is nothing to draw", input->title);
    }
    if (total != NULL) {
        *total = flame_graph_total(graph);
    }
    return flame_flags_save(flags, graph, error) &&
           flame_flags_save_pprof(flags, input->profile, input->threads, error);
}
