#include "report/analysis_parts.h"

#include <math.h>

/* Whole weights print without a fraction. */
static json_t *json_weight(double weight)
{
    bool is_whole = weight == floor(weight) && fabs(weight) < 0x1p63;
    return is_whole ? json_integer((json_int_t)weight) : json_figure(weight);
}

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static json_t *function_json(const char *name, const Function *function)
{
    return json_pack("{so so so so}", "name", json_text(name), "symbol",
                     json_text(function->symbol), "file", json_text(function->file), "line",
                     function->line > 0 ? json_integer(function->line) : json_null());
}

static void set_shares(json_t *object, const Shares *share)
{
    json_object_set_new(object, "active_pct", json_figure(100 * share->traced));
    json_object_set_new(object, "sampled_pct", json_figure(100 * share->sampled));
    json_object_set_new(object, "disagree",
                        isnan(share->sampled) ? json_null() : json_boolean(share->disagree));
}

static json_t *functions_json(const Analysis *analysis, const Summary *summary)
{
    json_t *array = json_array();
    for (size_t i = 0; i < analysis_shown(analysis, summary->functions->len); i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        json_t *object = function_json(row->name, row->function);
        json_object_set_new(object, "calls", json_count(row->calls));
        json_object_set_new(object, "total", json_weight(row->total));
        json_object_set_new(object, "self", json_weight(row->self));
        json_object_set_new(object, "idle", json_weight(row->idle));
        json_object_set_new(object, "preempted", json_weight(row->preempted));
        json_object_set_new(object, "category", json_text(row->category));
        set_shares(object, &row->share);
        json_array_append_new(array, object);
    }
    return array;
}

/* A thread's functions are listed by symbol, as `uftrace report --demangle=no` lists them. */
static json_t *threads_json(const Analysis *analysis, const GPtrArray *threads)
{
    SummaryOptions options = analysis->summary;
    options.naming = NAMING_SYMBOL;
    g_autoptr(Summary) first = NULL;
    json_t *array = json_array();
    for (unsigned i = 0; i < threads->len; i++) {
        const ProfileThread *thread = threads->pdata[i];
        g_autoptr(GPtrArray) only = threads_only(thread);
        g_autoptr(Summary) summary = first != NULL ? summary_new_like(first, only)
                                                   : summary_new(analysis->profile, only, &options);
        json_array_append_new(
            array, json_pack("{sI sI so ss sb so so so so}", "tid", (json_int_t)thread->tid, "pid",
                             (json_int_t)thread->pid, "name", json_text(thread->name), "role",
                             thread_role_name(thread->role), "works", thread->works, "active",
                             json_weight(thread->active), "idle", json_weight(thread->idle),
                             "preempted", json_weight(thread->preempted), "functions",
                             functions_json(analysis, summary)));
        first = first != NULL ? first : g_steal_pointer(&summary);
    }
    return array;
}

static json_t *categories_json(const Analysis *analysis, const Summary *summary)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < summary->categories->len; i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        json_t *object = json_pack("{so so}", "name", json_text(category->name), "self",
                                   json_weight(category->self));
        set_shares(object, &category->share);
        json_object_set_new(object, "per_tx",
                            analysis->transactions > 0
                                ? json_weight(category->self / analysis->transactions)
                                : json_null());
        json_array_append_new(array, object);
    }
    return array;
}

json_t *analysis_json(const Analysis *analysis)
{
    const Profile *profile = analysis->profile;
    g_autoptr(GPtrArray) threads = analysis_threads(analysis);
    g_autoptr(Summary) summary = summary_new(profile, threads, &analysis->summary);
    json_t *warnings = json_array();
    for (unsigned i = 0; i < profile->warnings->len; i++) {
        json_array_append_new(warnings, json_text(profile->warnings->pdata[i]));
    }
    return json_pack("{ss so so so so so so sn sn sn}", "unit", profile_unit_name(profile->unit),
                     "warnings", warnings, "min_time_ns", json_count(profile->min_time_ns),
                     "lost_records", json_count(profile->lost_records), "threads",
                     threads_json(analysis, threads), "categories",
                     categories_json(analysis, summary), "functions",
                     functions_json(analysis, summary), "graph", "diff", "function");
}

static json_t *cost_json(const GraphCost *cost)
{
    json_t *object = function_json(cost->function->normalized, cost->function);
    json_object_set_new(object, "calls", json_count(cost->calls));
    json_object_set_new(object, "total", json_weight(cost->total));
    json_object_set_new(object, "active", json_weight(cost->active));
    json_object_set_new(object, "self", json_weight(cost->self));
    return object;
}

static json_t *group_graph_json(const Analysis *analysis, const GPtrArray *group)
{
    json_t *tids = json_array();
    for (unsigned i = 0; i < group->len; i++) {
        json_array_append_new(tids, json_integer(((const ProfileThread *)group->pdata[i])->tid));
    }
    json_t *nodes = json_array();
    g_autoptr(GArray) lines = graph_lines(analysis->profile, group, analysis_graph_limit(analysis));
    for (unsigned i = 0; i < lines->len; i++) {
        const GraphLine *line = &g_array_index(lines, GraphLine, i);
        json_t *node = cost_json(&line->cost);
        json_object_set_new(node, "depth", json_integer(line->depth));
        json_object_set_new(node, "critical", json_boolean(line->is_critical));
        json_array_append_new(nodes, node);
    }
    return json_pack("{so so}", "tids", tids, "nodes", nodes);
}

json_t *analysis_graph_json(const Analysis *analysis)
{
    g_autoptr(GPtrArray) threads = analysis_threads(analysis);
    g_autoptr(GPtrArray) groups = threads_group(threads, analysis->grouping);
    json_t *array = json_array();
    for (unsigned i = 0; i < groups->len; i++) {
        json_array_append_new(array, group_graph_json(analysis, groups->pdata[i]));
    }
    return array;
}

static json_t *side_json(const FunctionCost *cost)
{
    return cost->present ? json_pack("{so so so}", "calls", json_count(cost->calls), "total",
                                     json_weight(cost->total), "self", json_weight(cost->self))
                         : json_null();
}

json_t *analysis_diff_json(const Analysis *analysis, DiffSide base)
{
    g_autoptr(GArray) changes =
        diff_functions(base, (DiffSide){analysis->profile, analysis->threads});
    json_t *array = json_array();
    for (size_t i = 0; i < analysis_shown(analysis, changes->len); i++) {
        const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
        json_t *object = function_json(change->name, change->function);
        json_object_set_new(object, "before", side_json(&change->before));
        json_object_set_new(object, "after", side_json(&change->after));
        json_object_set_new(object, "self_change",
                            json_weight(change->after.self - change->before.self));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *costs_json(const GArray *costs)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < costs->len; i++) {
        json_array_append_new(array, cost_json(&g_array_index(costs, GraphCost, i)));
    }
    return array;
}

json_t *analysis_neighbors_json(const Neighbors *neighbors)
{
    return json_pack("{so so so}", "matches", costs_json(neighbors->matches), "callers",
                     costs_json(neighbors->callers), "callees", costs_json(neighbors->callees));
}
