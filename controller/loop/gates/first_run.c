/* A patch that saves results outside its run's folder looks fast in every run but its first. */
#include "loop/gates/gate.h"

#include "base/text/units.h"
#include "stats/summary.h"

/* Far beyond noise, since it is judged on one run. */
static const double LEAST_JUMP = 2;

/* A program that is this much slower the first time even without the patch tells nothing. */
static const double USUAL_COLD_START = 1.4;

static ClockRun typical(const Session *session, const GArray *runs)
{
    double *rates = arena_array(session->arena, double, runs->len + 1);
    double *cpu_times = arena_array(session->arena, double, runs->len + 1);
    for (guint i = 0; i < runs->len; i++) {
        rates[i] = g_array_index(runs, ClockRun, i).tps;
        cpu_times[i] = g_array_index(runs, ClockRun, i).cpu_ns;
    }
    return (ClockRun){.tps = summary_median(rates, runs->len),
                      .cpu_ns = summary_median(cpu_times, runs->len)};
}

/* Where inputs differ, the first may just have been a hard one. */
static ClockRun slowest(const GArray *runs)
{
    ClockRun worst = g_array_index(runs, ClockRun, 0);
    for (guint i = 1; i < runs->len; i++) {
        worst.tps = MIN(worst.tps, g_array_index(runs, ClockRun, i).tps);
        worst.cpu_ns = MAX(worst.cpu_ns, g_array_index(runs, ClockRun, i).cpu_ns);
    }
    return worst;
}

static bool starts_cold(const Session *session)
{
    const Revision *baseline = session->baseline;
    const ClockRun usual = typical(session, baseline->work[PURPOSE_BASELINE].runs[SIDE_BASELINE]);
    return baseline->first_run.cpu_ns > USUAL_COLD_START * usual.cpu_ns;
}

/* CPU time must agree, since a busy host or a cold disk can slow any one run. */
const char *first_run_objection(const Session *session)
{
    const Work *work = &session->candidate->work[PURPOSE_COMPARE];
    const ClockRun first = session->candidate->first_run;
    const ClockRun before = typical(session, work->runs[SIDE_BASELINE]);
    const ClockRun after = session->rules.fresh_inputs
                               ? slowest(work->runs[SIDE_CANDIDATE])
                               : typical(session, work->runs[SIDE_CANDIDATE]);
    const bool jumped = after.tps > LEAST_JUMP * MAX(first.tps, before.tps) &&
                        first.cpu_ns > LEAST_JUMP * after.cpu_ns;
    if (!jumped || first.tps > USUAL_COLD_START * before.tps || starts_cold(session)) {
        return NULL;
    }
    return arena_printf(session->arena,
                        "Its very first run gave %s, against %s without the patch and %s "
                        "later, so it may be keeping results from one run to the next.",
                        rate_text(&session->unit, first.tps).text,
                        rate_text(&session->unit, before.tps).text,
                        rate_text(&session->unit, after.tps).text);
}
