/* The SVG chart of a log: bars, or plots over time. Lengths are in pixels. */
#include "logs/timers.h"
#include "report/logs/parts.h"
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
    CHART_WIDTH = 1200,
    CHART_MARGIN = 24,
    CHART_TOP = 76, /* below the title */
    MOST_PLOTS = 24,
    COLUMN_GAP = 36,
    AXIS_WIDTH = 64,
    HEADING_HEIGHT = 30,
    PLOT_HEIGHT = 140,
    LABELS_HEIGHT = 44,
    MOST_DOTS = 60,
    PIXELS_PER_POINT = 2,
};

/* Of the charts' monospaced text. */
#define CHART_CHARACTER_WIDTH 7.25

/* `classes` lists the chart's CSS classes. The text is cut to `columns`. */
static void draw_text(GString *out, double x, double y, const char *classes, const char *text,
                      size_t columns)
{
    g_string_append_printf(out, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, classes);
    svg_append(out, "", text, columns, "</text>\n");
}

typedef struct {
    double position, ns;
} Point;

/* One for each stage, since stages differ too much in size to share an axis. */
typedef struct {
    const Timeline *timeline;
    const LogGroup *stage;
    double left, top, width; /* of the area inside the axes */
    double highest_ns;
    GString *out;
} Plot;

/* Positions count from the timeline's origin. */
static double x_of(const Plot *plot, double position)
{
    const double start = (double)(plot->timeline->start - plot->timeline->origin);
    const double span = (double)(plot->timeline->end - plot->timeline->start);
    return plot->left + plot->width * (span > 0 ? (position - start) / span : 0.5);
}

static double y_of(const Plot *plot, double ns)
{
    return plot->top + PLOT_HEIGHT * (1 - ns / plot->highest_ns);
}

static void draw_line(const Plot *plot, const char *classes, double x1, double y1, double x2,
                      double y2)
{
    g_string_append_printf(plot->out,
                           "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n",
                           classes, x1, y1, x2, y2);
}

static GArray *points_of(const Plot *plot)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(Point));
    const size_t rows = plot->timeline->rows;
    const size_t step = (size_t)ceil((double)rows * PIXELS_PER_POINT / plot->width);
    for (size_t row = 0; row < rows; row += step) {
        const TimelineCell cell = timeline_sum(plot->timeline, plot->stage->id, row, step);
        if (cell.count > 0) {
            g_array_append_vals(
                points, &(Point){cell.positions / cell.count, cell.total_ns / cell.count}, 1);
        }
    }
    return points;
}

/* Chooses the top of the plot too: a round number of round steps. */
static void draw_grid(Plot *plot, const GArray *points)
{
    double highest = 0;
    for (unsigned i = 0; i < points->len; i++) {
        highest = fmax(highest, g_array_index(points, Point, i).ns);
    }
    highest = highest >= 1 ? highest : (double)NS_PER_MS;
    const double power = pow(10, floor(log10(highest / 2)));
    const double step = fmax(1, power * (highest / power > 10 ? 5 : highest / power > 4 ? 2 : 1));
    const int steps = (int)ceil(highest / step);
    plot->highest_ns = steps * step;
    for (int i = 0; i <= steps; i++) {
        const double y = y_of(plot, i * step);
        draw_line(plot, i == 0 ? "axis" : "grid", plot->left, y, plot->left + plot->width, y);
        draw_text(plot->out, plot->left - 6, y + 4, "faint end", wording_duration(i * step).text,
                  SIZE_MAX);
    }
}

static void draw_labels(const Plot *plot)
{
    static const char *const prefixes[] = {
        [AXIS_BLOCKS] = "block ", [AXIS_TIME] = "", [AXIS_CALLS] = "call "};
    const Timeline *timeline = plot->timeline;
    const size_t last = timeline->rows - 1;
    const size_t rows[] = {0, last, last / 2};
    const char *const classes[] = {last > 0 ? "faint" : "faint middle", "faint end",
                                   "faint middle"};
    const double y = plot->top + PLOT_HEIGHT;
    for (size_t i = 0; i < MIN(G_N_ELEMENTS(rows), last + 1); i++) {
        const int64_t position =
            CLAMP(timeline_position(timeline, rows[i]), timeline->start, timeline->end);
        const double x = x_of(plot, (double)(position - timeline->origin));
        g_autofree char *label = timeline_label(timeline, rows[i]);
        g_autofree char *text = g_strconcat(i == 0 ? prefixes[timeline->axis] : "", label, NULL);
        draw_line(plot, "axis", x, y, x, y + 4);
        if (i < 2 || (double)strlen(text) * CHART_CHARACTER_WIDTH < plot->width / 3.6) {
            draw_text(plot->out, x, y + 18, classes[i], text, SIZE_MAX);
        }
    }
}

