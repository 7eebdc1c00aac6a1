#include "report/logs/chart.h"

#include "logs/timers.h"
#include "report/svg.h"
#include "report/wording.h"

#include <math.h>

enum {
    MOST_BARS = 50,
    TITLE_COLUMNS = 110,
    SUBTITLE_COLUMNS = 158,
    NAME_HEIGHT = 18,
    BAR_HEIGHT = 16,
    ROW_GAP = 12,
    LONGEST_BAR = 760,
};

/* Gray, blue and red differ in lightness too, and words say whatever colors do. */
static const char style[] =
    "text{font:12px \"DejaVu Sans Mono\",Menlo,Consolas,monospace;fill:#1d1d1f;white-space:pre}"
    ".title{font-size:17px;font-weight:bold}.name{font-weight:bold}.faint{fill:#55555a}"
    ".end{text-anchor:end}.middle{text-anchor:middle}.alarm{fill:#c2301c}"
    ".grid{stroke:#e2e2e6}.axis{stroke:#8a8a90}"
    ".curve{fill:none;stroke:#2b6cb0;stroke-width:1.5;stroke-linejoin:round}"
    ".curve.rising{stroke:#c2301c}.dot{fill:#2b6cb0}.dot.rising{fill:#c2301c}"
    ".trend{stroke:#1d1d1f;stroke-dasharray:5 4}.before{fill:#b9b9be}.now{fill:#2b6cb0}";

void log_chart_text(GString *out, double x, double y, const char *classes, const char *text,
                    size_t columns)
{
    g_string_append_printf(out, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, classes);
    svg_append_fitted(out, text, columns);
    g_string_append(out, "</text>\n");
}

/* `note` follows the bar's figures. */
static void draw_bar(const LogReport *report, const LogGroup *group, const char *classes, double y,
                     double scale, const char *note, GString *out)
{
    const Durations *durations = &group->durations;
    const double measure = log_measure(report, group);
    const double length = measure > 0 ? fmax(measure * scale, 1) : 0;
    g_string_append_printf(
        out, "<rect class=\"%s\" x=\"%d\" y=\"%.1f\" width=\"%.1f\" height=\"%d\"/>\n", classes,
        CHART_MARGIN, y, length, BAR_HEIGHT - 2);
    g_autoptr(GString) text = g_string_new("never");
    if (durations->count > 0) {
        g_string_printf(text, "%s%s \xc2\xb7 %s", wording_duration(measure).text, note,
                        wording_count(durations->count, "call", "calls").text);
    }
    if (durations->count > 1) {
        g_string_append_printf(text, ", p95 %s", wording_duration(log_p95(group)).text);
    }
    log_chart_text(out, CHART_MARGIN + length + (length > 0 ? 6 : 0), y + 11, "faint", text->str,
                   SIZE_MAX);
}

static void draw_legend(GString *out)
{
    static const char *const sides[][2] = {{"before", "before"}, {"now", "after"}};
    for (int i = 0; i < 2; i++) {
        const int x = CHART_WIDTH - CHART_MARGIN - 150 + 90 * i;
        g_string_append_printf(
            out, "<rect class=\"%s\" x=\"%d\" y=\"19\" width=\"12\" height=\"12\"/>\n", sides[i][0],
            x);
        log_chart_text(out, x + 18, 29, "faint", sides[i][1], SIZE_MAX);
    }
}

static double draw_bar_row(const LogReport *report, const LogRow *row, double y, double scale,
                           GString *out)
{
    g_string_append(out, "<g><title>");
    svg_append_text(out, row->name);
    g_string_append(out, "</title>\n");
    log_chart_text(out, CHART_MARGIN, y + 12, log_has_stages(report) ? "name" : "", row->name,
                   SUBTITLE_COLUMNS);
    y += NAME_HEIGHT;
    if (report->before != NULL) {
        draw_bar(report, row->before, "before", y, scale, "", out);
        y += BAR_HEIGHT;
    }
    const double change =
        log_change_pct(log_measure(report, row->before), log_measure(report, row->now));
    g_autofree char *note =
        isnan(change) ? g_strdup("") : g_strdup_printf(" (%s)", units_gain(change).text);
    draw_bar(report, row->now, "now", y, scale, note, out);
    g_string_append(out, "</g>\n");
    return y + BAR_HEIGHT + ROW_GAP;
}

static double draw_bars(const LogReport *report, const GArray *rows, GString *out)
{
    const unsigned count = MIN(rows->len, MOST_BARS);
    double longest = 1;
    for (unsigned i = 0; i < count; i++) {
        const LogRow *row = &g_array_index(rows, LogRow, i);
        longest =
            fmax(longest, fmax(log_measure(report, row->before), log_measure(report, row->now)));
    }
    if (report->before != NULL) {
        draw_legend(out);
    }
    double y = CHART_TOP;
    for (unsigned i = 0; i < count; i++) {
        y = draw_bar_row(report, &g_array_index(rows, LogRow, i), y, LONGEST_BAR / longest, out);
    }
    return y + ROW_GAP;
}

static char *subtitle_of(const LogReport *report)
{
    g_autofree char *name = g_path_get_basename(report->title);
    if (report->before != NULL) {
        g_autofree char *before = g_path_get_basename(report->before_title);
        return g_strdup_printf("%s \xe2\x86\x92 %s", before, name);
    }
    const LogSummary *summary = report->summary;
    const LogGroup *worst = log_has_stages(report) ? timers_worst_stage(summary) : NULL;
    return g_strdup_printf(
        "%s \xc2\xb7 %s \xc2\xb7 %s in all%s%s%s", name,
        log_has_stages(report) ? wording_count(summary->groups->len, "stage", "stages").text
                               : wording_count(summary->groups->len, "query", "queries").text,
        wording_duration(log_summary_total(summary)).text, worst != NULL ? " \xc2\xb7 " : "",
        worst != NULL ? worst->name : "", worst != NULL ? " degrades" : "");
}

void log_report_write_chart(const LogReport *report, GString *out)
{
    static const char *const titles[2][2] = {
        {"Queries by total time", "Total time of each query, before and after"},
        {"Mean time of each stage over the run", "Mean time of each stage, before and after"}};
    g_autoptr(GArray) rows = log_rows(report);
    g_autoptr(GString) body = g_string_new(NULL);
    g_autofree char *subtitle = subtitle_of(report);
    log_chart_text(body, CHART_MARGIN, 32, "title",
                   titles[log_has_stages(report)][report->before != NULL], TITLE_COLUMNS);
    log_chart_text(body, CHART_MARGIN, 54, "faint", subtitle, SUBTITLE_COLUMNS);
    const double height = log_has_stages(report) && report->before == NULL
                              ? log_chart_draw_plots(report, rows, body)
                              : draw_bars(report, rows, body);
    g_string_append_printf(out,
                           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                           "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
                           "viewBox=\"0 0 %d %.0f\">\n<style>%s</style>\n"
                           "<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n%s</svg>\n",
                           CHART_WIDTH, height, CHART_WIDTH, height, style, body->str);
}
