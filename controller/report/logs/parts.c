#include "report/logs/parts.h"

#include "report/wording.h"

#include <math.h>

static const LogGroup absent = {.trend = {NAN, NAN, NAN, NAN, false}};

static double larger_total(const LogRow *row)
{
    return MAX(row->now->durations.total, row->before->durations.total);
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const double a = larger_total(left);
    const double b = larger_total(right);
    return (a < b) - (a > b);
}

GArray *log_rows(const LogReport *report)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(LogRow));
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < report->summary->groups->len; i++) {
        const LogGroup *group = report->summary->groups->pdata[i];
        g_array_append_vals(rows, &(LogRow){group->name, group, &absent, NAN}, 1);
        g_hash_table_insert(places, (gpointer)group->key, GUINT_TO_POINTER(rows->len));
    }
    for (unsigned i = 0; report->before != NULL && i < report->before->groups->len; i++) {
        const LogGroup *group = report->before->groups->pdata[i];
        const unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, group->key));
        if (place > 0) {
            LogRow *row = &g_array_index(rows, LogRow, place - 1);
            const double before = log_measure(report, group);
            row->before = group;
            row->change_pct = before > 0 ? 100 * (log_measure(report, row->now) / before - 1) : NAN;
        } else {
            g_array_append_vals(rows, &(LogRow){group->name, &absent, group, NAN}, 1);
        }
    }
    g_array_sort(rows, compare_rows);
    return g_array_set_size(rows, report->top > 0 ? MIN(rows->len, report->top) : rows->len);
}

double log_measure(const LogReport *report, const LogGroup *group)
{
    const Durations *durations = &group->durations;
    return log_has_stages(report) || durations->count == 0 ? durations_mean(durations)
                                                           : durations->total;
}

double log_longest(const LogReport *report, const GArray *rows, unsigned count)
{
    double longest = 0;
    for (unsigned i = 0; i < count; i++) {
        const LogRow *row = &g_array_index(rows, LogRow, i);
        longest =
            fmax(longest, fmax(log_measure(report, row->before), log_measure(report, row->now)));
    }
    return longest;
}

double log_max(const LogGroup *group)
{
    return group->durations.count > 0 ? group->durations.max : NAN;
}

double log_p95(const LogGroup *group)
{
    return durations_percentile(&group->durations, 95);
}

const char *log_slope_step(const Timeline *timeline, double *positions)
{
    static const char *const steps[] = {
        [AXIS_BLOCKS] = "block", [AXIS_TIME] = "second", [AXIS_CALLS] = "call"};
    *positions = timeline->axis == AXIS_TIME ? 1000 : 1;
    return steps[timeline->axis];
}

Formatted log_slope(const Timeline *timeline, double slope)
{
    static const struct {
        const char *name;
        double ms;
    } longer[] = {{"minute", 60e3}, {"hour", 3600e3}, {"day", 86400e3}};
    double positions = 0;
    const char *step = log_slope_step(timeline, &positions);
    const double span = (double)(timeline->end - timeline->start);
    for (size_t i = 0; i < G_N_ELEMENTS(longer); i++) {
        if (timeline->axis == AXIS_TIME && span >= 3 * longer[i].ms) {
            step = longer[i].name;
            positions = longer[i].ms;
        }
    }
    Formatted text = {"-"};
    const double ns = fabs(slope) * positions;
    if (!isnan(slope)) {
        g_snprintf(text.text, sizeof text.text, "%s%s%s per %s",
                   slope == 0  ? ""
                   : slope > 0 ? "+"
                               : "-",
                   ns > 0 && ns < 10 ? units_number(ns).text : wording_duration(ns).text,
                   ns > 0 && ns < 10 ? " ns" : "", step);
    }
    return text;
}