static void draw_curve(const Plot *plot, const GArray *points)
{
    const char *mood = plot->stage->trend.degrades ? " rising" : "";
    g_string_append_printf(plot->out, "<polyline class=\"curve%s\" points=\"", mood);
    for (unsigned i = 0; i < points->len; i++) {
        const Point *point = &g_array_index(points, Point, i);
        g_string_append_printf(plot->out, "%s%.1f,%.1f", i > 0 ? " " : "",
                               x_of(plot, point->position), y_of(plot, point->ns));
    }
    g_string_append(plot->out, "\"/>\n");
    for (unsigned i = 0; i < points->len && points->len <= MOST_DOTS; i++) {
        const Point *point = &g_array_index(points, Point, i);
        g_string_append_printf(plot->out,
                               "<circle class=\"dot%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\">"
                               "<title>%s</title></circle>\n",
                               mood, x_of(plot, point->position), y_of(plot, point->ns),
                               wording_duration(point->ns).text);
    }
}

/* As far as it stays inside the plot. Its slope is above 0. */
static void draw_trend(const Plot *plot, const GArray *points)
{
    const Trend *trend = &plot->stage->trend;
    const double from =
        fmax(g_array_index(points, Point, 0).position, -trend->at_origin_ns / trend->slope);
    const double to = fmin(g_array_index(points, Point, points->len - 1).position,
                           (plot->highest_ns - trend->at_origin_ns) / trend->slope);
    draw_line(plot, "trend", x_of(plot, from),
              y_of(plot, trend->at_origin_ns + trend->slope * from), x_of(plot, to),
              y_of(plot, trend->at_origin_ns + trend->slope * to));
}

static void draw_heading(const Plot *plot)
{
    const LogGroup *stage = plot->stage;
    g_autofree char *note =
        stage->trend.degrades
            ? g_strconcat("degrades: ", log_slope(plot->timeline, stage->trend.slope).text, NULL)
            : g_strconcat("mean ", wording_duration(durations_mean(&stage->durations)).text, NULL);
    const size_t columns = (size_t)((plot->width + AXIS_WIDTH) / CHART_CHARACTER_WIDTH);
    const double y = plot->top - HEADING_HEIGHT + 14;
    draw_text(plot->out, plot->left - AXIS_WIDTH, y, "name", stage->name,
              columns - strlen(note) - 2);
    draw_text(plot->out, plot->left + plot->width, y,
              stage->trend.degrades ? "alarm name end" : "faint end", note, SIZE_MAX);
}

static void draw_plot(Plot *plot)
{
    g_autoptr(GArray) points = points_of(plot);
    g_string_append(plot->out, "<g class=\"stage\">\n");
    draw_heading(plot);
    draw_grid(plot, points);
    draw_labels(plot);
    draw_curve(plot, points);
    if (plot->stage->trend.degrades) {
        draw_trend(plot, points);
    }
    g_string_append(plot->out, "</g>\n");
}

/* Those that degrade come first, even if they are too small to be among the rows. */
static GPtrArray *stages_to_plot(const LogReport *report, const GArray *rows)
{
    GPtrArray *stages = g_ptr_array_new();
    for (unsigned i = 0; i < report->summary->groups->len; i++) {
        LogGroup *stage = report->summary->groups->pdata[i];
        if (stage->trend.degrades) {
            g_ptr_array_add(stages, stage);
        }
    }
    for (unsigned i = 0; i < rows->len; i++) {
        const LogGroup *stage = g_array_index(rows, LogRow, i).now;
        if (!stage->trend.degrades) {
            g_ptr_array_add(stages, (gpointer)stage);
        }
    }
    g_ptr_array_set_size(stages, (int)MIN(stages->len, MOST_PLOTS));
    return stages;
}

