#include "stats/timed_part.h"

#include "stats/summary.h"

#include <glib.h>
#include <math.h>

enum {
    FEWEST_RUNS = 6,
    MOST_RUNS = 200,
};

/* In standard errors; wider than the usual 1%, since steps between runs share their noise. */
static const double MARGIN = 2.8;

/* A host that slows the timed part slows a busy set-up too, which steepens the slope. This many
 * times the residual over the spread of 1 / TPS allows for a correlation of 0.6 between them. */
static const double SHARED_NOISE = 0.75;

double run_clock_ns(const ClockRun *run, RunClock clock)
{
    return clock == RUN_CLOCK_WALL ? run->wall_ns : run->cpu_ns;
}

/* Least squares without the run `skipped`, on steps from run to run, which leave out drift.
 * Shared noise can add no more than `busy`, the run's whole CPU time. */
static TimedPart fit_without(const ClockRun *runs, size_t count, size_t skipped, RunClock clock,
                             double busy)
{
    double xx = 0;
    double xy = 0;
    double yy = 0;
    const ClockRun *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i != skipped && previous != NULL) {
            const double x = 1 / runs[i].tps - 1 / previous->tps;
            const double y = run_clock_ns(&runs[i], clock) - run_clock_ns(previous, clock);
            xx += x * x;
            xy += x * y;
            yy += y * y;
        }
        previous = i != skipped ? &runs[i] : previous;
    }
    if (xx == 0) {
        return (TimedPart){.most = INFINITY};
    }
    const double slope = xy / xx;
    const double looseness = sqrt(fmax(yy / xx - slope * slope, 0));
    const double error = MARGIN * looseness / sqrt((double)count - 3);
    const double shared = fmin(SHARED_NOISE * looseness, busy);
    return (TimedPart){.least = slope - error - shared,
                       .likely = slope - (error + shared) / 2,
                       .most = fmax(slope, 0) + error,
                       .correlation = yy > 0 ? xy / sqrt(xx * yy) : 0};
}

static double whole_run(const ClockRun *runs, size_t count, RunClock clock)
{
    g_autofree double *sizes = g_new(double, count + 1);
    for (size_t i = 0; i < count; i++) {
        sizes[i] = run_clock_ns(&runs[i], clock) * runs[i].tps;
    }
    return summary_median(sizes, count);
}

TimedPart timed_part_fit(const ClockRun *runs, size_t count, RunClock clock)
{
    runs += count - MIN(count, MOST_RUNS);
    count = MIN(count, MOST_RUNS);
    const double whole = whole_run(runs, count, clock);
    if (count < FEWEST_RUNS) {
        return (TimedPart){.most = whole};
    }
    const double cpu = whole_run(runs, count, RUN_CLOCK_CPU);
    const double busy = cpu > 0 ? cpu : INFINITY;
    /* One disturbed run can make a perfect line, so the bounds must hold without any one. */
    TimedPart part = fit_without(runs, count, count, clock, busy);
    for (size_t skipped = 0; skipped < count; skipped++) {
        const TimedPart other = fit_without(runs, count, skipped, clock, busy);
        part.least = fmin(part.least, other.least);
        part.likely = fmin(part.likely, other.likely);
        part.most = fmax(part.most, other.most);
    }
    part.least = CLAMP(part.least, 0, whole);
    part.likely = CLAMP(part.likely, 0, whole);
    part.most = CLAMP(part.most, 0, whole);
    return part;
}
