#include "base/text/text.h"
#include "logs/timers.h"
#include "report/logs/parts.h"
#include "report/table.h"
#include "report/wording.h"

#include <math.h>

enum {
    RUN_ROWS = 20,
    RUN_COLUMNS = 8,
    SPARK_COLUMNS = 16,
    NAME_COLUMNS = 30,
    BAR_COLUMNS = 20,
    QUERY_COLUMNS = 300, /* the most of a query that a table shows */
};

#define STEADY_HEADROOM 2.4

static void write_table(const LogReport *report, const Table *table, GString *out)
{
    table_write_text(table, "  ", report->width, out);
}

static char *fit(const char *name, size_t columns)
{
    g_autofree char *line = text_one_line(name);
    return text_shorten(line, columns);
}

static void write_matches(const LogSummary *summary, const char *title, GString *out)
{
    g_autofree char *name = text_one_line(title);
    const unsigned groups = summary->groups->len;
    g_string_append_printf(
        out, "%s: %s of %s matched, %s skipped. %s, %s in all.\n", name,
        units_count(summary->matched).text, wording_count(summary->lines, "line", "lines").text,
        units_count(log_summary_skipped(summary)).text,
        summary->timeline != NULL ? wording_count(groups, "stage", "stages").text
                                  : wording_count(groups, "query", "queries").text,
        wording_duration(log_summary_total(summary)).text);
}

static void add_figures(Table *table, const LogGroup *group, double whole)
{
    const Durations *durations = &group->durations;
    table_add(table, wording_duration(durations->total).text);
    table_addf(table, "%.1f%%", whole > 0 ? 100 * durations->total / whole : 0);
    table_add(table, units_count(durations->count).text);
    table_add(table, wording_duration(durations_mean(durations)).text);
    table_add(table, wording_duration(log_p95(group)).text);
    table_add(table, wording_duration(log_max(group)).text);
}

static void write_queries(const LogReport *report, const GArray *rows, GString *out)
{
    g_autoptr(Table) table =
        table_of(">Total", ">Share", ">Count", ">Mean", ">p95", ">Max", "~Query");
    const double whole = log_summary_total(report->summary);
    for (unsigned i = 0; i < rows->len; i++) {
        const LogRow *row = &g_array_index(rows, LogRow, i);
        add_figures(table, row->now, whole);
        g_autofree char *query = fit(row->name, QUERY_COLUMNS);
        table_add(table, query);
    }
    g_string_append_printf(out, "\nQueries by total time (%u of %s)\n", rows->len,
                           units_count(report->summary->groups->len).text);
    write_table(report, table, out);
}

/* Heights count from 0, and a steady stage is a level line at about half height. */
static void add_sparkline(Table *table, const Timeline *timeline, uint32_t stage)
{
    enum {
        LOWEST_BLOCK = 0x2581,
        LEVELS = 8
    };
    const size_t rows = timeline->rows;
    const size_t columns = MIN(rows, SPARK_COLUMNS);
    double means[SPARK_COLUMNS];
    double highest = 0;
    double lowest = INFINITY;
    for (size_t i = 0; i < columns; i++) {
        const size_t first = i * rows / columns;
        const TimelineCell cell =
            timeline_sum(timeline, stage, first, (i + 1) * rows / columns - first);
        means[i] = cell.count > 0 ? cell.total_ns / cell.count : NAN;
        highest = fmax(highest, means[i]);
        lowest = fmin(lowest, means[i]);
    }
    highest = fmax(highest, STEADY_HEADROOM * lowest);
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < columns; i++) {
        const double level = means[i] > 0 ? round(means[i] / highest * (LEVELS - 1)) : 0;
        g_string_append_unichar(line, isnan(means[i]) ? ' ' : LOWEST_BLOCK + (gunichar)level);
    }
    table_add(table, line->str);
}

