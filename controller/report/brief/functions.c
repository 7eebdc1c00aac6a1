/* The part of a brief that shows its functions one by one. */
#include "report/brief/parts.h"

#include "base/text/units.h"
#include "profile/sources.h"
#include "report/table.h"
#include "report/wording.h"

enum {
    NEIGHBORS_SHOWN = 6,
};

static const double LEAST_SHARE_SHOWN = 0.005;

/* The trace leaves out brief calls. Those that it has are then close to its limit, or hold much
 * less time than the samples show. */
static bool misses_calls(const Brief *brief, const GraphCost *traced, const GraphCost *sampled)
{
    const double share = traced->active / brief->summary->active;
    return brief->min_time_ns > 0 &&
           (traced->active < 2.0 * (double)(brief->min_time_ns * traced->calls) ||
            (sampled != NULL && sampled->active > 3 * share * brief->sample_count));
}

static void append_calls(const Brief *brief, const GraphCost *traced, const GraphCost *sampled,
                         GString *out)
{
    const uint64_t transactions = brief->config->benchmark->trace_transactions;
    const uint64_t calls = traced->calls;
    if (misses_calls(brief, traced, sampled)) {
        g_string_append(out, "probably far more than the ");
    }
    g_string_append(out, wording_count(calls, "call", "calls").text);
    const double each = (double)calls / (double)MAX(transactions, 1);
    if (transactions > 1) {
        g_string_append_printf(
            out, each < 1000 ? " (%.3g per transaction)" : " (%.0f per transaction)", each);
    }
}

static const GraphCost *first_match(const Neighbors *neighbors)
{
    return neighbors != NULL ? &g_array_index(neighbors->matches, GraphCost, 0) : NULL;
}

static void write_calls(const Brief *brief, const BriefFunction *function, GString *out)
{
    const GraphCost *traced = first_match(function->traced);
    const GraphCost *sampled = first_match(function->sampled);
    if (traced == NULL || traced->calls == 0) {
        g_string_append(out, "- Calls: too brief for the trace to count, or inlined\n");
        return;
    }
    append_calls(brief, traced, sampled, g_string_append(out, "- Calls: "));
    if (misses_calls(brief, traced, sampled)) {
        g_string_append(out, " that were long enough to be traced");
    } else {
        g_string_append_printf(out, ", %s each with callees",
                               units_duration(traced->active / (double)traced->calls).text);
    }
    if (function->cost->idle > function->cost->self / 10) {
        g_string_append_printf(out, "; %s in all waiting off the CPU",
                               units_duration(function->cost->idle).text);
    }
    g_string_append_c(out, '\n');
}

static void write_cost(const Brief *brief, const FunctionSummary *cost, GString *out)
{
    g_string_append_printf(out, "- Its own share of active time: %.1f%% %s",
                           100 * cost->share.traced, brief->trace != NULL ? "traced" : "sampled");
    if (brief->summary->has_samples) {
        g_string_append_printf(out, ", %.1f%% sampled%s", 100 * cost->share.sampled,
                               cost->share.disagree ? " (they disagree; trust the samples)" : "");
    }
    if (cost->library_callee != NULL && cost->library_share > cost->share.sampled / 10) {
        g_string_append_printf(out, "; %.1f points of that are in libraries, most in ",
                               100 * cost->library_share);
        brief_append_name(out, "", cost->library_callee, "");
    }
    g_string_append_c(out, '\n');
}

static const GraphCost *find_cost(const GArray *costs, const Function *function)
{
    for (guint i = 0; costs != NULL && i < costs->len; i++) {
        const GraphCost *cost = &g_array_index(costs, GraphCost, i);
        if (g_str_equal(cost->function->normalized, function->normalized)) {
            return cost;
        }
    }
    return NULL;
}

static void write_neighbor(const Brief *brief, const GraphCost *traced, const GraphCost *sampled,
                           GString *out)
{
    const Function *function = (traced != NULL ? traced : sampled)->function;
    brief_append_name(out, "  - ", function->normalized, "");
    if (function->file != NULL && !g_path_is_absolute(function->file)) {
        g_autofree char *location = function_location(function);
        markdown_append(out, " at ", location, "");
    }
    g_string_append(out, ": ");
    if (traced != NULL) {
        append_calls(brief, traced, sampled, out);
        g_string_append_printf(out, ", %.1f%% traced%s",
                               100 * traced->active / brief->summary->active, sampled ? ", " : "");
    }
    if (sampled != NULL) {
        g_string_append_printf(out, "%.1f%% sampled", 100 * sampled->active / brief->sample_count);
    }
    g_string_append_c(out, '\n');
}

