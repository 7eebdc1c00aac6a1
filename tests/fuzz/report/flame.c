/* Any profile gives well-formed XML, and stacks that read back with the same total. */
#include "report/flame/flame.h"
#include "../unit/profile_bytes.h"
#include "fuzz.h"
#include "profile/threads.h"

#include <math.h>

static Profile *parse(const char *data, size_t size)
{
    g_autoptr(GBytes) content = g_bytes_new_static(data, size);
    return profile_parse(content, NULL, NULL);
}

static void check_svg(const FlameGraph *graph)
{
    g_autoptr(GString) svg = g_string_new(NULL);
    flame_graph_write_svg(graph, svg);
    g_assert(g_utf8_validate_len(svg->str, svg->len, NULL));
    static const GMarkupParser ignore_all = {0};
    g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&ignore_all, 0, NULL, NULL);
    g_assert(g_markup_parse_context_parse(parser, svg->str, (gssize)svg->len, NULL));
    g_assert(g_markup_parse_context_end_parse(parser, NULL));
}

static void check_stacks(const FlameGraph *graph)
{
    g_autoptr(GString) stacks = g_string_new(NULL);
    flame_graph_write_stacks(graph, stacks);
    const double total = flame_graph_total(graph);
    g_autoptr(Profile) again = parse(stacks->str, stacks->len);
    g_assert(fabs((again != NULL ? threads_main(again)->active : 0) - total) <= total * 1e-9);
}

FUZZ_TARGET(data, size)
{
    g_autoptr(Profile) profile = parse(data, size);
    if (profile == NULL) {
        return;
    }
    g_autoptr(GPtrArray) threads = threads_all(profile);
    g_autoptr(FlameGraph) graph = flame_graph_new(profile, threads, &(FlameOptions){0}, NULL);
    check_svg(graph);
    check_stacks(graph);

    g_autoptr(Profile) base = parse(data + size / 2, size - size / 2);
    if (base != NULL && base->unit == profile->unit) {
        g_autoptr(GPtrArray) base_threads = threads_all(base);
        const FlameOptions options = {.base = base, .base_threads = base_threads};
        g_autoptr(FlameGraph) differential = flame_graph_new(profile, threads, &options, NULL);
        check_svg(differential);
    }
}
