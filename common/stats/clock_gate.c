#include "stats/clock_gate.h"

#include "base/text/units.h"
#include "stats/evidence.h"
#include "stats/summary.h"

#include <math.h>

enum {
    RUNS_TO_TRUST_A_FIT = 16,
    PAIRS_TO_STOP_FITTING = 30,
    PAIRS_TO_BET_ON = 8,
    FEWEST_RUNS = 6,
    MOST_RUNS = 200,
};

/* How long the timed part of a benchmark is, learned from its own noise. If a run does N
 * transactions at the printed TPS, it takes N / TPS plus an untimed rest, so a run that happens to
 * be slow takes longer on our clock too. The slope of time over 1 / TPS is N. */

typedef enum {
    RUN_CLOCK_WALL,
    RUN_CLOCK_CPU,
} RunClock;

/* Bounds on N, as nanoseconds at 1 TPS. With nothing to learn from: 0, and the whole run. */
typedef struct {
    double least;
    double likely; /* a less careful `least` */
    double most;
    double correlation; /* of time with 1 / TPS; 0 if either is constant */
} TimedPart;

/* In standard errors; wider than the usual 1%, since steps between runs share their noise. */
static const double MARGIN = 2.8;

/* A host that slows the timed part slows a busy set-up too, which steepens the slope. This many
 * times the residual over the spread of 1 / TPS allows for a correlation of 0.6 between them. */
static const double SHARED_NOISE = 0.75;

static double run_clock_ns(const ClockRun *run, RunClock clock)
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

/* `runs` are one program's, in the order measured. */
static TimedPart timed_part_fit(const ClockRun *runs, size_t count, RunClock clock)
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

static const double SHOWN = 100;        /* evidence at the 1% level */
static const double LIKELY = 8;         /* enough to believe the wall clock over CPU time */
static const double VISIBLE = 2;        /* a mere lean */
static const double ENOUGH_SHARE = 0.6; /* of the claimed saving */
/* A timed part of unknown length is taken to be at least this much of the run, and this long. */
static const double SMALLEST_TIMED_SHARE = 0.05;
static const double SHORTEST_TIMED_NS = 10e6;
/* Of wall time over CPU time, the most that is put down to waiting for a core. */
static const double MOST_STRETCH = 4;

static const char SET_TRANSACTIONS[] = " Set benchmark.transactions for an exact check.";
static const char SET_FIXED_DURATION[] =
    " If the benchmark runs for a set time, say so with benchmark.fixed_duration.";

/* What the baseline's runs say of the benchmark. Sizes are as in TimedPart. */
typedef struct {
    size_t runs;
    double tps, wall_ns, cpu_ns; /* medians */
    double tps_noise, wall_noise;
    TimedPart fit, cpu; /* as each clock shows it */
    TimedPart wall;     /* `fit`, or what `transactions` says */
    bool declared;      /* the latter */
    double waits_fit;   /* see waits_correlation */
} Shape;

/* The time saved on one clock, against what the printed figures claim for a timed part. */
typedef struct {
    double seen_ns;
    double claimed_ns;
    double above, below;  /* evidence that more, or less, than the claim was saved */
    bool is_above_at_end; /* as one test after the last pair has it */
} Saving;

G_GNUC_PRINTF(2, 3) static ClockFinding finding(ClockOutcome outcome, const char *format, ...)
{
    ClockFinding result = {.outcome = outcome};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.explanation, sizeof result.explanation, format, arguments);
    va_end(arguments);
    return result;
}

static bool is_longer_than(TimedPart part, double size)
{
    return part.correlation > 0.97 && part.least > 1.5 * size;
}

/* `transactions` sizes the timed part exactly, unless the runs refute it, as they do if it counts
 * one iteration of many or the metric has another unit. */
static void apply_transactions(Shape *shape, TimedPart learned, uint64_t transactions)
{
    const double size = (double)transactions * NS_PER_SECOND;
    const bool too_large = size > 1.05 * shape->wall_ns * shape->tps;
    shape->declared = transactions > 0 && !too_large && !is_longer_than(learned, size);
    shape->wall = shape->declared ? (TimedPart){size, size, size, 1} : learned;
}

/* How closely the number of waits follows the TPS from run to run; 0 unless it does so about in
 * proportion. Fixed work waits as often however fast it goes. */