static void write_stages(const LogReport *report, const GArray *rows, GString *out)
{
    g_autoptr(Table) table = table_of("~Stage", ">Total", ">Share", ">Count", ">Mean", ">p95",
                                      ">Max", "Over the run", "");
    const double whole = log_summary_total(report->summary);
    for (unsigned i = 0; i < rows->len; i++) {
        const LogGroup *stage = g_array_index(rows, LogRow, i).now;
        table_add(table, stage->name);
        add_figures(table, stage, whole);
        add_sparkline(table, report->summary->timeline, stage->id);
        table_add(table, stage->trend.degrades ? "degrades" : NULL);
    }
    g_string_append_printf(out, "\nStages by total time (%u of %s)\n", rows->len,
                           units_count(report->summary->groups->len).text);
    write_table(report, table, out);
}

/* The smallest of 1, 2, 5, 10 and so on that leaves few enough lines. */
static size_t rows_per_line(size_t rows)
{
    static const size_t factors[] = {1, 2, 5};
    for (size_t power = 1;; power *= 10) {
        for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
            if (power * factors[i] * RUN_ROWS >= rows) {
                return power * factors[i];
            }
        }
    }
}

static void write_run_heading(const Timeline *timeline, size_t step, GString *out)
{
    const uint64_t width = (uint64_t)timeline->width * step;
    const Axis axis = timeline->axis;
    g_string_append(out, "\nMean time of a call over the run");
    if (axis == AXIS_TIME) {
        g_string_append_printf(out, ", %s to a line", units_duration((double)width * 1e6).text);
    } else if (width > 1) {
        g_string_append_printf(out, ", %s %s to a line", units_count(width).text,
                               axis == AXIS_BLOCKS ? "blocks" : "calls");
    }
    g_string_append_c(out, '\n');
}

static void add_run_line(Table *table, const Timeline *timeline, const GArray *rows, size_t first,
                         size_t step)
{
    TimelineCell cells[RUN_COLUMNS];
    double count = 0;
    const unsigned columns = MIN(rows->len, RUN_COLUMNS);
    for (unsigned i = 0; i < columns; i++) {
        cells[i] = timeline_sum(timeline, g_array_index(rows, LogRow, i).now->id, first, step);
        count += cells[i].count;
    }
    if (count > 0) {
        g_autofree char *label = timeline_label(timeline, first);
        table_add(table, label);
        for (unsigned i = 0; i < columns; i++) {
            table_add(table, wording_duration(cells[i].total_ns / cells[i].count).text);
        }
    }
}

static void write_run(const LogReport *report, const GArray *rows, GString *out)
{
    static const char *const firsts[] = {
        [AXIS_BLOCKS] = "Block", [AXIS_TIME] = "Time", [AXIS_CALLS] = "Call"};
    const Timeline *timeline = report->summary->timeline;
    g_auto(GStrv) titles = g_new0(char *, RUN_COLUMNS + 2);
    titles[0] = g_strdup(firsts[timeline->axis]);
    for (unsigned i = 0; i < MIN(rows->len, RUN_COLUMNS); i++) {
        g_autofree char *shortened = fit(g_array_index(rows, LogRow, i).name, NAME_COLUMNS);
        titles[i + 1] = g_strconcat(">", shortened, NULL);
    }
    g_autoptr(Table) table = table_new((const char *const *)titles);
    const size_t step = rows_per_line(timeline->rows);
    for (size_t first = 0; first < timeline->rows; first += step) {
        add_run_line(table, timeline, rows, first, step);
    }
    write_run_heading(timeline, step, out);
    write_table(report, table, out);
}

static void write_degradation(const Timeline *timeline, const LogGroup *stage, const char *verb,
                              GString *out)
{
    g_autofree char *name = text_one_line(stage->name);
    const Trend *trend = &stage->trend;
    g_string_append_printf(out, "%s %s: %s, from %s in the first fifth to %s in the last.\n", name,
                           verb, log_slope(timeline, trend->slope).text,
                           wording_duration(trend->start_ns).text,
                           wording_duration(trend->end_ns).text);
}

static void write_finding(const LogSummary *summary, GString *out)
{
    g_string_append_c(out, '\n');
    const LogGroup *worst = timers_worst_stage(summary);
    if (worst == NULL) {
        g_string_append(out, summary->timeline->rows >= TREND_LEAST_ROWS
                                 ? "No stage degrades over the run.\n"
                                 : "The run is too short to show a trend.\n");
        return;
    }
    write_degradation(summary->timeline, worst, "degrades", out);
    for (unsigned i = 0; i < summary->groups->len; i++) {
        const LogGroup *stage = summary->groups->pdata[i];
        if (stage->trend.degrades && stage != worst) {
            write_degradation(summary->timeline, stage, "degrades too", out);
        }
    }
}

