/* What is shown beside the overview: the call graph, a function's neighbors, the changes since a
 * base, and findings. */
#include "base/text/text.h"
#include "capture/findings.h"
#include "report/analysis/parts.h"

#include <math.h>

/* Deeper lines get their depth as a number. */
#define MAX_INDENT 40
#define WIDE_TERMINAL 80
#define ROOMY_TERMINAL 90
#define SHORTEST_NAME 8
#define MOST_ROWS 5
#define MOST_STACKS 10
#define MOST_LISTINGS 3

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
    g_autoptr(Table) table =
        table_of(">Total", ">Active", ">Self", ">Calls", "~Source", "~Function");
    for (size_t i = 0; i < shown; i++) {
        const GraphCost *cost = &g_array_index(costs, GraphCost, i);
        table_add(table, analysis_weight(analysis, cost->total).text);
        table_add(table, analysis_weight(analysis, cost->active).text);
        table_add(table, analysis_weight(analysis, cost->self).text);
        table_add(table, cost->calls > 0 ? units_count(cost->calls).text : "-");
        analysis_add_place(table, cost->function);
        table_add(table, cost->function->normalized);
    }
    analysis_table(analysis, table, out, "%s (%zu of %u)", heading, shown, costs->len);
}

/* Every line starts with figures, so no code can close the fence. */
static void write_source(const Analysis *analysis, const GArray *matches, GString *out)
{
    g_autoptr(Arena) arena = arena_new();
    const HotLines *lines = analysis_lines(arena, analysis);
    const bool is_fenced = analysis->style == ANALYSIS_MARKDOWN;
    for (unsigned i = 0; i < MIN(matches->len, MOST_LISTINGS); i++) {
        const Function *function = g_array_index(matches, GraphCost, i).function;
        const GPtrArray *listings = listings_of(arena, analysis->files, lines, function);
        for (unsigned j = 0; j < listings->len; j++) {
            const Listing *listing = listings->pdata[j];
            analysis_heading(analysis, out, "Lines of %s, in %s", function->normalized,
                             listing->file);
            listing_write(listing, true, g_string_append(out, is_fenced ? "\n```\n" : ""));
            g_string_append(out, is_fenced ? "```\n" : "");
        }
    }
}

void analysis_write_neighbors(const Analysis *analysis, const Neighbors *neighbors, GString *out)
{
    write_costs(analysis, "Matching functions", neighbors->matches, out);
    write_costs(analysis, "Callers, with the cost of their calls to it", neighbors->callers, out);
    write_costs(analysis, "Callees, with the cost of its calls to them", neighbors->callees, out);
    write_source(analysis, neighbors->matches, out);
}

static void add_difference(const Analysis *analysis, Table *table, const FunctionChange *change)
{
    double difference = change->after.self - change->before.self;
    const char *sign = difference < 0 ? "-" : "+";
    table_addf(table, "%s%s", difference != 0 ? sign : "",
               analysis_weight(analysis, fabs(difference)).text);
    if (change->before.present && change->after.present) {
        double percent = 100 * difference / change->before.self;
        table_add(table, isfinite(percent) ? units_gain(percent).text : "-");
    } else {
        table_add(table, change->after.present ? "new" : "absent");
    }
}

static void add_calls(Table *table, const FunctionChange *change)
{
    if (change->before.calls == change->after.calls) {
        table_add(table, change->after.calls > 0 ? units_count(change->after.calls).text : "-");
    } else {
        table_addf(table, "%s -> %s", units_count(change->before.calls).text,
                   units_count(change->after.calls).text);
    }
}

void analysis_write_diff(const Analysis *analysis, DiffSide base, GString *out)
{
    g_autoptr(GArray) changes =
        diff_functions(base, (DiffSide){analysis->profile, analysis->threads});
    g_autoptr(Table) table =
        table_of(">Self before", ">Self after", ">Change", ">%", ">Calls", "~Source", "~Function");
    size_t shown = analysis_shown(analysis, changes->len);
    double before = 0, after = 0;
    bool has_absent = false;
    for (size_t i = 0; i < changes->len; i++) {
        const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
        before += change->before.self;
        after += change->after.self;
        if (i < shown) {
            table_add(table, analysis_weight(analysis, change->before.self).text);
            table_add(table, analysis_weight(analysis, change->after.self).text);
            add_difference(analysis, table, change);
            add_calls(table, change);
            analysis_add_place(table, change->function);
            table_add(table, change->name);
            has_absent |= !change->after.present;
        }
    }
    analysis_table(analysis, table, out, "Changes: %s -> %s in all (%zu of %u functions)",
                   analysis_weight(analysis, before).text, analysis_weight(analysis, after).text,
                   shown, changes->len);
    if (has_absent) {
        analysis_note(analysis, out,
                      "An absent function may be renamed, inlined or under the time filter: look "
                      "for its time in a new function or in its caller.");
    }
}

/* A stack is too long for a table's cell, so each frame gets a row. */
static Table *stacks_table(const Analysis *analysis, const GArray *findings, size_t count)
{
    Table *table = table_of(">Seen", ">%", ">Threads", "~Stack");
    for (size_t i = 0; i < count; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        g_auto(GStrv) frames = g_strsplit(finding->stack, " < ", -1);
        for (char **frame = frames; *frame != NULL; frame++) {
            const bool is_first = frame == frames;
            table_add(table, is_first ? analysis_weight(analysis, finding->weight).text : NULL);
            table_add(table, is_first ? analysis_percent(finding->share).text : NULL);
            table_add(table, is_first ? units_count(finding->threads).text : NULL);
            table_addf(table, "%s%s", is_first ? "" : "  ", *frame);
        }
    }
    return table;
}

static Table *functions_table(const Analysis *analysis, const GArray *findings, size_t count)
{
    const bool are_waits = analysis->profile->unit == PROFILE_UNIT_NS;
    Table *table =
        table_of(are_waits ? ">Time" : ">Amount", ">%", are_waits ? "Waits for" : TABLE_HIDDEN,
                 are_waits ? ">Threads" : TABLE_HIDDEN, "~Source", "~Function");
    for (size_t i = 0; i < count; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        table_add(table, analysis_weight(analysis, finding->weight).text);
        table_add(table, analysis_percent(finding->share).text);
        table_addf(table, "%s%s", finding->cause ?: "", finding->is_stall ? "" : " (may be idle)");
        table_add(table, units_count(finding->threads).text);
        table_add(table, finding->location);
        table_add(table, finding->function);
    }
    return table;
}

void analysis_write_findings(const Analysis *analysis, const AnalysisFindings *list, GString *out)
{
    const GArray *findings = list->findings;
    if (findings->len == 0) {
        analysis_note(analysis, out, "%s: nothing.", list->title);
        return;
    }
    Analysis own = *analysis;
    own.profile = list->profile;
    const bool are_stacks = g_array_index(findings, Finding, 0).is_of_stack;
    const size_t usual =
        are_stacks || own.profile->unit == PROFILE_UNIT_NS ? MOST_STACKS : MOST_ROWS;
    const size_t count =
        analysis_shown(&own, own.top > 0 ? MIN(findings->len, usual) : findings->len);
    g_autoptr(Table) table = (are_stacks ? stacks_table : functions_table)(&own, findings, count);
    analysis_table(&own, table, out, "%s", list->title);
}
