#include "base/text/text.h"
#include "report/logs/parts.h"
#include "report/table.h"
#include "report/wording.h"

#include <math.h>

#define BAR_COLUMNS 20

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
                                   : units_gain(log_change_pct(before, now)).text);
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
        g_autofree char *query = text_one_line(g_array_index(rows, LogRow, i).name);
        g_autofree char *shortened =
            text_shorten(query, CLAMP(report->width, BAR_COLUMNS, LOG_QUERY_COLUMNS) - 2);
        g_string_append_printf(out, "  %s\n%s\n%s\n", shortened, lines[2 * i + 1],
                               lines[2 * i + 2]);
    }
}

void log_write_comparison(const LogReport *report, const GArray *rows, GString *out)
{
    const bool has_stages = log_has_stages(report);
    g_autoptr(Table) table = table_new((const char *const[]){
        has_stages ? "~Stage" : "", "", ">Total", ">Count", ">Mean", ">p95", "", ">Change", NULL});
    double longest = 0;
    for (unsigned i = 0; i < rows->len; i++) {
        const LogRow *row = &g_array_index(rows, LogRow, i);
        longest =
            fmax(longest, fmax(log_measure(report, row->before), log_measure(report, row->now)));
    }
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
        table_write_text(table, "  ", report->width, out);
    } else {
        write_queries_above(report, rows, table, out);
    }
}
