#include "report/metrics.h"

#include "base/text/units.h"

#include <math.h>

static char *reading_cell(const json_t *metric, const char *key)
{
    return g_strdup(units_reading(json_get_figure(metric, key), row_text(metric, "unit")).text);
}

static char *interval_cell(const json_t *metric, const char *key)
{
    const double low = json_get_figure(metric, key);
    const double high = json_get_figure(metric, "change_high_pct");
    return isnan(low + high) ? NULL : g_strdup(units_interval(low, high).text);
}

static char *limit_cell(const json_t *metric, const char *key)
{
    const double limit = json_get_figure(metric, key);
    const char *outcome = row_text(metric, "outcome");
    return isnan(limit)
               ? NULL
               : g_strdelimit(g_strdup_printf("%g%%%s: %s", limit,
                                              row_has(metric, "guard", "setup") ? " of saving" : "",
                                              outcome),
                              "_", ' ');
}

const Column metric_columns[] = {
    {"~Workload", cell_text, "workload"}, {"~Metric", cell_text, "name"},
    {">Before", reading_cell, "before"},  {">After", reading_cell, "after"},
    {">Change", cell_gain, "change_pct"}, {">Interval", interval_cell, "change_low_pct"},
    {"Limit", limit_cell, "limit_pct"},   {0},
};

void metrics_write_markdown(const char *heading, const json_t *metrics, GString *out)
{
    g_autoptr(Table) table = columns_table(metric_columns, metrics, NULL, false);
    if (table != NULL) {
        g_string_append(out, heading);
        table_write_markdown(table, out);
    }
}
