/* JSON and CSV. Times are in milliseconds. */
#include "logs/timers.h"
#include "report/json_writer.h"
#include "report/logs/parts.h"
#include "report/table.h"

#include <math.h>

static double in_ms(double ns)
{
    return ns / (double)NS_PER_MS;
}

static double mean_ms_at(const Timeline *timeline, const LogGroup *stage, size_t row)
{
    const TimelineCell cell = timeline_sum(timeline, stage->id, row, 1);
    return stage->durations.count > 0 && cell.count > 0 ? in_ms(cell.total_ns / cell.count) : NAN;
}

/* The timeline's rows in which any stage has a timer, as an array of size_t. */
static GArray *used_rows(const LogSummary *summary)
{
    GArray *used = g_array_new(FALSE, FALSE, sizeof(size_t));
    const size_t rows = summary->timeline != NULL ? summary->timeline->rows : 0;
    for (size_t row = 0; row < rows; row++) {
        for (uint32_t stage = 0; stage < summary->groups->len; stage++) {
            if (timeline_sum(summary->timeline, stage, row, 1).count > 0) {
                g_array_append_val(used, row);
                break;
            }
        }
    }
    return used;
}

static void write_matches(JsonWriter *json, const LogSummary *summary, const char *title)
{
    json_writer_text(json, "file", title);
    json_writer_count(json, "lines", summary->lines);
    json_writer_count(json, "matched", summary->matched);
    json_writer_count(json, "skipped", log_summary_skipped(summary));
    json_writer_figure(json, "total_ms", in_ms(log_summary_total(summary)));
    json_writer_open(json, "warnings", '[');
    for (unsigned i = 0; i < summary->warnings->len; i++) {
        json_writer_text(json, NULL, summary->warnings->pdata[i]);
    }
    json_writer_close(json, ']');
}

static void write_figures(JsonWriter *json, const LogGroup *group)
{
    const Durations *durations = &group->durations;
    json_writer_count(json, "count", durations->count);
    json_writer_figure(json, "total_ms", in_ms(durations->total));
    json_writer_figure(json, "mean_ms", in_ms(durations_mean(durations)));
    json_writer_figure(json, "p95_ms", in_ms(log_p95(group)));
    json_writer_figure(json, "p95_error_pct", 100 * durations_error(durations));
    json_writer_figure(json, "max_ms", in_ms(log_max(group)));
}

static void write_trend(JsonWriter *json, const Timeline *timeline, const LogGroup *stage)
{
    double positions = 0;
    const char *step = log_slope_step(timeline, &positions);
    json_writer_figure(json, "slope_ms", in_ms(stage->trend.slope * positions));
    json_writer_text(json, "slope_per", step);
    json_writer_figure(json, "start_ms", in_ms(stage->trend.start_ns));
    json_writer_figure(json, "end_ms", in_ms(stage->trend.end_ns));
}

static void write_row(JsonWriter *json, const LogReport *report, const LogRow *row,
                      const GArray *used, double whole)
{
    const Timeline *timeline = report->summary->timeline;
    json_writer_open(json, NULL, '{');
    json_writer_text(json, timeline != NULL ? "name" : "query", row->name);
    write_figures(json, row->now);
    json_writer_figure(json, "share_pct", 100 * row->now->durations.total / whole);
    if (json_writer_open_if(json, "before", '{', row->before->durations.count > 0)) {
        write_figures(json, row->before);
        json_writer_close(json, '}');
    }
    json_writer_figure(json, "change_pct", row->change_pct);
    if (timeline != NULL) {
        json_writer_flag(json, "degrades", row->now->trend.degrades);
        write_trend(json, timeline, row->now);
        json_writer_open(json, "means_ms", '[');
        for (unsigned i = 0; i < used->len; i++) {
            json_writer_figure(json, NULL,
                               mean_ms_at(timeline, row->now, g_array_index(used, size_t, i)));
        }
        json_writer_close(json, ']');
    }
    json_writer_close(json, '}');
}