static double waits_correlation(const ClockRun *runs, size_t count)
{
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for (size_t i = 1; i < count; i++) {
        const double x = log(runs[i].tps / runs[i - 1].tps);
        const double y = log((runs[i].waits + 1) / (runs[i - 1].waits + 1));
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    return count >= RUNS_TO_TRUST_A_FIT && xy > 0.5 * xx && xy < 1.5 * xx ? xy / sqrt(xx * yy) : 0;
}

static Shape shape_of(const ClockEvidence *evidence)
{
    const size_t count = evidence->earlier_count + evidence->pairs;
    g_autofree ClockRun *runs = g_new(ClockRun, count);
    g_autofree double *rates = g_new(double, count);
    g_autofree double *walls = g_new(double, count);
    g_autofree double *cpus = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        runs[i] = i < evidence->earlier_count ? evidence->earlier[i]
                                              : evidence->baseline[i - evidence->earlier_count];
        rates[i] = runs[i].tps;
        walls[i] = runs[i].wall_ns;
        cpus[i] = runs[i].cpu_ns;
    }
    Shape shape = {.runs = count,
                   .tps = summary_median(rates, count),
                   .wall_ns = summary_median(walls, count),
                   .cpu_ns = summary_median(cpus, count),
                   .tps_noise = summary_noise(rates, count),
                   .wall_noise = summary_noise(walls, count),
                   .fit = timed_part_fit(runs, count, RUN_CLOCK_WALL),
                   .cpu = timed_part_fit(runs, count, RUN_CLOCK_CPU),
                   .waits_fit = waits_correlation(runs, count)};
    /* Another input changes the untimed part along with the timed one, so that the slope across
     * runs no longer tells them apart. */
    const TimedPart unknown = {.most = shape.wall_ns * shape.tps};
    if (evidence->inputs_vary) {
        shape.cpu = (TimedPart){.most = shape.cpu_ns * shape.tps};
    }
    apply_transactions(&shape, evidence->inputs_vary ? unknown : shape.fit, evidence->transactions);
    return shape;
}

static Saving saving_on(const ClockEvidence *evidence, RunClock clock, double size)
{
    const size_t count = evidence->pairs;
    g_autofree double *claimed = g_new(double, count);
    g_autofree double *excess = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        const ClockRun *before = &evidence->baseline[i];
        const ClockRun *after = &evidence->candidate[i];
        claimed[i] = size / before->tps - size / after->tps;
        excess[i] = run_clock_ns(before, clock) - run_clock_ns(after, clock) - claimed[i];
    }
    Saving saving = {.claimed_ns = summary_center(claimed, count),
                     .above = evidence_beyond(excess, count, 0, 1),
                     .below = evidence_beyond(excess, count, 0, -1),
                     .is_above_at_end = evidence_leans_at_end(excess, count)};
    const double typical_excess = summary_center(excess, count);
    saving.seen_ns = saving.claimed_ns + typical_excess;
    /* Too few pairs for betting can still be plain. */
    if (evidence->final && count < PAIRS_TO_BET_ON &&
        fabs(typical_excess) > 5 * summary_spread(excess, count)) {
        *(typical_excess > 0 ? &saving.above : &saving.below) = SHOWN;
    }
    return saving;
}

/* With fixed work, a run's length varies at least as much as its timed part does. */
static bool is_pinned(const Shape *shape, double ratio)
{
    const double timed_share = shape->wall.least / (shape->wall_ns * shape->tps);
    return shape->wall_noise < (shape->declared ? timed_share / 2 : ratio) * shape->tps_noise;
}

/* It computes all the while, and hardly any of that stretches when the TPS falls. The little that
 * does is its start-up. */
static bool computes_for_a_set_time(const Shape *shape)
{
    const double busy = fmin(shape->cpu_ns, shape->wall_ns) * shape->tps;
    return is_pinned(shape, 0.5) && shape->fit.most < 0.15 * busy && shape->fit.correlation < 0.95;
}

/* A long constant sleep before fixed work pins the length too. But it leaves a clock in step with
 * the TPS, and lets a gain shorten the run. `sure` asks for more, while more pairs can come. */
