#include "web/parts/chart.h"

enum {
    TOP = 22,    /* room for a callout */
    BOTTOM = 28, /* and for the labels of x */
    PIXELS_PER_TICK = 48,
};

void range_include(Range *range, double value)
{
    if (isfinite(value)) {
        *range = (Range){MIN(range->low, value), MAX(range->high, value)};
    }
}

static double share_of(Range range, double value)
{
    return range.high > range.low ? CLAMP((value - range.low) / (range.high - range.low), 0, 1) : 0;
}

static double pixel_of(const Chart *chart, double y)
{
    return TOP + (1 - share_of(chart->range, y)) * (chart->height - TOP - BOTTOM);
}

static double round_step(double least)
{
    const double power = pow(10, floor(log10(least)));
    const double digit = least / power;
    return power * (digit <= 1 ? 1 : (digit <= 2 ? 2 : (digit <= 5 ? 5 : 10)));
}

static const char *tick_text(const Page *page, double value, AxisKind kind)
{
    if (kind == AXIS_GAIN) {
        return value == 0 ? "0%" : arena_printf(page->arena, "%+g%%", value);
    }
    const char *const *suffix = (const char *const[]){"", "k", "M", "G", "T", NULL};
    for (; fabs(value) >= 1000 && suffix[1] != NULL; suffix++) {
        value /= 1000;
    }
    return arena_printf(page->arena, "%g%s", value == 0 ? 0 : value, *suffix);
}

/* Gives a range that has no values, or only one, some extent. */
static Range with_extent(Range range)
{
    if (!(range.low <= range.high) || !isfinite(range.high - range.low)) {
        return (Range){0, 1};
    }
    const double least = range.high != 0 ? fabs(range.high) / 100 : 1;
    return (Range){range.low, MAX(range.high, range.low + least)};
}

Chart chart_begin(Page *page, const char *label, Range range, AxisKind kind, int height)
{
    range = with_extent(range);
    const double step = round_step((range.high - range.low) * PIXELS_PER_TICK / height);
    const double first = floor(range.low / step);
    const double last = ceil(range.high / step);
    const Chart chart = {page, {first * step, last * step}, height};
    html_add(page,
             "<div class=\"chart\"><svg width=\"100%%\" height=\"%d\" role=\"group\" "
             "aria-label=\"%s\">",
             height, label);
    for (int i = 0; i <= last - first; i++) {
        const double value = (first + i) * step;
        chart_line(&chart, 0, value, 1, value, "grid");
        html_add(page, "<text class=\"tick\" x=\"-8\" y=\"%.1f\">%s</text>",
                 pixel_of(&chart, value) + 4, tick_text(page, value, kind));
    }
    return chart;
}

void chart_end(const Chart *chart)
{
    html_add(chart->page, "</svg></div>");
}

void chart_rule(const Chart *chart, double y, const char *class, const char *label)
{
    chart_line(chart, 0, y, 1, y, class);
    if (label != NULL && !isnan(y)) {
        html_add(chart->page, "<text class=\"%s\" x=\"4\" y=\"%.1f\">%s</text>", class,
                 pixel_of(chart, y) - 6, label);
    }
}

void chart_line(const Chart *chart, double x0, double y0, double x1, double y1, const char *class)
{
    if (!isnan(y0) && !isnan(y1)) {
        html_add(chart->page,
                 "<line class=\"%s\" x1=\"%.2f%%\" y1=\"%.1f\" x2=\"%.2f%%\" y2=\"%.1f\"/>", class,
                 100 * x0, pixel_of(chart, y0), 100 * x1, pixel_of(chart, y1));
    }
}

void chart_box(const Chart *chart, double x0, double x1, Range y, const char *class)
{
    if (y.low <= y.high) {
        html_add(chart->page,
                 "<rect class=\"%s\" x=\"%.2f%%\" y=\"%.1f\" width=\"%.2f%%\" height=\"%.1f\"/>",
                 class, 100 * x0, pixel_of(chart, y.high), 100 * (x1 - x0),
                 MAX(pixel_of(chart, y.low) - pixel_of(chart, y.high), 1));
    }
}

void chart_x_label(const Chart *chart, double x, const char *text, const char *class)
{
    html_add(chart->page, "<text class=\"label %s\" x=\"%.2f%%\" y=\"%d\">%s</text>", class,
             100 * x, chart->height - 8, text);
}

void chart_callout(const Chart *chart, double x, double y, const char *text, const char *class)
{
    if (!isnan(y)) {
        html_add(chart->page, "<text class=\"callout %s\" x=\"%.2f%%\" y=\"%.1f\">%s</text>", class,
                 100 * x, pixel_of(chart, y) - 10, text);
    }
}

static void draw_dot(const Chart *chart, const Mark *mark)
{
    if (mark->interval.low < mark->interval.high) {
        chart_line(chart, mark->x, mark->interval.low, mark->x, mark->interval.high, "interval");
    }
    const double y = pixel_of(chart, mark->y);
    html_add(chart->page,
             "<circle class=\"reach\" cx=\"%.2f%%\" cy=\"%.1f\" r=\"12\"/>"
             "<circle class=\"dot\" cx=\"%.2f%%\" cy=\"%.1f\" r=\"5\"/>",
             100 * mark->x, y, 100 * mark->x, y);
}

static void draw_bar(const Chart *chart, const Mark *mark)
{
    const double half = mark->bar_width / 2;
    chart_box(chart, mark->x - half, mark->x + half, chart->range, "reach");
    chart_box(chart, mark->x - half * 0.8, mark->x + half * 0.8, (Range){0, mark->y}, "dot");
}

void chart_mark(const Chart *chart, const Mark *mark)
{
    if (isnan(mark->y)) {
        return;
    }
    html_add(chart->page, "<a class=\"mark %s\"", mark->class);
    if (mark->link != NULL) {
        html_add(chart->page, " href=\"%s\" tabindex=\"-1\"", mark->link);
    }
    html_add(chart->page, "><title>%s</title>", mark->tip);
    (mark->bar_width > 0 ? draw_bar : draw_dot)(chart, mark);
    html_add(chart->page, "</a>");
}

void chart_legend(Page *page, const char *const *entries)
{
    html_add(page, "<ul class=\"legend\">");
    for (; *entries != NULL; entries += 2) {
        html_add(page, "<li><i class=\"%s\"></i>%s</li>", entries[0], entries[1]);
    }
    html_add(page, "</ul>");
}

void chart_meter(Page *page, double share, const char *class)
{
    html_add(page,
             "<svg class=\"meter %s\" aria-hidden=\"true\">"
             "<rect width=\"%.2f%%\" height=\"100%%\" rx=\"3\"/></svg>",
             class, share > 0 ? CLAMP(100 * share, 0.5, 100) : 0);
}

void chart_forest(Page *page, Range range, double estimate, Range interval, const char *class)
{
    if (isnan(estimate)) {
        return;
    }
    const double zero = 100 * share_of(range, 0);
    html_add(page,
             "<svg class=\"forest %s\" aria-hidden=\"true\">"
             "<line class=\"zero\" x1=\"%.1f%%\" x2=\"%.1f%%\" y2=\"100%%\"/>",
             class, zero, zero);
    if (interval.low <= interval.high) {
        html_add(page,
                 "<line class=\"interval\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"50%%\" y2=\"50%%\"/>",
                 100 * share_of(range, interval.low), 100 * share_of(range, interval.high));
    }
    html_add(page, "<circle class=\"dot\" cx=\"%.1f%%\" cy=\"50%%\" r=\"4.5\"/></svg>",
             100 * share_of(range, estimate));
}
