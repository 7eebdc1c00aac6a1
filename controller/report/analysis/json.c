#include "report/analysis/parts.h"
#include "report/json_writer.h"

#include <math.h>

/* Opens the object of a function. */
static void open_function(JsonWriter *json, const char *name, const Function *function)
{
    json_writer_open(json, NULL, '{');
    json_writer_text(json, "name", name);
    json_writer_text(json, "symbol", function->symbol);
    json_writer_text(json, "file", function->file);
    json_writer_figure(json, "line", function->line > 0 ? (double)function->line : NAN);
}

/* Samples do not count calls. */
static void write_calls(JsonWriter *json, uint64_t calls)
{
    json_writer_figure(json, "calls", calls > 0 ? (double)calls : NAN);
}

static void write_shares(JsonWriter *json, const Shares *share)
{
    json_writer_figure(json, "active_pct", 100 * share->traced);
    json_writer_figure(json, "sampled_pct", 100 * share->sampled);
    if (isnan(share->sampled)) {
        json_writer_null(json, "disagree");
    } else {
        json_writer_flag(json, "disagree", share->disagree);
    }
}

/* Null in a profile without any. */
static void write_lines(JsonWriter *json, const Profile *profile, const GPtrArray *lines)
{
    if (!json_writer_open_if(json, "lines", '[', profile->lines->len > 0)) {
        return;
    }
    for (unsigned i = 0; lines != NULL && i < lines->len; i++) {
        const HotLine *line = lines->pdata[i];
        json_writer_open(json, NULL, '{');
        json_writer_text(json, "file", line->file);
        json_writer_count(json, "line", line->number);
        json_writer_figure(json, "self", line->self);
        json_writer_figure(json, "total", line->total);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_functions(JsonWriter *json, const Analysis *analysis, const Summary *summary,
                            const GPtrArray *threads, Naming naming)
{
    g_autoptr(Arena) arena = arena_new();
    const HotLines *lines = hot_lines_new(arena, analysis->profile, threads, naming);
    json_writer_open(json, "functions", '[');
    for (size_t i = 0; i < analysis_shown(analysis, summary->functions->len); i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        open_function(json, row->name, row->function);
        write_calls(json, row->calls);
        json_writer_figure(json, "total", row->total);
        json_writer_figure(json, "self", row->self);
        json_writer_figure(json, "idle", row->idle);
        json_writer_figure(json, "preempted", row->preempted);
        json_writer_text(json, "category", row->category);
        write_shares(json, &row->share);
        write_lines(json, analysis->profile, hot_lines_of(lines, row->function));
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

/* A thread's functions are listed by symbol, as `uftrace report --demangle=no` lists them. */
static void write_threads(JsonWriter *json, const Analysis *analysis, const GPtrArray *threads)
{
    SummaryOptions options = analysis->summary;
    options.naming = NAMING_SYMBOL;
    g_autoptr(Summary) first = NULL;
    json_writer_open(json, "threads", '[');
    for (unsigned i = 0; i < threads->len; i++) {
        const ProfileThread *thread = threads->pdata[i];
        g_autoptr(GPtrArray) only = threads_only(thread);
        g_autoptr(Summary) summary = first != NULL ? summary_new_like(first, only)
                                                   : summary_new(analysis->profile, only, &options);
        json_writer_open(json, NULL, '{');
        json_writer_count(json, "tid", thread->tid);
        json_writer_count(json, "pid", thread->pid);
        json_writer_text(json, "name", thread->name);
        json_writer_text(json, "role", thread_role_name(thread->role));
        json_writer_flag(json, "works", thread->works);
        json_writer_figure(json, "active", thread->active);
        json_writer_figure(json, "idle", thread->idle);
        json_writer_figure(json, "preempted", thread->preempted);
        write_functions(json, analysis, summary, only, options.naming);
        json_writer_close(json, '}');
        first = first != NULL ? first : g_steal_pointer(&summary);
    }
    json_writer_close(json, ']');
}

static void write_categories(JsonWriter *json, const Analysis *analysis, const Summary *summary)
{
    json_writer_open(json, "categories", '[');
    for (unsigned i = 0; i < summary->categories->len; i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        json_writer_open(json, NULL, '{');
        json_writer_text(json, "name", category->name);
        json_writer_figure(json, "self", category->self);
        write_shares(json, &category->share);
        json_writer_figure(json, "per_tx",
                           analysis->transactions > 0 ? category->self / analysis->transactions
                                                      : NAN);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

/* Leaves the object open. */
static void open_cost(JsonWriter *json, const GraphCost *cost)
{
    open_function(json, cost->function->normalized, cost->function);
    write_calls(json, cost->calls);
    json_writer_figure(json, "total", cost->total);
    json_writer_figure(json, "active", cost->active);
    json_writer_figure(json, "self", cost->self);
}

static void write_group_graph(JsonWriter *json, const Analysis *analysis, const GPtrArray *group)
{
    json_writer_open(json, NULL, '{');
    json_writer_open(json, "tids", '[');
    for (unsigned i = 0; i < group->len; i++) {
        json_writer_count(json, NULL, ((const ProfileThread *)group->pdata[i])->tid);
    }
    json_writer_close(json, ']');
    json_writer_open(json, "nodes", '[');
    g_autoptr(GArray) lines = graph_lines(analysis->profile, group, analysis_graph_limit(analysis));
    for (unsigned i = 0; i < lines->len; i++) {
        const GraphLine *line = &g_array_index(lines, GraphLine, i);
        open_cost(json, &line->cost);
        json_writer_count(json, "depth", line->depth);
        json_writer_flag(json, "critical", line->is_critical);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
    json_writer_close(json, '}');
}

static void write_side(JsonWriter *json, const char *key, const FunctionCost *cost)
{
    if (json_writer_open_if(json, key, '{', cost->present)) {
        write_calls(json, cost->calls);
        json_writer_figure(json, "total", cost->total);
        json_writer_figure(json, "self", cost->self);
        json_writer_close(json, '}');
    }
}

static void write_diff(JsonWriter *json, const Analysis *analysis, DiffSide base)
{
    g_autoptr(GArray) changes =
        diff_functions(base, (DiffSide){analysis->profile, analysis->threads});
    for (size_t i = 0; i < analysis_shown(analysis, changes->len); i++) {
        const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
        open_function(json, change->name, change->function);
        write_side(json, "before", &change->before);
        write_side(json, "after", &change->after);
        json_writer_figure(json, "self_change", change->after.self - change->before.self);
        json_writer_close(json, '}');
    }
}

static void write_costs(JsonWriter *json, const char *key, const GArray *costs)
{
    json_writer_open(json, key, '[');
    for (unsigned i = 0; i < costs->len; i++) {
        open_cost(json, &g_array_index(costs, GraphCost, i));
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_views(JsonWriter *json, const Analysis *analysis, const GPtrArray *threads,
                        const AnalysisViews *views)
{
    if (json_writer_open_if(json, "graph", '[', views->graph)) {
        g_autoptr(GPtrArray) groups = threads_group(threads, analysis->grouping);
        for (unsigned i = 0; i < groups->len; i++) {
            write_group_graph(json, analysis, groups->pdata[i]);
        }
        json_writer_close(json, ']');
    }
    if (json_writer_open_if(json, "diff", '[', views->base.profile != NULL)) {
        write_diff(json, analysis, views->base);
        json_writer_close(json, ']');
    }
    if (json_writer_open_if(json, "function", '{', views->neighbors != NULL)) {
        write_costs(json, "matches", views->neighbors->matches);
        write_costs(json, "callers", views->neighbors->callers);
        write_costs(json, "callees", views->neighbors->callees);
        json_writer_close(json, '}');
    }
}

static void write_totals(JsonWriter *json, const Profile *profile)
{
    if (profile->totals->len == 0) {
        json_writer_null(json, "totals");
        return;
    }
    g_autoptr(json_t) totals = json_object();
    for (unsigned i = 0; i < profile->totals->len; i++) {
        const ProfileTotal *total = &g_array_index(profile->totals, ProfileTotal, i);
        g_autofree char *key = g_utf8_make_valid(total->name, -1);
        json_object_set_new(totals, key,
                            fabs(total->value) < 0x1p63 ? json_integer(llround(total->value))
                                                        : json_figure(total->value));
    }
    json_writer_value(json, "totals", totals);
}

void analysis_write_json(const Analysis *analysis, const AnalysisViews *views, GString *out)
{
    const Profile *profile = analysis->profile;
    g_autoptr(GPtrArray) threads = analysis_threads(analysis);
    g_autoptr(Summary) summary = summary_new(profile, threads, &analysis->summary);
    JsonWriter json = {.out = out};
    json_writer_open(&json, NULL, '{');
    json_writer_text(&json, "unit", profile_unit_name(profile->unit));
    json_writer_text(&json, "cost", profile->cost);
    write_totals(&json, profile);
    json_writer_count(&json, "min_time_ns", profile->min_time_ns);
    json_writer_count(&json, "lost_records", profile->lost_records);
    json_writer_open(&json, "warnings", '[');
    for (unsigned i = 0; i < profile->warnings->len; i++) {
        json_writer_text(&json, NULL, profile->warnings->pdata[i]);
    }
    json_writer_close(&json, ']');
    write_threads(&json, analysis, threads);
    write_categories(&json, analysis, summary);
    write_functions(&json, analysis, summary, threads, analysis->summary.naming);
    write_views(&json, analysis, threads, views);
    const char *key = NULL;
    const json_t *member = NULL;
    json_object_foreach((json_t *)views->extra, key, member)
    {
        json_writer_value(&json, key, member);
    }
    json_writer_close(&json, '}');
}
