#include "report/history.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "report/columns.h"

#include <math.h>

static char *interval(double low_pct, double high_pct)
{
    return isnan(low_pct) ? NULL : g_strdup(units_interval(low_pct, high_pct).text);
}

static double ratio_pct(const json_t *row, const char *key)
{
    return 100 * (json_get_figure(row, key) - 1);
}

static char *figure_or_status(const json_t *row, double percent)
{
    return g_strdup(isnan(percent) ? json_get_text(row, "status") : units_gain(percent).text);
}

static char *cell_ratio(const json_t *row, const char *key)
{
    return figure_or_status(row, ratio_pct(row, key));
}

static char *cell_ratio_interval(const json_t *row, const char *key G_GNUC_UNUSED)
{
    return interval(ratio_pct(row, "ratio_low"), ratio_pct(row, "ratio_high"));
}

static char *cell_step(const json_t *row, const char *key)
{
    return figure_or_status(row, json_get_figure(row, key));
}

static char *cell_step_interval(const json_t *row, const char *key G_GNUC_UNUSED)
{
    return interval(json_get_figure(row, "gain_low_pct"), json_get_figure(row, "gain_high_pct"));
}

static char *cell_source(const json_t *row, const char *key)
{
    const char *file = json_get_text(row, key);
    const json_int_t line = json_integer_value(json_object_get(row, "line"));
    return file == NULL || line == 0 ? g_strdup(file) : g_strdup_printf("%s:%lld", file, line);
}

const char *history_without_changes(const json_t *rows)
{
    size_t measured = 0;
    FOR_EACH_ROW (row, rows) {
        measured += row_has(row, "status", "measured");
    }
    return measured > 1 ? "No change point: the measured commits are all on one level."
                        : "It takes two measured commits to show a change.";
}

static void write_change_points(const json_t *rows, GString *out)
{
    const char *previous = NULL;
    bool any = false;
    FOR_EACH_ROW (row, rows) {
        const char *commit = json_get_text(row, "commit");
        const double change = json_get_figure(row, "change_pct");
        if (change < 0) {
            g_string_append_printf(
                out, "%.1f%% slower from %.12s on. To see why: perfctl bisect %.12s %.12s\n",
                -change, commit, previous, commit);
        } else if (change > 0) {
            g_string_append_printf(out, "%.1f%% faster from %.12s on.\n", change, commit);
        }
        any |= !isnan(change);
        previous = isnan(json_get_figure(row, "ratio")) ? previous : commit;
    }
    if (!any) {
        g_string_append_printf(out, "%s\n", history_without_changes(rows));
    }
}

void history_write(const json_t *rows, size_t width, GString *out)
{
    static const Column columns[] = {
        {"Commit", cell_commit, "commit"},
        {"Date", cell_time, "committed_at"},
        {">Throughput", cell_ratio, "ratio"},
        {">Interval", cell_ratio_interval, NULL},
        {">Figure", cell_rate, "tps"},
        {">Change", cell_gain, "change_pct"},
        {"~Subject", cell_first_line, "subject"},
        {0},
    };
    const json_t *first = json_array_get(rows, 0);
    if (first == NULL) {
        g_string_append(out,
                        "No commit is tracked yet. `perfctl track HEAD~10..HEAD` measures ten.\n");
        return;
    }
    g_string_append_printf(out, "Throughput against the reference, %.12s (session %s):\n\n",
                           json_get_text(first, "reference_commit"),
                           json_get_text(first, "session"));
    columns_write("", columns, rows, NULL, width, out);
    g_string_append_c(out, '\n');
    write_change_points(rows, out);
}

static void write_comparison(const json_t *comparison, const char *against, GString *out)
{
    g_autofree char *range = cell_step_interval(comparison, NULL);
    g_string_append_printf(out, "%s against %.12s (%s, %.0f pairs).\n",
                           units_gain(json_get_figure(comparison, "gain_pct")).text, against,
                           range != NULL ? range : "no interval",
                           json_get_figure(comparison, "pairs"));
}