/* Draws below the title, and returns the height of the whole picture. */
static double draw_plots(const LogReport *report, const GArray *rows, GString *out)
{
    g_autoptr(GPtrArray) stages = stages_to_plot(report, rows);
    const unsigned columns = stages->len > 3 ? 2 : 1;
    const double stride = (double)(CHART_WIDTH - 2 * CHART_MARGIN + COLUMN_GAP) / columns;
    double bottom = CHART_TOP;
    for (unsigned i = 0; i < stages->len; i++) {
        const unsigned line = i / columns;
        Plot plot = {
            .timeline = report->summary->timeline,
            .stage = stages->pdata[i],
            .left = CHART_MARGIN + AXIS_WIDTH + stride * (i % columns),
            .top =
                CHART_TOP + HEADING_HEIGHT + line * (HEADING_HEIGHT + PLOT_HEIGHT + LABELS_HEIGHT),
            .width = stride - COLUMN_GAP - AXIS_WIDTH,
            .out = out,
        };
        draw_plot(&plot);
        bottom = plot.top + PLOT_HEIGHT + LABELS_HEIGHT;
    }
    return bottom;
}

/* Gray, blue and red differ in lightness too, and words say whatever colors do. */
static const char style[] =
    "text{font:12px \"DejaVu Sans Mono\",Menlo,Consolas,monospace;fill:#1d1d1f;white-space:pre}"
    ".title{font-size:17px;font-weight:bold}.name{font-weight:bold}.faint{fill:#55555a}"
    ".end{text-anchor:end}.middle{text-anchor:middle}.alarm{fill:#c2301c}"
    ".grid{stroke:#e2e2e6}.axis{stroke:#8a8a90}"
    ".curve{fill:none;stroke:#2b6cb0;stroke-width:1.5;stroke-linejoin:round}"
    ".curve.rising{stroke:#c2301c}.dot{fill:#2b6cb0}.dot.rising{fill:#c2301c}"
    ".trend{stroke:#1d1d1f;stroke-dasharray:5 4}.before{fill:#b9b9be}.now{fill:#2b6cb0}";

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
    draw_text(out, CHART_MARGIN + length + (length > 0 ? 6 : 0), y + 11, "faint", text->str,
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
        draw_text(out, x + 18, 29, "faint", sides[i][1], SIZE_MAX);
    }
}

static double draw_bar_row(const LogReport *report, const LogRow *row, double y, double scale,
                           GString *out)
{
    svg_append(out, "<g><title>", row->name, SIZE_MAX, "</title>\n");
    draw_text(out, CHART_MARGIN, y + 12, log_has_stages(report) ? "name" : "", row->name,
              SUBTITLE_COLUMNS);
    y += NAME_HEIGHT;
    if (report->before != NULL) {
        draw_bar(report, row->before, "before", y, scale, "", out);
        y += BAR_HEIGHT;
    }
    g_autofree char *note = isnan(row->change_pct)
                                ? g_strdup("")
                                : g_strdup_printf(" (%s)", units_gain(row->change_pct).text);
    draw_bar(report, row->now, "now", y, scale, note, out);
    g_string_append(out, "</g>\n");
    return y + BAR_HEIGHT + ROW_GAP;
}

static double draw_bars(const LogReport *report, const GArray *rows, GString *out)
{
    const unsigned count = MIN(rows->len, MOST_BARS);
    const double longest = fmax(1, log_longest(report, rows, count));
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
    draw_text(body, CHART_MARGIN, 32, "title",
              titles[log_has_stages(report)][report->before != NULL], TITLE_COLUMNS);
    draw_text(body, CHART_MARGIN, 54, "faint", subtitle, SUBTITLE_COLUMNS);
    const double height = log_has_stages(report) && report->before == NULL
                              ? draw_plots(report, rows, body)
                              : draw_bars(report, rows, body);
    g_string_append_printf(out,
                           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                           "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
                           "viewBox=\"0 0 %d %.0f\">\n<style>%s</style>\n"
                           "<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n%s</svg>\n",
                           CHART_WIDTH, height, CHART_WIDTH, height, style, body->str);
}