/* Whole cells, and then one of the blocks that are so many eighths wide. */
static void add_bar(Table *table, double share)
{
    enum {
        FULL_BLOCK = 0x2588,
        EIGHTHS = 8
    };
    g_autoptr(GString) bar = g_string_new(NULL);
    int left = share > 0 ? MAX(1, (int)round(share * BAR_COLUMNS * EIGHTHS)) : 0;
    for (; left > 0; left -= EIGHTHS) {
        g_string_append_unichar(bar, FULL_BLOCK + (gunichar)MAX(EIGHTHS - left, 0));
    }
    table_add(table, bar->str);
}

static void add_side(Table *table, const LogReport *report, const LogGroup *group, double longest)
{
    const Durations *durations = &group->durations;
    table_add(table, wording_duration(durations->count > 0 ? durations->total : NAN).text);
    table_add(table, units_count(durations->count).text);
    table_add(table, wording_duration(durations_mean(durations)).text);
    table_add(table, wording_duration(log_p95(group)).text);
    add_bar(table, log_measure(report, group) / longest);
}

static void add_change(Table *table, const LogReport *report, const LogRow *row)
{
    const double before = log_measure(report, row->before);
    const double now = log_measure(report, row->now);
    table_add(table, isnan(before) ? "new"
                     : isnan(now)  ? "gone"
                                   : units_gain(row->change_pct).text);
}

/* A query is too long to share a line with its bars, so it stands above them. */
static void write_queries_above(const LogReport *report, const GArray *rows, const Table *table,
                                GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    table_write_text(table, "  ", SIZE_MAX, text);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    g_string_append_printf(out, "%s\n", lines[0]);
    for (unsigned i = 0; i < rows->len; i++) {
        g_autofree char *shortened = fit(g_array_index(rows, LogRow, i).name,
                                         CLAMP(report->width, BAR_COLUMNS, QUERY_COLUMNS) - 2);
        g_string_append_printf(out, "  %s\n%s\n%s\n", shortened, lines[2 * i + 1],
                               lines[2 * i + 2]);
    }
}

static void write_comparison(const LogReport *report, const GArray *rows, GString *out)
{
    const bool has_stages = log_has_stages(report);
    g_autoptr(Table) table = table_of(has_stages ? "~Stage" : "", "", ">Total", ">Count", ">Mean",
                                      ">p95", "", ">Change");
    const double longest = log_longest(report, rows, rows->len);
    for (unsigned i = 0; i < rows->len; i++) {
        const LogRow *row = &g_array_index(rows, LogRow, i);
        table_add(table, has_stages ? row->name : NULL);
        table_add(table, "before");
        add_side(table, report, row->before, longest);
        table_add(table, NULL);
        table_add(table, NULL);
        table_add(table, "after");
        add_side(table, report, row->now, longest);
        add_change(table, report, row);
    }
    g_string_append_printf(out, "\nBefore and after, by %s\n",
                           has_stages ? "the mean time of a call" : "total time");
    if (has_stages) {
        write_table(report, table, out);
    } else {
        write_queries_above(report, rows, table, out);
    }
}

void log_report_write_text(const LogReport *report, GString *out)
{
    g_autoptr(GArray) rows = log_rows(report);
    if (report->before != NULL) {
        write_matches(report->before, report->before_title, g_string_append(out, "Before, "));
        write_matches(report->summary, report->title, g_string_append(out, "After, "));
        write_comparison(report, rows, out);
    } else if (log_has_stages(report)) {
        write_matches(report->summary, report->title, out);
        write_stages(report, rows, out);
        write_run(report, rows, out);
    } else {
        write_matches(report->summary, report->title, out);
        write_queries(report, rows, out);
    }
    if (log_has_stages(report)) {
        write_finding(report->summary, out);
    }
}
