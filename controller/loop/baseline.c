/* The baseline: the figure that the target and the final result refer to. */
#include "loop/stages.h"

#include "base/text/units.h"
#include "stats/summary.h"

#include <math.h>

/* The gain by which the forecast speaks of "a clear gain". */
static const double CLEAR_GAIN = 0.10;

static const char *forecast(const Session *session, double noise, double wall_ns)
{
    const Decision *decision = &session->rules.decision;
    const unsigned most = MAX(decision->max_pairs, verdict_fewest_pairs(decision));
    const unsigned clear = MIN(verdict_pairs_needed(decision, noise, CLEAR_GAIN), most);
    const unsigned limit = decision->rule == RULE_MEDIAN3 ? clear : most;
    const char *if_clear = clear < limit
                               ? arena_printf(session->arena, ", or %s if it gains 10%% (%u pairs)",
                                              units_duration(2 * wall_ns * (clear + 1)).text, clear)
                               : "";
    return arena_printf(
        session->arena,
        "A patch may take %s to measure (%u pairs of runs)%s, plus its build (about %s).%s",
        units_duration(2 * wall_ns * (limit + 1)).text, limit, if_clear,
        units_duration(session->baseline->work[PURPOSE_BUILD].busy_ns).text,
        session->rules.has_build ? " Checking a gain takes further builds." : "");
}

static Step set_baseline(const Session *session)
{
    const GArray *runs = session->baseline->work[PURPOSE_BASELINE].runs[SIDE_BASELINE];
    double *rates = arena_array(session->arena, double, runs->len);
    double *walls = arena_array(session->arena, double, runs->len);
    for (guint i = 0; i < runs->len; i++) {
        rates[i] = g_array_index(runs, ClockRun, i).tps;
        walls[i] = g_array_index(runs, ClockRun, i).wall_ns;
    }
    const double tps = summary_median(rates, runs->len);
    const double wall_ns = summary_median(walls, runs->len);
    const double noise = summary_noise(rates, runs->len);
    const double target =
        isnan(session->target_tps) ? tps * (1 + session->target_gain) : session->target_tps;
    const char *outlook = tps >= target
                              ? "That already meets the target."
                              : arena_printf(session->arena, "The target of %s is %s away.\n%s",
                                             rate_text(&session->unit, target).text,
                                             units_gain(100 * (target / tps - 1)).text,
                                             forecast(session, noise, wall_ns));
    return (Step){
        .kind = STEP_SET_BASELINE,
        .tps = tps,
        .wall_ns = wall_ns,
        .note = session_confinement(session),
        .announcement = arena_printf(
            session->arena, "Baseline: %s (%s a run; median of %u runs, noise %.1f%%%s). %s",
            rate_text(&session->unit, tps).text, units_duration(wall_ns).text, runs->len,
            100 * noise, session->rules.fresh_inputs ? " across seeds" : "", outlook),
    };
}

/* For the results that a patch must give too, and so that a mistake shows before any trial. */
static Step run_workloads(const Session *session)
{
    for (size_t i = 1; i < session->rules.workload_count; i++) {
        const char *name = session->rules.workloads[i].name;
        const Work *runs = session_work(session, session->baseline, PURPOSE_BASELINE, name);
        const char *what = runs->failure == FAILURE_BEHAVIOR
                               ? "gives results that differ between runs of the baseline; "
                                 "`behavior`, and any file that it writes with `>`, must be "
                                 "repeatable"
                               : "failed on the baseline";
        FIRST(work_require(session, runs,
                           arena_printf(session->arena, "The workload `%s` %s", name, what)));
    }
    return STAGE_OVER;
}

Step baseline_next(const Session *session)
{
    const Revision *baseline = session->baseline;
    FIRST(work_require(session, &baseline->work[PURPOSE_BUILD], "The baseline does not build"));
    const Work *runs = &baseline->work[PURPOSE_BASELINE];
    FIRST(work_require(session, &baseline->work[PURPOSE_BASELINE],
                       runs->failure == FAILURE_BEHAVIOR
                           ? "The baseline's results differ between runs, so no patch could be "
                             "checked against them; `behavior` must name only what is repeatable"
                           : "The baseline's benchmark failed"));
    FIRST(run_workloads(session));
    return isnan(baseline->tps) ? set_baseline(session) : STAGE_OVER;
}
