#include "web/parts/chart.h"
#include "web/parts/parts.h"

enum {
    HEIGHT = 240,
    MOST_LABELS = 10,
};

typedef struct {
    double x;
    double before, after, gain_pct;
    const char *tip;
} Point;

static const GArray *find_points(const Page *page, const RateUnit *unit, const json_t *pairs,
                                 const char *purpose)
{
    GArray *points = arena_vector(page->arena, sizeof(Point));
    FOR_EACH_ROW (pair, pairs) {
        if (row_has(pair, "purpose", purpose)) {
            const double before = json_get_figure(pair, "baseline_tps");
            const double after = json_get_figure(pair, "candidate_tps");
            Point point = {.before = rate_figure(unit, before),
                           .after = rate_figure(unit, after),
                           .gain_pct = 100 * (after / before - 1)};
            point.tip = arena_printf(page->arena, "Pair %u: %s\n%s before\n%s after",
                                     points->len + 1, units_gain(point.gain_pct).text,
                                     rate_text(unit, before).text, rate_text(unit, after).text);
            g_array_append_val(points, point);
        }
    }
    for (guint i = 0; i < points->len; i++) {
        g_array_index(points, Point, i).x = (i + 0.5) / points->len;
    }
    return points;
}

static void number_pairs(const Chart *chart, const GArray *points)
{
    const guint every = (points->len + MOST_LABELS - 1) / MOST_LABELS;
    for (guint i = every - 1; i < points->len; i += every) {
        chart_x_label(chart, g_array_index(points, Point, i).x,
                      arena_printf(chart->page->arena, "%u", i + 1), "");
    }
}

static void draw_gains(Page *page, const GArray *points, const json_t *comparison)
{
    const Range interval = {json_get_figure(comparison, "gain_low_pct"),
                            json_get_figure(comparison, "gain_high_pct")};
    Range range = {0, 0};
    range_include(&range, interval.low);
    range_include(&range, interval.high);
    for (guint i = 0; i < points->len; i++) {
        range_include(&range, g_array_index(points, Point, i).gain_pct);
    }
    const Chart chart = chart_begin(page, "The gain in each pair", range, AXIS_GAIN, HEIGHT);
    chart_box(&chart, 0, 1, interval, "area");
    chart_rule(&chart, 0, "zero", NULL);
    chart_rule(&chart, json_get_figure(comparison, "gain_pct"), "level", NULL);
    for (guint i = 0; i < points->len; i++) {
        const Point *point = &g_array_index(points, Point, i);
        chart_mark(&chart, &(Mark){.x = point->x,
                                   .y = point->gain_pct,
                                   .class = point->gain_pct > 0
                                                ? "pair good"
                                                : (point->gain_pct < 0 ? "pair bad" : "pair plain"),
                                   .tip = point->tip});
    }
    number_pairs(&chart, points);
    chart_end(&chart);
    chart_legend(page, (const char *const[]){"good", "Faster", "bad", "Slower",
                                             comparison != NULL ? "band" : NULL,
                                             "Estimate and interval", NULL});
}

static void draw_figures(Page *page, const char *unit, const GArray *points)
{
    Range range = RANGE_EMPTY;
    for (guint i = 0; i < points->len; i++) {
        range_include(&range, g_array_index(points, Point, i).before);
        range_include(&range, g_array_index(points, Point, i).after);
    }
    const Chart chart = chart_begin(page, "The figure of each run", range, AXIS_NUMBER, HEIGHT);
    for (guint i = 0; i < points->len; i++) {
        const Point *point = &g_array_index(points, Point, i);
        Mark mark = {.x = point->x, .y = point->before, .class = "before", .tip = point->tip};
        chart_line(&chart, point->x, point->before, point->x, point->after, "tie");
        chart_mark(&chart, &mark);
        mark.y = point->after;
        mark.class = "after";
        chart_mark(&chart, &mark);
    }
    number_pairs(&chart, points);
    chart_end(&chart);
    chart_legend(page,
                 (const char *const[]){"before", arena_printf(page->arena, "%s before", unit),
                                       "after", arena_printf(page->arena, "%s after", unit), NULL});
}

/* Pairs may follow the verdict, for the clock check or for a close call on the target. */
static const char *standing(const Page *page, const json_t *comparison, guint count)
{
    const double judged = json_get_figure(comparison, "pairs");
    if (comparison == NULL) {
        return " so far";
    }
    return judged < count
               ? arena_printf(page->arena, "; the verdict rests on the first %.0f", judged)
               : "";
}

void parts_pairs(Page *page, RateUnit unit, const json_t *pairs, const char *purpose,
                 const json_t *comparison, const char *title)
{
    const GArray *points = find_points(page, &unit, pairs, purpose);
    if (points->len == 0) {
        return;
    }
    html_section(page, arena_printf(page->arena, "pairs-%s", purpose), "card", title,
                 arena_printf(page->arena,
                              "%s%s. A pair runs both builds back to back, in random order.",
                              wording_count(points->len, "pair", "pairs").text,
                              standing(page, comparison, points->len)));
    html_add(page, "<div class=\"halves\"><div>");
    draw_gains(page, points, comparison);
    html_add(page, "</div><div>");
    draw_figures(page, rate_unit_name(&unit), points);
    html_add(page, "</div></div>");
}