static bool waits_for_a_set_time(const ClockEvidence *evidence, const Shape *shape, bool sure)
{
    const bool in_step = shape->fit.least > 0 || shape->cpu.least > 0 ||
                         shape->fit.correlation > (sure ? 0.25 : 0.7);
    if (!is_pinned(shape, sure ? 0.25 : 0.5) || in_step) {
        return false;
    }
    const Saving any = saving_on(evidence, RUN_CLOCK_WALL, 0.01 * shape->wall_ns * shape->tps);
    return any.above < SHOWN && (sure || !any.is_above_at_end);
}

/* A short run's length jitters too much to look pinned. But if each transaction waits, the waits
 * count them, and a run with a higher TPS did more of them. */
static bool does_more_when_faster(const Shape *shape, bool sure)
{
    return shape->waits_fit > (sure ? 0.9 : 0.7) &&
           shape->fit.likely < 0.4 * shape->wall_ns * shape->tps && shape->fit.correlation < 0.9;
}

static bool has_fixed_duration(const ClockEvidence *evidence, const Shape *shape)
{
    return (evidence->final || shape->runs >= RUNS_TO_TRUST_A_FIT) &&
           (computes_for_a_set_time(shape) || does_more_when_faster(shape, !evidence->final) ||
            waits_for_a_set_time(evidence, shape, !evidence->final));
}

static bool is_short(const Saving *saving)
{
    return saving->seen_ns < ENOUGH_SHARE * saving->claimed_ns;
}

static bool falls_short(const Saving *saving, double strength)
{
    return saving->claimed_ns > 0 && saving->below >= strength && is_short(saving);
}

static bool shows_enough(const ClockEvidence *evidence, RunClock clock, double size)
{
    return saving_on(evidence, clock, ENOUGH_SHARE * size).above >= SHOWN;
}

/* "12.0 ms less" or "3.00 ms more". */
static Formatted change(double saved_ns)
{
    Formatted text = units_duration(fabs(saved_ns));
    g_strlcat(text.text, saved_ns >= 0 ? " less" : " more", sizeof text.text);
    return text;
}

static ClockFinding mismatch(const Shape *shape, const Saving *wall)
{
    return finding(CLOCK_MISMATCH,
                   "The printed gain should save %s%s a run, but the agent measured %s wall time. "
                   "The patch may print a better number, or move work out of the timed part.%s",
                   shape->declared ? "" : "at least ", units_duration(wall->claimed_ns).text,
                   change(wall->seen_ns).text, shape->declared ? "" : SET_TRANSACTIONS);
}

/* `in_full` if the saving is known to cover the printed gain, and not just to fit it. */
static ClockFinding confirmation(const ClockEvidence *evidence, RunClock clock, bool in_full)
{
    const Formatted saved = change(saving_on(evidence, clock, 0).seen_ns);
    const char *measure = clock == RUN_CLOCK_CPU ? " CPU time" : "";
    if (in_full) {
        return finding(CLOCK_CONFIRMED, "The agent's clock confirms the gain: a run takes %s%s.",
                       saved.text, measure);
    }
    ClockFinding result = finding(CLOCK_CONFIRMED,
                                  "The agent's clock shows a gain: a run takes %s%s. Whether that "
                                  "is all of the printed gain is unknown.%s",
                                  saved.text, measure, SET_TRANSACTIONS);
    result.in_part = true;
    return result;
}

/* Some saving is proven, and its estimate is enough for a timed part of that size. */
static bool bears_out(const ClockEvidence *evidence, RunClock clock, double size)
{
    const Saving claim = saving_on(evidence, clock, size);
    const Saving any = saving_on(evidence, clock, 0);
    return (any.is_above_at_end || any.above >= SHOWN) && !is_short(&claim);
}

