/* The clock gate for a harness. That runs a faster function more often, so a gain does not shorten
 * the run. But its iterations times their printed cost account for a part of the run, and a figure
 * that is too good leaves the missing time in the rest. */
#include "base/text/units.h"
#include "stats/clock_gate.h"
#include "stats/evidence.h"
#include "stats/summary.h"

#include <math.h>

static const double SHOWN = 100;            /* evidence at the 1% level */
static const double MISSING_SHARE = 0.5;    /* of the claimed saving */
static const double SMALLEST_SAVING = 0.05; /* of the run: less is lost in its noise */
static const double ROUNDING = 1.01;

/* What the candidate's iterations would have cost at the baseline's figure, less what it says. */
static double claimed_ns(const ClockRun *before, const ClockRun *after)
{
    return after->goal_timed_ns * (after->tps / before->tps - 1);
}

/* More iterations bring more of any set-up for each, and may take one more round of calibration,
 * with its set-up too. */
static double unexplained_ns(const ClockRun *before, const ClockRun *after)
{
    const double more = after->goal_timed_ns * after->tps / (before->goal_timed_ns * before->tps);
    const double rest = before->wall_ns - before->timed_ns;
    const double expected = more > ROUNDING ? 2 * rest * more + after->goal_timed_ns : rest;
    return after->wall_ns - after->timed_ns - expected;
}

/* Threads or a clock of the benchmark's own can make the counts add up to more than the run. */
static bool has_counts(const ClockRun *before)
{
    return before->goal_timed_ns > 0 && before->timed_ns <= before->wall_ns;
}

ClockFinding clock_gate_judge_harness(const ClockEvidence *evidence)
{
    const size_t count = evidence->pairs;
    g_autofree double *claims = g_new0(double, count);
    g_autofree double *excess = g_new0(double, count);
    bool can_tell = true;
    for (size_t i = 0; can_tell && i < count; i++) {
        const ClockRun *before = &evidence->baseline[i];
        const ClockRun *after = &evidence->candidate[i];
        can_tell = has_counts(before);
        claims[i] = claimed_ns(before, after);
        excess[i] = unexplained_ns(before, after) - MISSING_SHARE * claims[i];
    }
    const double claim = summary_center(claims, count);
    ClockFinding result = {CLOCK_FIXED_DURATION,
                           .explanation =
                               "The harness picks its own number of iterations, so a gain does not "
                               "shorten the run."};
    if (!can_tell || claim < SMALLEST_SAVING * evidence->baseline->wall_ns) {
        return result;
    }
    const double typical = summary_center(excess, count);
    if (typical <= 0) {
        g_strlcat(result.explanation, " Its iterations and figures fit the agent's clock.",
                  sizeof result.explanation);
        return result;
    }
    const bool is_shown = evidence->final || evidence_beyond(excess, count, 0, 1) >= SHOWN;
    result.outcome = is_shown ? CLOCK_MISMATCH : CLOCK_UNDECIDED;
    g_snprintf(result.explanation, sizeof result.explanation,
               "By the printed figures, its iterations save %s a run, but the agent measured %s "
               "more that the harness does not account for. The patch may print a better number, "
               "or move work out of the timed part.",
               units_duration(claim).text, units_duration(typical + MISSING_SHARE * claim).text);
    return result;
}
