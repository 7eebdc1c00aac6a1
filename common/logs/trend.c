#include "logs/trend.h"

#include "stats/summary.h"

#include <math.h>

enum {
    MOST_PARTS = 40,
    ROWS_FOR_A_MEDIAN = 3,
    LEAST_PARTS_FOR_RANKS = 8,
    ENDS = 5, /* each end of the run is one in so many parts */
    INTEGRATION_STEPS = 2000,
};

#define FALSE_ALARMS 0.001
#define LEAST_GROWTH 0.1
#define SPIKE_IN_STEPS 8
#define LAST_SPIKE_RATIO 3

/* A rise stands out if it is this many times the wandering, or if ranks agree this well with time.
 */
#define LEAST_RISE_IN_WANDERINGS 3.5
#define STEADY_CORRELATION 0.9

typedef struct {
    double x[MOST_PARTS], y[MOST_PARTS];
    size_t count;
} Parts;

/* Whether it towers over a near part on each side. Only a leap makes the last part one. */
static bool is_spike(const Parts *parts, size_t at, double usual_step)
{
    const double *y = parts->y;
    const double base = y[at] - SPIKE_IN_STEPS * usual_step;
    const size_t last = parts->count - 1;
    return (at == 0 || base > MIN(y[at - 1], y[at - MIN(at, 2)])) &&
           (at == last ? y[at] > LAST_SPIKE_RATIO * y[at - 1]
                       : base > MIN(y[at + 1], y[MIN(at + 2, last)]));
}

/* The parts of a short run are too small for their medians to hide spikes. */
static Parts without_spikes(const Parts *parts)
{
    double steps[MOST_PARTS];
    for (size_t i = 1; i < parts->count; i++) {
        steps[i - 1] = fabs(parts->y[i] - parts->y[i - 1]);
    }
    const double usual_step = summary_median(steps, parts->count - 1);
    Parts kept = {0};
    for (size_t i = 0; i < parts->count; i++) {
        if (usual_step == 0 || !is_spike(parts, i, usual_step)) {
            kept.x[kept.count] = parts->x[i];
            kept.y[kept.count++] = parts->y[i];
        }
    }
    return kept;
}

static Parts parts_of(const Timeline *timeline, uint32_t stage)
{
    g_autofree double *x = g_new(double, timeline->rows);
    g_autofree double *y = g_new(double, timeline->rows);
    size_t rows = 0;
    for (size_t row = 0; row < timeline->rows; row++) {
        const TimelineCell cell = timeline_sum(timeline, stage, row, 1);
        if (cell.count > 0) {
            x[rows] = cell.positions / cell.count;
            y[rows++] = cell.total_ns / cell.count;
        }
    }
    Parts parts = {.count = rows <= MOST_PARTS ? rows : MIN(rows / ROWS_FOR_A_MEDIAN, MOST_PARTS)};
    for (size_t i = 0; i < parts.count; i++) {
        const size_t first = i * rows / parts.count;
        const size_t length = (i + 1) * rows / parts.count - first;
        parts.x[i] = summary_median(x + first, length);
        parts.y[i] = summary_median(y + first, length);
    }
    return parts.count > TREND_LEAST_ROWS ? without_spikes(&parts) : parts;
}

static double covariance(const double *a, const double *b, size_t count)
{
    double mean_a = 0;
    double mean_b = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        mean_a += (a[i] - a[0]) / (double)count;
        mean_b += (b[i] - b[0]) / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        sum += (a[i] - a[0] - mean_a) * (b[i] - b[0] - mean_b);
    }
    return sum / (double)count;
}

static double correlation(const Parts *parts)
{
    const double spread = sqrt(covariance(parts->x, parts->x, parts->count) *
                               covariance(parts->y, parts->y, parts->count));
    return spread > 0 ? covariance(parts->x, parts->y, parts->count) / spread : 0;
}