/* The last word, when the bets have settled nothing. What neither clock bears out is held. */
static ClockFinding conclude(const ClockEvidence *evidence, const Shape *shape)
{
    const double shortest_ns =
        fmax(SMALLEST_TIMED_SHARE * shape->wall_ns, fmin(SHORTEST_TIMED_NS, shape->wall_ns / 2));
    const double size =
        shape->declared ? shape->wall.least : fmax(shape->wall.likely, shortest_ns * shape->tps);
    if (bears_out(evidence, RUN_CLOCK_WALL, size)) {
        return confirmation(evidence, RUN_CLOCK_WALL, shape->declared);
    }
    const Saving wall = saving_on(evidence, RUN_CLOCK_WALL, size);
    if (falls_short(&wall, LIKELY)) {
        return mismatch(shape, &wall);
    }
    /* A busy host stretches the timed part beyond the CPU time that there is to save. */
    const double stretch = CLAMP(shape->wall_ns / fmax(shape->cpu_ns, 1), 1, MOST_STRETCH);
    if (bears_out(evidence, RUN_CLOCK_CPU, size / stretch)) {
        return confirmation(evidence, RUN_CLOCK_CPU, shape->declared);
    }
    return finding(CLOCK_MISMATCH,
                   "The printed gain should save %s%s a run, which the agent's clock cannot "
                   "confirm in %zu pairs: it measured %s, amid the noise of the untimed part. "
                   "Shorten that, as by moving set-up to benchmark.prepare, or raise "
                   "decision.max_pairs.%s",
                   shape->declared ? "" : "at least ", units_duration(wall.claimed_ns).text,
                   evidence->pairs, change(wall.seen_ns).text,
                   shape->declared ? "" : SET_TRANSACTIONS);
}

static ClockFinding judge_fixed_work(const ClockEvidence *evidence, const Shape *shape)
{
    const Saving wall = saving_on(evidence, RUN_CLOCK_WALL, shape->wall.least);
    if (falls_short(&wall, SHOWN) && (evidence->final || shape->runs >= RUNS_TO_TRUST_A_FIT)) {
        return mismatch(shape, &wall);
    }
    if (shows_enough(evidence, RUN_CLOCK_WALL, shape->wall.most)) {
        return confirmation(evidence, RUN_CLOCK_WALL, true);
    }
    /* A set-up that waits, or a busy host, is noise on the wall clock only. */
    if ((shape->declared || shape->cpu.least > 0) && !falls_short(&wall, VISIBLE) &&
        shows_enough(evidence, RUN_CLOCK_CPU,
                     shape->declared ? shape->wall.least
                                     : fmax(shape->cpu.most, shape->wall.least))) {
        return confirmation(evidence, RUN_CLOCK_CPU, true);
    }
    if (!shape->declared && (evidence->final || evidence->pairs >= PAIRS_TO_STOP_FITTING) &&
        shows_enough(evidence, RUN_CLOCK_WALL, shape->wall.likely) &&
        saving_on(evidence, RUN_CLOCK_CPU, ENOUGH_SHARE * shape->cpu.least).below < SHOWN) {
        return confirmation(evidence, RUN_CLOCK_WALL, false);
    }
    return evidence->final ? conclude(evidence, shape)
                           : finding(CLOCK_UNDECIDED, "The agent's clock needs more pairs.");
}

ClockFinding clock_gate_judge(const ClockEvidence *evidence)
{
    if (evidence->run_length == RUN_LENGTH_FIXED_DURATION) {
        return finding(CLOCK_FIXED_DURATION,
                       "The benchmark is declared to run for a fixed time, so "
                       "its gain is not checked against the agent's clock.");
    }
    if (evidence->pairs == 0) {
        return finding(evidence->final ? CLOCK_MISMATCH : CLOCK_UNDECIDED, "No pair was measured.");
    }
    if (evidence->run_length == RUN_LENGTH_UNKNOWN && evidence->baseline->by_harness) {
        return clock_gate_judge_harness(evidence);
    }
    const Shape shape = shape_of(evidence);
    if (evidence->run_length == RUN_LENGTH_UNKNOWN && has_fixed_duration(evidence, &shape)) {
        return finding(
            CLOCK_FIXED_DURATION,
            "The benchmark runs for a fixed time (%s, varying by %.2f%% while its figure "
            "varies by %.1f%%), so its gain is not checked against the agent's clock.",
            units_duration(shape.wall_ns).text, 100 * shape.wall_noise, 100 * shape.tps_noise);
    }
    ClockFinding result = judge_fixed_work(evidence, &shape);
    if (result.outcome != CLOCK_MISMATCH || evidence->run_length != RUN_LENGTH_UNKNOWN ||
        shape.fit.correlation >= 0.9) {
        return result;
    }
    if (!evidence->final && (is_pinned(&shape, 0.5) || shape.waits_fit > 0.3)) {
        return finding(CLOCK_UNDECIDED, "The benchmark may run for a fixed time.");
    }
    if (shape.wall_noise < shape.tps_noise) {
        g_strlcat(result.explanation, SET_FIXED_DURATION, sizeof result.explanation);
    }
    return result;
}
