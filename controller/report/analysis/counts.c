#include "report/analysis/analysis.h"

#include "capture/counts.h"
#include "report/analysis/parts.h"
#include "report/wording.h"

#include <math.h>

/* Below this part of a run, a count is mostly perf's extrapolation. */
#define MOSTLY_RUNNING 0.995

static void add_figure(Table *table, const Count *count, double figure)
{
    if (g_str_equal(count->unit, "ns")) {
        table_add(table, units_duration(figure).text);
    } else {
        table_addf(table, "%s%s%s", wording_amount(figure).text, *count->unit != '\0' ? " " : "",
                   count->unit);
    }
}

static void add_count(Table *table, const Count *count)
{
    table_addf(table, "%s%s%s", count->core ?: "", count->core != NULL ? " " : "", count->event);
    add_figure(table, count, count->mean);
    const double spread = count->deviation / count->mean;
    table_addf(table, "%s%s", isfinite(spread) ? "±" : "", analysis_percent(spread).text);
    add_figure(table, count, count->least);
    add_figure(table, count, count->most);
    if (count->least_running < MOSTLY_RUNNING) {
        table_addf(table, "scaled from %.0f%% of the run", 100 * count->least_running);
    } else {
        const bool leaves_out_kernel = count->is_user_only && !g_str_equal(count->unit, "ns");
        table_add(table, leaves_out_kernel ? "without the kernel" : NULL);
    }
}

static void write_absent(const Analysis *page, const GArray *counts, const char *absence,
                         const char *reason, GString *out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (unsigned i = 0; i < counts->len; i++) {
        const Count *count = &g_array_index(counts, Count, i);
        if (g_strcmp0(count->absence, absence) == 0 &&
            !g_ptr_array_find_with_equal_func(names, count->event, g_str_equal, NULL)) {
            g_ptr_array_add(names, (char *)count->event);
        }
    }
    if (names->len > 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
        analysis_note(page, out, "%s: %s.", reason, list);
    }
}

static void write_readings(const Analysis *page, const GArray *readings, GString *out)
{
    g_autoptr(Table) table = table_of("Ratio", ">Value", "Reading", "Scale");
    for (unsigned i = 0; i < readings->len; i++) {
        const CountReading *reading = &g_array_index(readings, CountReading, i);
        table_addf(table, "%s%s%s", reading->core ?: "", reading->core != NULL ? " " : "",
                   reading->title);
        table_addf(table, "%.2f%s", reading->value, reading->unit);
        table_add(table, reading->reading);
        table_add(table, reading->scale);
    }
    analysis_table(page, table, out, "Readings");
}

void counts_write(const GArray *counts, const GArray *readings, AnalysisStyle style, GString *out)
{
    const Analysis page = {.style = style};
    g_autoptr(Table) table = table_of("Counter", ">Mean", ">Spread", ">Least", ">Most", "");
    for (unsigned i = 0; i < counts->len; i++) {
        if (g_array_index(counts, Count, i).absence == NULL) {
            add_count(table, &g_array_index(counts, Count, i));
        }
    }
    analysis_table(&page, table, out, "Counters (the spread is one standard deviation)");
    if (readings->len > 0) {
        write_readings(&page, readings, out);
    }
    write_absent(&page, counts, "not supported",
                 "Not supported by this host, as is usual in a virtual machine", out);
    write_absent(&page, counts, "not counted", "Not counted, for want of root or of a free counter",
                 out);
}

static json_t *count_json(const Count *count)
{
    json_t *values = json_array();
    for (unsigned i = 0; i < count->values->len; i++) {
        json_array_append_new(values, json_figure(g_array_index(count->values, double, i)));
    }
    return json_pack("{so so so so so so so so so sb so so}", "name", json_text(count->event),
                     "core", json_text(count->core), "unit", json_text(count->unit), "mean",
                     json_figure(count->mean), "stddev", json_figure(count->deviation),
                     "spread_pct", json_figure(100 * count->deviation / count->mean), "min",
                     json_figure(count->least), "max", json_figure(count->most), "running_pct",
                     json_figure(count->absence == NULL ? 100 * count->least_running : NAN),
                     "user_only", count->is_user_only, "missing", json_text(count->absence),
                     "values", values);
}

void counts_add_json(const GArray *counts, const GArray *readings, json_t *document)
{
    json_t *rows = json_array();
    for (unsigned i = 0; i < counts->len; i++) {
        json_array_append_new(rows, count_json(&g_array_index(counts, Count, i)));
    }
    json_object_set_new(document, "counters", rows);
    rows = json_array();
    for (unsigned i = 0; i < readings->len; i++) {
        const CountReading *reading = &g_array_index(readings, CountReading, i);
        json_array_append_new(
            rows, json_pack("{ss so so ss}", "name", reading->key, "core", json_text(reading->core),
                            "value", json_figure(reading->value), "reading", reading->reading));
    }
    json_object_set_new(document, "readings", rows);
}