static void write_run(JsonWriter *json, const LogSummary *summary, const GArray *used)
{
    static const char *const axes[] = {
        [AXIS_BLOCKS] = "block", [AXIS_TIME] = "time", [AXIS_CALLS] = "call"};
    const LogGroup *worst = timers_worst_stage(summary);
    if (json_writer_open_if(json, "degrading", '{', worst != NULL)) {
        json_writer_text(json, "name", worst->name);
        write_trend(json, summary->timeline, worst);
        json_writer_close(json, '}');
    }
    double positions = 0;
    log_slope_step(summary->timeline, &positions);
    json_writer_text(json, "split", axes[summary->timeline->axis]);
    json_writer_figure(json, "block_size", (double)summary->timeline->width / positions);
    json_writer_open(json, "blocks", '[');
    for (unsigned i = 0; i < used->len; i++) {
        g_autofree char *label = timeline_label(summary->timeline, g_array_index(used, size_t, i));
        json_writer_text(json, NULL, label);
    }
    json_writer_close(json, ']');
}

void log_report_write_json(const LogReport *report, GString *out)
{
    g_autoptr(GArray) rows = log_rows(report);
    g_autoptr(GArray) used = used_rows(report->summary);
    JsonWriter json = {.out = out};
    json_writer_open(&json, NULL, '{');
    write_matches(&json, report->summary, report->title);
    if (json_writer_open_if(&json, "before", '{', report->before != NULL)) {
        write_matches(&json, report->before, report->before_title);
        json_writer_close(&json, '}');
    }
    if (log_has_stages(report)) {
        write_run(&json, report->summary, used);
    }
    json_writer_open(&json, log_has_stages(report) ? "stages" : "queries", '[');
    const double whole = log_summary_total(report->summary);
    for (unsigned i = 0; i < rows->len; i++) {
        write_row(&json, report, &g_array_index(rows, LogRow, i), used, whole);
    }
    json_writer_close(&json, ']');
    json_writer_close(&json, '}');
}

/* To the nanosecond, with no exponent, which not every spreadsheet reads. */
static void add_number(Table *table, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE + 32] = "";
    if (isfinite(number)) {
        char *end = strchr(g_ascii_formatd(text, sizeof text, "%.6f", number), '\0');
        while (end[-1] == '0') {
            *--end = '\0';
        }
        end[-1] = (char)(end[-1] == '.' ? '\0' : end[-1]);
    }
    table_add(table, text);
}

static void add_figures(Table *table, const LogGroup *group)
{
    add_number(table, (double)group->durations.count);
    add_number(table, in_ms(group->durations.total));
    add_number(table, in_ms(durations_mean(&group->durations)));
    add_number(table, in_ms(log_p95(group)));
    add_number(table, in_ms(log_max(group)));
}

static Table *table_of_names(const LogReport *report, const GArray *rows)
{
    Table *table = table_of(log_has_stages(report) ? "stage" : "query", "count", "total_ms",
                            "mean_ms", "p95_ms", "max_ms",
                            report->before != NULL ? "before_count" : NULL, "before_total_ms",
                            "before_mean_ms", "before_p95_ms", "before_max_ms", "change_pct");
    for (unsigned i = 0; i < rows->len; i++) {
        const LogRow *row = &g_array_index(rows, LogRow, i);
        table_add(table, row->name);
        add_figures(table, row->now);
        if (report->before != NULL) {
            add_figures(table, row->before);
            add_number(table, row->change_pct);
        }
    }
    return table;
}

static Table *table_of_blocks(const LogSummary *summary, const GArray *rows)
{
    const Timeline *timeline = summary->timeline;
    g_auto(GStrv) titles = g_new0(char *, rows->len + 2);
    double positions = 0;
    titles[0] =
        g_strdup(timeline->axis == AXIS_TIME ? "time" : log_slope_step(timeline, &positions));
    for (unsigned i = 0; i < rows->len; i++) {
        /* The mark keeps a table from taking the name's own first byte for one. */
        titles[i + 1] = g_strconcat(">", g_array_index(rows, LogRow, i).name, NULL);
    }
    Table *table = table_new((const char *const *)titles);
    g_autoptr(GArray) used = used_rows(summary);
    for (unsigned i = 0; i < used->len; i++) {
        const size_t row = g_array_index(used, size_t, i);
        g_autofree char *label = timeline_label(timeline, row);
        table_add(table, label);
        for (unsigned column = 0; column < rows->len; column++) {
            add_number(table, mean_ms_at(timeline, g_array_index(rows, LogRow, column).now, row));
        }
    }
    return table;
}

void log_report_write_csv(const LogReport *report, GString *out)
{
    g_autoptr(GArray) rows = log_rows(report);
    g_autoptr(Table) table = log_has_stages(report) && report->before == NULL
                                 ? table_of_blocks(report->summary, rows)
                                 : table_of_names(report, rows);
    table_write_csv(table, out);
}