static void write_blame(const json_t *bisection, GString *out)
{
    const json_t *suspects = json_object_get(bisection, "suspects");
    const char *ended_at = json_string_value(json_array_get(suspects, 0));
    g_autofree char *subject = cell_first_line(bisection, "subject");
    g_autofree char *printable = text_printable(subject ?: "", -1);
    g_string_append_printf(
        out,
        json_get_text(bisection, "commit") != NULL
            ? "The first slow commit is %.12s %s\n"
            : "No single commit is shown to be the cause; the loss may be spread over several.\n"
              "The search ended at %.12s %s\n",
        ended_at, printable);
    if (json_get_text(bisection, "verdict") != NULL) {
        g_string_append(out, "Its throughput is ");
        write_comparison(bisection, json_get_text(bisection, "parent_commit"), out);
    }
    for (size_t i = 1; i < json_array_size(suspects); i++) {
        g_string_append_printf(out,
                               "The cause may also lie in %.12s, which could not be measured.\n",
                               json_string_value(json_array_get(suspects, i)));
    }
}

void history_write_finding(const json_t *bisection, GString *out)
{
    const json_t *whole = json_array_get(json_object_get(bisection, "steps"), 0);
    const char *detail = json_get_text(bisection, "detail");
    if (row_has(bisection, "outcome", "unfinished")) {
        g_string_append(out, "The search has not come to its end.\n");
    } else if (row_has(bisection, "outcome", "failed")) {
        g_string_append(out, "The search failed.\n");
        detail = detail ?: json_get_text(whole, "detail");
    } else if (row_has(bisection, "outcome", "no_regression")) {
        g_string_append_printf(out,
                               "No regression to look for: %.12s is not shown to be slower, at ",
                               json_get_text(bisection, "bad"));
        write_comparison(whole, json_get_text(bisection, "good"), out);
    } else {
        write_blame(bisection, out);
    }
    if (detail != NULL) {
        columns_append_indented(out, detail, 2);
    } else if (row_has(bisection, "outcome", "found") &&
               json_array_size(json_object_get(bisection, "functions")) == 0) {
        g_string_append(out, "No function in the trace grew by a real part of that loss.\n");
    }
}

static char *cell_off_cpu(const json_t *row, const char *key)
{
    return json_get_figure(row, "off_cpu_after_ns") > 0 ? cell_duration(row, key) : NULL;
}

void history_write_bisection(const json_t *bisection, size_t width, GString *out)
{
    static const Column steps[] = {
        {"Commit", cell_commit, "commit"},
        {">Against good", cell_step, "gain_pct"},
        {">Interval", cell_step_interval, NULL},
        {">Figure", cell_rate, "tps"},
        {">Pairs", cell_integer, "pairs"},
        {"~Subject", cell_first_line, "subject"},
        {0},
    };
    static const Column functions[] = {
        {">Self before", cell_duration, "self_before_ns"},
        {">Self after", cell_duration, "self_after_ns"},
        {">Off CPU before", cell_off_cpu, "off_cpu_before_ns"},
        {">Off CPU after", cell_off_cpu, "off_cpu_after_ns"},
        {">Calls before", cell_integer, "calls_before"},
        {">Calls after", cell_integer, "calls_after"},
        {"~Source", cell_source, "file"},
        {"~Function that grew", cell_text, "name"},
        {0},
    };
    columns_write("", steps, json_object_get(bisection, "steps"), NULL, width, out);
    g_string_append_c(out, '\n');
    history_write_finding(bisection, out);
    columns_write("\n", functions, json_object_get(bisection, "functions"), NULL, width, out);
    const char *picture =
        json_get_text(json_object_get(bisection, "artifacts"), "flamegraph-diff.svg");
    if (picture != NULL) {
        g_string_append_printf(out, "\nThe differential flame graph: %s\n", picture);
    }
}