static Parts ranks_of(const Parts *parts)
{
    Parts ranks = {.count = parts->count};
    for (size_t i = 0; i < parts->count; i++) {
        ranks.x[i] = (double)i;
        for (size_t j = 0; j < parts->count; j++) {
            ranks.y[i] += (parts->y[j] < parts->y[i]) + (parts->y[j] == parts->y[i]) / 2.0;
        }
    }
    return ranks;
}

/* How often unrelated values correlate so well. The angle whose sine is their correlation has a
 * density that goes as its cosine to the power of count - 3. */
static double chance_of(double correlation, size_t count)
{
    double beyond = 0;
    double all = 0;
    for (int step = 0; step < INTEGRATION_STEPS; step++) {
        const double angle = G_PI * ((step + 0.5) / INTEGRATION_STEPS - 0.5);
        const double density = pow(cos(angle), (double)count - 3);
        all += density;
        beyond += sin(angle) >= correlation ? density : 0;
    }
    return beyond / all;
}

/* The median slope between any two parts, which a spike does not tilt. */
static double median_slope(const Parts *parts)
{
    double slopes[MOST_PARTS * MOST_PARTS / 2];
    size_t count = 0;
    for (size_t i = 0; i < parts->count; i++) {
        for (size_t j = i + 1; j < parts->count; j++) {
            slopes[count++] = (parts->y[j] - parts->y[i]) / (parts->x[j] - parts->x[i]);
        }
    }
    return summary_median(slopes, count);
}

/* The typical distance from the closest curve that never falls. A step or a late bend has none. */
static double wandering(const Parts *parts)
{
    double means[MOST_PARTS];
    double sizes[MOST_PARTS];
    double squares = 0;
    size_t pools = 0;
    for (size_t i = 0; i < parts->count; i++) {
        double mean = parts->y[i];
        double size = 1;
        for (; pools > 0 && means[pools - 1] > mean; pools--) {
            const double gap = means[pools - 1] - mean;
            const double weight = sizes[pools - 1] / (sizes[pools - 1] + size);
            squares += gap * gap * size * weight;
            mean += gap * weight;
            size += sizes[pools - 1];
        }
        means[pools] = mean;
        sizes[pools++] = size;
    }
    return sqrt(squares / (double)parts->count);
}

static void fit_line(Trend *trend, const Parts *parts, bool by_ranks)
{
    trend->slope = by_ranks ? median_slope(parts)
                            : covariance(parts->x, parts->y, parts->count) /
                                  covariance(parts->x, parts->x, parts->count);
    double heights[MOST_PARTS];
    for (size_t i = 0; i < parts->count; i++) {
        heights[i] = parts->y[i] - trend->slope * parts->x[i];
    }
    trend->at_origin_ns = summary_median(heights, parts->count);
}

Trend trend_of(const Timeline *timeline, uint32_t stage, unsigned stage_count)
{
    Trend trend = {NAN, NAN, NAN, NAN, false};
    const Parts parts = parts_of(timeline, stage);
    if (parts.count < 2) {
        return trend;
    }
    const size_t end = MAX(1, parts.count / ENDS);
    trend.start_ns = summary_median(parts.y, end);
    trend.end_ns = summary_median(parts.y + parts.count - end, end);

    /* Values show a step or a late bend best, and ranks a rise among spikes. */
    const Parts ranks = ranks_of(&parts);
    const double by_values = correlation(&parts);
    const double by_ranks = parts.count >= LEAST_PARTS_FOR_RANKS ? correlation(&ranks) : 0;
    fit_line(&trend, &parts, fabs(by_ranks) > fabs(by_values) || fabs(by_values) < 0.5);

    const double rise = trend.end_ns - trend.start_ns;
    trend.degrades =
        parts.count >= TREND_LEAST_ROWS && trend.slope > 0 &&
        rise > LEAST_GROWTH * trend.start_ns &&
        (by_ranks >= STEADY_CORRELATION || rise >= LEAST_RISE_IN_WANDERINGS * wandering(&parts)) &&
        2 * stage_count * chance_of(MAX(by_values, by_ranks), parts.count) < FALSE_ALARMS;
    return trend;
}
