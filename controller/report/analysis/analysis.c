#include "report/analysis/parts.h"

#include "profile/names.h"

#define NAMED_PER_CATEGORY 3
#define MOST_LINES 10

/* A library's part of a function's samples is named from this fraction on. */
#define NOTABLE_LIBRARY_PART 0.25

/* "In all: 1,124 allocations, 1.09 MB peak." */
static void write_totals(const Analysis *analysis, GString *out)
{
    const GArray *totals = analysis->profile->totals;
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < totals->len; i++) {
        const ProfileTotal *total = &g_array_index(totals, ProfileTotal, i);
        g_autofree char *name = g_strdelimit(g_strdup(total->name), "_", ' ');
        if (total->unit == PROFILE_UNIT_BYTES && g_str_has_suffix(name, " bytes")) {
            *strrchr(name, ' ') = '\0';
        }
        g_string_append_printf(text, "%s%s %s", i > 0 ? ", " : "",
                               analysis_amount(total->unit, total->value).text, name);
    }
    if (totals->len > 1) {
        analysis_note(analysis, out, "In all: %s.", text->str);
    }
}

static void write_overview(const Analysis *analysis, const Summary *summary, GString *out)
{
    const Profile *profile = analysis->profile;
    g_autoptr(GString) text = g_string_new(analysis_weight(analysis, summary->active).text);
    if (profile->unit != PROFILE_UNIT_BYTES && profile->unit != PROFILE_UNIT_NS) {
        g_string_append_printf(text, " %s", profile_unit_name(profile->unit));
    }
    if (profile->measure != NULL || profile->unit == PROFILE_UNIT_NS) {
        g_string_append_printf(text, " %s", profile->measure != NULL ? profile->measure : "active");
    }
    if (summary->idle > 0 || (summary->preempted > 0 && profile->measure == NULL)) {
        g_string_append_printf(text, ", %s idle", analysis_weight(analysis, summary->idle).text);
    }
    if (summary->idle + summary->preempted > 0) {
        g_string_append_printf(text, ", %s pre-empted",
                               analysis_weight(analysis, summary->preempted).text);
    }
    if (profile->min_time_ns > 0) {
        g_string_append_printf(text, ". Calls under %s count as their callers' self time",
                               units_duration((double)profile->min_time_ns).text);
    }
    if (profile->charges_callers) {
        g_string_append(text, ". Library code counts as its callers' own");
    }
    analysis_note(analysis, out, "%s.", text->str);
    write_totals(analysis, out);
    for (unsigned i = 0; i < profile->warnings->len && analysis->style == ANALYSIS_MARKDOWN; i++) {
        analysis_note(analysis, out, "Warning: %s.", (const char *)profile->warnings->pdata[i]);
    }
}

static void write_threads(const Analysis *analysis, const GPtrArray *threads,
                          const Summary *summary, GString *out)
{
    const bool has_off_cpu = summary->idle + summary->preempted > 0;
    g_autoptr(GPtrArray) processes = threads_group(threads, GROUP_BY_PROCESS);
    const bool has_idle = has_off_cpu && analysis->profile->measure == NULL;
    g_autoptr(Table) table =
        table_of(">TID", processes->len > 1 ? ">PID" : TABLE_HIDDEN, "Name", "Role",
                 analysis->profile->measure != NULL ? ">Total" : ">Active", ">Share",
                 has_idle ? ">Idle" : TABLE_HIDDEN, has_off_cpu ? ">Pre-empted" : TABLE_HIDDEN);
    g_autoptr(GPtrArray) ranked = threads_group(threads, GROUP_BY_THREAD);
    size_t shown = analysis->top > 0 ? MIN(ranked->len, MAX(analysis->top, 32)) : ranked->len;
    for (size_t i = 0; i < shown; i++) {
        const ProfileThread *thread = ((const GPtrArray *)ranked->pdata[i])->pdata[0];
        table_addf(table, "%u", thread->tid);
        table_addf(table, "%u", thread->pid);
        table_add(table, thread->name);
        table_addf(table, "%s%s", thread_role_name(thread->role),
                   thread->works && thread->role != ROLE_WORKER ? ", worker" : "");
        table_add(table, analysis_weight(analysis, thread->active).text);
        table_add(table, analysis_percent(thread->active / summary->active).text);
        table_add(table, analysis_weight(analysis, thread->idle).text);
        table_add(table, analysis_weight(analysis, thread->preempted).text);
    }
    if (shown < ranked->len) {
        analysis_table(analysis, table, out, "Threads (the busiest %zu of %u)", shown, ranked->len);
    } else {
        analysis_table(analysis, table, out, "Threads");
    }
}

static void add_shares(Table *table, const Shares *share)
{
    table_add(table, analysis_percent(share->traced).text);
    table_addf(table, "%s%s", share->disagree ? "! " : "", analysis_percent(share->sampled).text);
}

