#include "web/parts/chart.h"
#include "web/parts/parts.h"

enum {
    HEIGHT = 320,
    MOST_LABELS = 24,
    MOST_LABELS_ON_A_PHONE = 6,
};

/* One place along the x axis. */
typedef struct {
    const char *label;
    const char *callout; /* may be NULL */
    double level;        /* the best figure from here on */
    Mark mark;
} Stop;

static double height_of(const json_t *row, double tps)
{
    const RateUnit unit = row_unit(row);
    return rate_figure(&unit, tps);
}

static Range interval_of(const json_t *row, const char *base_key, double low_pct, double high_pct)
{
    const double low = height_of(row, json_get_figure(row, base_key) * (1 + low_pct / 100));
    const double high = height_of(row, json_get_figure(row, base_key) * (1 + high_pct / 100));
    return low > high ? (Range){high, low} : (Range){low, high};
}

static Stop baseline_stop(const Page *page, const json_t *session)
{
    const double tps = json_get_figure(session, "baseline_tps");
    const double y = height_of(session, tps);
    const char *tip = arena_printf(page->arena, "Baseline\n%s", row_rate(session, tps).text);
    return (Stop){"Start", NULL, y, {.y = y, .class = "plain", .tip = tip}};
}

static Stop trial_stop(const Page *page, const json_t *trial, double level)
{
    const double tps = json_get_figure(trial, "tps_after");
    const bool accepted = row_has(trial, "status", "accepted");
    const char *label = arena_printf(page->arena, "#%.0f", json_get_figure(trial, "number"));
    const char *gain = arena_text(page->arena, units_gain(json_get_figure(trial, "gain_pct")).text);
    const double low = json_get_figure(trial, "gain_low_pct");
    const double high = json_get_figure(trial, "gain_high_pct");
    const Mark mark = {
        .y = height_of(trial, tps),
        .interval = interval_of(trial, "tps_before", low, high),
        .class = status_tone(row_text(trial, "status")),
        .tip = arena_printf(page->arena, "%s %s\n%s: %s, %s\n%s", label, row_text(trial, "title"),
                            row_text(trial, "status"), gain, row_rate(trial, tps).text,
                            units_interval(low, high).text),
        .link = parts_hypothesis_link(page, trial),
    };
    return (Stop){label, accepted ? gain : NULL, accepted ? mark.y : level, mark};
}

static Stop final_stop(const Page *page, const json_t *session, double level)
{
    const double tps = json_get_figure(session, "final_tps");
    const double low = json_get_figure(session, "improvement_low_pct");
    const double high = json_get_figure(session, "improvement_high_pct");
    const Mark mark = {
        .y = height_of(session, tps),
        .interval = interval_of(session, "baseline_tps", low, high),
        .class = "busy",
        .tip = arena_printf(page->arena, "Measured afresh against the baseline\n%s, %s\n%s",
                            units_gain(json_get_figure(session, "improvement_pct")).text,
                            row_rate(session, tps).text, units_interval(low, high).text),
    };
    return (Stop){"Final", NULL, level, mark};
}

static const json_t *measured_trial(const json_t *session, const json_t *number)
{
    FOR_EACH_ROW (hypothesis, json_object_get(session, "hypotheses")) {
        if (json_equal(json_object_get(hypothesis, "number"), number)) {
            return isnan(json_get_figure(hypothesis, "tps_after")) ? NULL : hypothesis;
        }
    }
    return NULL;
}

static GArray *find_stops(const Page *page, const json_t *session)
{
    GArray *stops = arena_vector(page->arena, sizeof(Stop));
    Stop stop = baseline_stop(page, session);
    g_array_append_val(stops, stop);
    FOR_EACH_ROW (number, json_object_get(session, "trial_order")) {
        const json_t *trial = measured_trial(session, number);
        if (trial != NULL) {
            stop = trial_stop(page, trial, stop.level);
            g_array_append_val(stops, stop);
        }
    }
    if (!isnan(json_get_figure(session, "final_pairs"))) {
        stop = final_stop(page, session, stop.level);
        g_array_append_val(stops, stop);
    }
    return stops;
}

static void draw_level(const Chart *chart, const GArray *stops)
{
    for (guint i = 0; i < stops->len; i++) {
        const Stop *stop = &g_array_index(stops, Stop, i);
        const double x = i > 0 ? (stop[-1].mark.x + stop->mark.x) / 2 : 0;
        const double end = i + 1 < stops->len ? (stop->mark.x + stop[1].mark.x) / 2 : 1;
        chart_box(chart, x, end, (Range){chart->range.low, stop->level}, "area");
        chart_line(chart, x, stop->level, end, stop->level, "level");
        if (i > 0) {
            chart_line(chart, x, stop[-1].level, x, stop->level, "level");
        }
    }
}

static void draw_stops(const Chart *chart, const GArray *stops)
{
    const guint every = (stops->len + MOST_LABELS - 1) / MOST_LABELS;
    const bool is_crowded = stops->len > MOST_LABELS_ON_A_PHONE;
    for (guint i = 0; i < stops->len; i++) {
        const Stop *stop = &g_array_index(stops, Stop, i);
        const bool is_end = i == 0 || i + 1 == stops->len;
        chart_mark(chart, &stop->mark);
        if (is_end || (i % every == 0 && i + every < stops->len)) {
            chart_x_label(chart, stop->mark.x, stop->label, is_crowded && !is_end ? "wide" : "");
        }
        if (stop->callout != NULL && every == 1) {
            chart_callout(chart, stop->mark.x, fmax(stop->mark.y, stop->mark.interval.high),
                          stop->callout, is_crowded ? "good wide" : "good");
        }
    }
}

void parts_climb(Page *page, const json_t *session)
{
    GArray *stops = find_stops(page, session);
    Range range = {0, 0};
    for (guint i = 0; i < stops->len; i++) {
        Mark *mark = &g_array_index(stops, Stop, i).mark;
        mark->x = (i + 0.5) / MAX(stops->len, 4);
        range_include(&range, mark->y);
        range_include(&range, fmin(mark->interval.high, 2 * mark->y));
    }
    /* A far target would flatten the climb, so it is then only named, at the top. */
    const double target_tps = json_get_figure(session, "target_tps");
    const double target = height_of(session, target_tps);
    const bool is_far = target > 5 * range.high;
    range_include(&range, is_far ? 1.2 * range.high : target);

    const Chart chart = chart_begin(page, "The goal after each patch", range, AXIS_NUMBER, HEIGHT);
    draw_level(&chart, stops);
    chart_rule(&chart, target, is_far ? "target far" : "target",
               arena_printf(page->arena, "Target %s%s", row_rate(session, target_tps).text,
                            is_far ? ", above this chart" : ""));
    draw_stops(&chart, stops);
    chart_end(&chart);
    chart_legend(page, (const char *const[]){"good", "Accepted", "bad", "Rejected", "unsure",
                                             "Undecided", "busy", "Final check", NULL});
}
