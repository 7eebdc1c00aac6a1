#include "cli/options/flame_flags.h"

#include "base/files.h"
#include "base/log.h"
#include "base/stream.h"
#include "base/text/units.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/threads.h"

#include <string.h>

#define MOST_PIXELS 100000U

static bool parse_pixels(const char *text, double *pixels)
{
    g_autofree char *number =
        g_strndup(text, strlen(text) - (g_str_has_suffix(text, "px") ? 2 : 0));
    return units_parse_number(number, pixels, NULL);
}

static bool parse_size(const char *option, const char *text, unsigned least, unsigned *size,
                       GError **error)
{
    double pixels = 0;
    if (text != NULL && (!parse_pixels(text, &pixels) || pixels < least || pixels > MOST_PIXELS)) {
        return error_set(error, ERROR_INPUT, "%s takes %u to %u pixels, not '%s'", option, least,
                         MOST_PIXELS, text);
    }
    *size = (unsigned)pixels;
    return true;
}

static bool parse_min_width(const char *text, FlameOptions *options, GError **error)
{
    const bool is_share = g_str_has_suffix(text, "%");
    double value = 0;
    if (is_share ? !units_parse_percent(text, &value, NULL) : !parse_pixels(text, &value)) {
        return error_set(error, ERROR_INPUT,
                         "--min-width takes pixels such as 0.5, or a share such as 1%%, not '%s'",
                         text);
    }
    options->min_width = (FlameWidth){is_share ? FLAME_WIDTH_SHARE : FLAME_WIDTH_PIXELS, value};
    return true;
}

static bool check_paths(const FlameFlags *flags, GError **error)
{
    static const char *const options[] = {"--flamegraph", "--flamegraph-stacks", "--pprof"};
    const char *const paths[] = {flags->svg_path, flags->stacks_path, flags->pprof_path};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        for (size_t j = i + 1; j < G_N_ELEMENTS(paths); j++) {
            if (paths[i] != NULL && g_strcmp0(paths[i], paths[j]) == 0) {
                return error_set(error, ERROR_INPUT,
                                 "%s and %s both name '%s'; give each its own file", options[i],
                                 options[j], paths[i]);
            }
        }
    }
    return true;
}

bool flame_flags_check(FlameFlags *flags, GError **error)
{
    FlameOptions *options = &flags->options;
    *options = (FlameOptions){.title = flags->title, .inverted = flags->inverted};
    return check_paths(flags, error) &&
           parse_size("--flamegraph-width", flags->width, FLAME_LEAST_WIDTH, &options->width,
                      error) &&
           parse_size("--flamegraph-height", flags->height, FLAME_LEAST_HEIGHT, &options->height,
                      error) &&
           (flags->min_width == NULL || parse_min_width(flags->min_width, options, error));
}

bool flame_flags_name_a_file(const FlameFlags *flags)
{
    return flags->svg_path != NULL || flags->stacks_path != NULL || flags->pprof_path != NULL;
}

static bool save(const char *path, const GString *content, GError **error)
{
    if (!files_write_output(path, content, error)) {
        return false;
    }
    if (!g_str_equal(path, "-")) {
        log_info("Wrote %s (%s)", path, units_bytes((double)content->len).text);
    }
    return true;
}

static bool save_graph(const char *path, void (*write)(const FlameGraph *, GString *),
                       const FlameGraph *graph, GError **error)
{
    if (path == NULL) {
        return true;
    }
    g_autoptr(GString) content = g_string_new(NULL);
    write(graph, content);
    return save(path, content, error);
}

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
    g_autoptr(GString) pprof = g_string_new(NULL);
    if (flags->pprof_path != NULL) {
        pprof_write(input->profile, input->threads, pprof);
    }
    return save_graph(flags->svg_path, flame_graph_write_svg, graph, error) &&
           save_graph(flags->stacks_path, flame_graph_write_stacks, graph, error) &&
           (flags->pprof_path == NULL || save(flags->pprof_path, pprof, error));
}