/* The instances of a generic function are named once. */
static void add_hottest(Table *table, const CategorySummary *category)
{
    g_auto(GStrv) names = g_new0(char *, NAMED_PER_CATEGORY + 1);
    size_t count = 0;
    for (unsigned i = 0; i < category->functions->len && count < NAMED_PER_CATEGORY; i++) {
        const FunctionSummary *function = category->functions->pdata[i];
        g_autofree char *path = name_path(function->function->normalized);
        const char *name = *path ? path : function->name;
        if (!g_strv_contains((const char *const *)names, name)) {
            names[count++] = g_strdup(name);
        }
    }
    g_autofree char *list = g_strjoinv(", ", names);
    table_add(table, list);
}

static void write_categories(const Analysis *analysis, const Summary *summary, GString *out)
{
    const Profile *profile = analysis->profile;
    bool is_cpu = profile->measure == NULL && !profile->charges_callers;
    const char *share_title = is_cpu ? ">% of active" : ">Share";
    g_autoptr(Table) table =
        table_of("~Category", ">Self", summary->has_samples ? ">Traced" : share_title,
                 summary->has_samples ? ">Sampled" : TABLE_HIDDEN,
                 analysis->transactions > 0 ? ">Per TX" : TABLE_HIDDEN, "~Hottest functions");
    for (size_t i = 0; i < analysis_shown(analysis, summary->categories->len); i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        table_add(table, category->name);
        table_add(table, analysis_weight(analysis, category->self).text);
        add_shares(table, &category->share);
        table_add(table, analysis_weight(analysis, category->self / analysis->transactions).text);
        add_hottest(table, category);
    }
    analysis_table(analysis, table, out, "Categories");
}

static void add_function(const Analysis *analysis, Table *table, const FunctionSummary *function)
{
    table_add(table, analysis_weight(analysis, function->self).text);
    add_shares(table, &function->share);
    table_add(table, analysis_weight(analysis, function->total).text);
    table_add(table, function->calls > 0 ? units_count(function->calls).text : "-");
    analysis_add_place(table, function->function);
    if (function->library_share > function->share.sampled * NOTABLE_LIBRARY_PART) {
        table_addf(table, "%s (%s in libraries, most in %s)", function->name,
                   analysis_percent(function->library_share).text, function->library_callee);
    } else {
        table_add(table, function->name);
    }
}

/* Returns whether any function was flagged. */
static bool write_functions(const Analysis *analysis, const Summary *summary,
                            const GPtrArray *group, GString *out)
{
    static const char *const orders[] = {
        [SUMMARY_BY_SELF] = "self", [SUMMARY_BY_TOTAL] = "total", [SUMMARY_BY_CALLS] = "calls"};
    bool has_calls = false, has_sources = false;
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *function = summary->functions->pdata[i];
        has_calls |= function->calls > 0;
        has_sources |= function->function->file != NULL;
    }
    g_autoptr(Table) table = table_of(">Self", summary->has_samples ? ">Traced" : ">%",
                                      summary->has_samples ? ">Sampled" : TABLE_HIDDEN, ">Total",
                                      has_calls ? ">Calls" : TABLE_HIDDEN,
                                      has_sources ? "~Source" : TABLE_HIDDEN, "~Function");
    size_t shown = analysis_shown(analysis, summary->functions->len);
    bool is_flagged = false;
    for (size_t i = 0; i < shown; i++) {
        const FunctionSummary *function = summary->functions->pdata[i];
        add_function(analysis, table, function);
        is_flagged |= function->share.disagree;
    }
    SummaryOrder order = analysis->summary.order;
    const char *by_samples = summary->has_samples ? "samples" : orders[SUMMARY_BY_SELF];
    g_autofree char *title = analysis_group_title(analysis, group);
    analysis_table(analysis, table, out, "Functions of %s, by %s (%zu of %u)", title,
                   order == SUMMARY_BY_SAMPLES ? by_samples : orders[order], shown,
                   summary->functions->len);
    return is_flagged;
}

static void write_lines(const Analysis *analysis, GString *out)
{
    g_autoptr(Arena) arena = arena_new();
    const size_t most = analysis->top > 0 ? MIN(analysis->top, MOST_LINES) : SIZE_MAX;
    g_autoptr(Table) table =
        listing_hottest(analysis->files, analysis_lines(arena, analysis), LINES_OF_ALL, most);
    if (table != NULL) {
        analysis_table(analysis, table, out, "Hottest lines");
    }
}

void analysis_write(const Analysis *analysis, GString *out)
{
    g_autoptr(GPtrArray) threads = analysis_threads(analysis);
    g_autoptr(Summary) summary = summary_new(analysis->profile, threads, &analysis->summary);
    write_overview(analysis, summary, out);
    if (threads_main(analysis->profile)->tid != 0) {
        write_threads(analysis, threads, summary, out);
    }
    write_categories(analysis, summary, out);

    g_autoptr(GPtrArray) groups = threads_group(threads, analysis->grouping);
    bool is_flagged = false;
    for (unsigned i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];
        g_autoptr(Summary) part = groups->len > 1 ? summary_new_like(summary, group) : NULL;
        is_flagged |= write_functions(analysis, part != NULL ? part : summary, group, out);
    }
    if (is_flagged) {
        analysis_note(analysis, out,
                      "A ! marks where the trace and the samples disagree. Tracing inflates short, "
                      "frequent calls, so trust the samples.");
    }
    write_lines(analysis, out);
}