/* Those of the trace, then those that only the samples show. Either list may be NULL. */
static void write_neighbors(const Brief *brief, const char *heading, const GArray *traced,
                            const GArray *sampled, GString *out)
{
    g_autoptr(GString) items = g_string_new(NULL);
    for (guint i = 0; traced != NULL && i < MIN(traced->len, NEIGHBORS_SHOWN); i++) {
        const GraphCost *cost = &g_array_index(traced, GraphCost, i);
        write_neighbor(brief, cost, find_cost(sampled, cost->function), items);
    }
    for (guint i = 0; sampled != NULL && i < MIN(sampled->len, NEIGHBORS_SHOWN); i++) {
        const GraphCost *cost = &g_array_index(sampled, GraphCost, i);
        if (find_cost(traced, cost->function) == NULL &&
            cost->active > LEAST_SHARE_SHOWN * brief->sample_count) {
            write_neighbor(brief, NULL, cost, items);
        }
    }
    g_string_append_printf(out, "- %s:%s\n%s", heading, items->len > 0 ? "" : " none seen",
                           items->str);
}

static void write_place(const BriefFunction *function, GString *out)
{
    if (function->is_callee) {
        brief_append_name(out, "- Not a target, but ", function->reached_from,
                          " spends time here\n");
    } else if (function->reached_from != NULL) {
        brief_append_name(out, "- Not a target, but the calls to ", function->reached_from,
                          " come from here\n");
    }
    if (function->source == NULL) {
        g_string_append(out, "- Source: not found in this repository\n");
        return;
    }
    brief_append_code(out, "- Source: ", function->path, "");
    g_string_append_printf(
        out, ", lines %u to %u%s\n", function->first_line, function->last_line,
        function->is_protected
            ? ". **This file is protected**, so change how it is used, or give up"
            : "");
}

static void write_figures(const Brief *brief, const BriefFunction *function, GString *out)
{
    if (function->cost != NULL) {
        write_cost(brief, function->cost, out);
    }
    if (function->sampled != NULL && function->sampled->callees->len > 0) {
        g_string_append_printf(out, "- With all that it calls: %.1f%% sampled\n",
                               100 * first_match(function->sampled)->active / brief->sample_count);
    }
    if (function->cost != NULL && brief->trace != NULL) {
        write_calls(brief, function, out);
    }
    if (function->traced == NULL && function->sampled == NULL) {
        g_string_append(out, "- The profile does not show it\n");
        return;
    }
    const Neighbors none = {0};
    const Neighbors *traced = function->traced != NULL ? function->traced : &none;
    const Neighbors *sampled = function->sampled != NULL ? function->sampled : &none;
    write_neighbors(brief, "Callers", traced->callers, sampled->callers, out);
    write_neighbors(brief, "Callees", traced->callees, sampled->callees, out);
    if (brief->lines != NULL && function->reached_from == NULL) {
        brief_append_stacks(out, brief, function);
    }
}

static void write_function(const Brief *brief, const BriefFunction *function, GString *out)
{
    brief_append_name(out, "\n### ", function->name, "\n\n");
    write_place(function, out);
    if (brief->summary != NULL) {
        write_figures(brief, function, out);
    }
    if (function->source != NULL) {
        brief_append_source(out, brief, function);
    }
}

void brief_write_functions(const Brief *brief, GString *out)
{
    if (brief->trace != NULL) {
        g_string_append_printf(
            out,
            "\nShares are of the whole program's time on the CPU. *Traced* is an instrumented "
            "build, which counts calls of %s or more and charges shorter ones to their "
            "callers.%s\n",
            units_duration((double)brief->min_time_ns).text,
            brief->summary->has_samples ? " *Sampled* is the real build." : "");
    }
    if (brief->lines != NULL && brief->lines->all->len > 0) {
        g_string_append(
            out, "\nBelow a function's source are its lines that take time. *Self* is the share of "
                 "a line's own code, and *Total* includes what it calls. A stall is charged to the "
                 "instruction after it, so look at the line before too.\n");
    }
    for (guint i = 0; i < brief->functions->len; i++) {
        write_function(brief, brief->functions->pdata[i], out);
    }
}
