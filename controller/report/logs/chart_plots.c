/* One plot for each stage, since stages differ too much in size to share an axis. */
#include "report/logs/chart.h"
#include "report/wording.h"

#include <math.h>

enum {
    MOST_PLOTS = 24,
    COLUMN_GAP = 36,
    AXIS_WIDTH = 64,
    HEADING_HEIGHT = 30,
    PLOT_HEIGHT = 140,
    LABELS_HEIGHT = 44,
    MOST_DOTS = 60,
    PIXELS_PER_POINT = 2,
};

typedef struct {
    double position, ns;
} Point;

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
    const double start = (double)(timeline_start(plot->timeline) - timeline_origin(plot->timeline));
    const double span = (double)(timeline_end(plot->timeline) - timeline_start(plot->timeline));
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
    const size_t rows = timeline_rows(plot->timeline);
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
        log_chart_text(plot->out, plot->left - 6, y + 4, "faint end",
                       wording_duration(i * step).text, SIZE_MAX);
    }
}

static void draw_labels(const Plot *plot)
{
    static const char *const prefixes[] = {
        [AXIS_BLOCKS] = "block ", [AXIS_TIME] = "", [AXIS_CALLS] = "call "};
    const Timeline *timeline = plot->timeline;
    const size_t last = timeline_rows(timeline) - 1;
    const size_t rows[] = {0, last, last / 2};
    const char *const classes[] = {last > 0 ? "faint" : "faint middle", "faint end",
                                   "faint middle"};
    const double y = plot->top + PLOT_HEIGHT;
    for (size_t i = 0; i < MIN(G_N_ELEMENTS(rows), last + 1); i++) {
        const int64_t position = CLAMP(timeline_position(timeline, rows[i]),
                                       timeline_start(timeline), timeline_end(timeline));
        const double x = x_of(plot, (double)(position - timeline_origin(timeline)));
        g_autofree char *label = timeline_label(timeline, rows[i]);
        g_autofree char *text =
            g_strconcat(i == 0 ? prefixes[timeline_axis(timeline)] : "", label, NULL);
        draw_line(plot, "axis", x, y, x, y + 4);
        if (i < 2 || (double)strlen(text) * CHART_CHARACTER_WIDTH < plot->width / 3.6) {
            log_chart_text(plot->out, x, y + 18, classes[i], text, SIZE_MAX);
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
    log_chart_text(plot->out, plot->left - AXIS_WIDTH, y, "name", stage->name,
                   columns - strlen(note) - 2);
    log_chart_text(plot->out, plot->left + plot->width, y,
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

double log_chart_draw_plots(const LogReport *report, const GArray *rows, GString *out)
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
