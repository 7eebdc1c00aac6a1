/* The views of an analysis that follow calls: the graph, and a function's neighbors. */
#include "report/analysis/parts.h"

#include "base/text/text.h"

/* Deeper lines get their depth as a number. */
#define MAX_INDENT 40
#define WIDE_TERMINAL 80
#define ROOMY_TERMINAL 90
#define SHORTEST_NAME 8

static size_t graph_width(const Analysis *analysis)
{
    return analysis->style == ANALYSIS_TEXT && analysis->width > 0 ? analysis->width : SIZE_MAX;
}

/* A narrow terminal needs the room for the names. */
static void write_figures(const Analysis *analysis, const char *total, const char *active,
                          const char *self, const char *calls, GString *out)
{
    if (graph_width(analysis) < WIDE_TERMINAL) {
        g_string_append_printf(out, "  %8s %8s", total, self);
    } else {
        g_string_append_printf(out, "  %10s %10s %10s %11s", total, active, self, calls);
    }
}

static void write_graph_line(const Analysis *analysis, const GraphLine *line, GString *out)
{
    const GraphCost *cost = &line->cost;
    const size_t start = out->len;
    const size_t width = graph_width(analysis);
    write_figures(analysis, analysis_weight(analysis, cost->total).text,
                  analysis_weight(analysis, cost->active).text,
                  analysis_weight(analysis, cost->self).text,
                  cost->calls > 0 ? units_count(cost->calls).text : "-", out);
    const size_t most_indent = MIN(MAX_INDENT, (width - MIN(width, out->len - start)) / 4);
    g_string_append_printf(out, " %c %*s", line->is_critical ? '*' : ' ',
                           2 * (int)MIN(line->depth, most_indent), "");
    if (line->depth > most_indent) {
        g_string_append_printf(out, "[%u] ", line->depth);
    }
    g_autofree char *more = line->hidden > 0 ? g_strdup_printf(" (+%u callee%s)", line->hidden,
                                                               line->hidden == 1 ? "" : "s")
                                             : g_strdup("");
    g_autofree char *name = text_one_line(cost->function->normalized);
    const size_t used = out->len - start + strlen(more);
    g_autofree char *fitted = text_shorten(name, MAX(width - MIN(width, used), SHORTEST_NAME));
    g_string_append_printf(out, "%s%s\n", fitted, more);
}

void analysis_write_graph(const Analysis *analysis, GString *out)
{
    /* Every line inside starts with a figure, so no name can close the fence. */
    bool is_fenced = analysis->style == ANALYSIS_MARKDOWN;
    g_autoptr(GPtrArray) threads = analysis_threads(analysis);
    g_autoptr(GPtrArray) groups = threads_group(threads, analysis->grouping);
    for (unsigned i = 0; i < groups->len; i++) {
        g_autofree char *title = analysis_group_title(analysis, groups->pdata[i]);
        analysis_heading(analysis, out, "Call graph of %s", title);
        g_string_append(out, is_fenced ? "\n```\n" : "");
        write_figures(analysis, "Total", "Active", "Self", "Calls", out);
        g_string_append(out, graph_width(analysis) < ROOMY_TERMINAL
                                 ? "   Function (*: critical path)\n"
                                 : "   Function (* marks the critical path)\n");
        g_autoptr(GArray) lines =
            graph_lines(analysis->profile, groups->pdata[i], analysis_graph_limit(analysis));
        for (unsigned j = 0; j < lines->len; j++) {
            write_graph_line(analysis, &g_array_index(lines, GraphLine, j), out);
        }
        g_string_append(out, is_fenced ? "```\n" : "");
    }
}

static void write_costs(const Analysis *analysis, const char *heading, const GArray *costs,
                        GString *out)
{
    size_t shown = analysis_shown(analysis, costs->len);
    if (shown == 0) {
        analysis_heading(analysis, out, "%s: none", heading);
        return;
    }
    static const char *const titles[] = {">Total",  ">Active",   ">Self", ">Calls",
                                         "~Source", "~Function", NULL};
    g_autoptr(Table) table = table_new(titles);
    for (size_t i = 0; i < shown; i++) {
        const GraphCost *cost = &g_array_index(costs, GraphCost, i);
        table_add(table, analysis_weight(analysis, cost->total).text);
        table_add(table, analysis_weight(analysis, cost->active).text);
        table_add(table, analysis_weight(analysis, cost->self).text);
        table_add(table, cost->calls > 0 ? units_count(cost->calls).text : "-");
        analysis_add_place(table, cost->function);
        table_add(table, cost->function->normalized);
    }
    analysis_heading(analysis, out, "%s (%zu of %u)", heading, shown, costs->len);
    analysis_table(analysis, table, out);
}

void analysis_write_neighbors(const Analysis *analysis, const Neighbors *neighbors, GString *out)
{
    write_costs(analysis, "Matching functions", neighbors->matches, out);
    write_costs(analysis, "Callers, with the cost of their calls to it", neighbors->callers, out);
    write_costs(analysis, "Callees, with the cost of its calls to them", neighbors->callees, out);
}
