/* The final figure. Accepted gains were picked for looking good, so their product flatters; only
 * fresh pairs of the best revision against the baseline can declare the target reached. */
#include "loop/guards.h"

#include "base/text/units.h"

#include <math.h>

enum {
    CLOSE_CALL_MOST_PAIRS = 30,
    FEWEST_EXTRA_PAIRS = 5,
    NARROWING_MOST_PAIRS = 1000,
};

/* A figure is fit to quote if its interval is within the larger of these of its estimate. */
static const double FIT_REACH = 0.02;
static const double FIT_SHARE_OF_GAIN = 0.1;

/* The time for it, unless `decision.final_time` is given. */
static const double TIMES_THE_TRIALS = 2;
static const double SHORTEST_TIME_NS = 120e9;
static const double LONGEST_TIME_NS = 3600e9;
static const double MOST_BUDGET_OVERRUN = 0.1;

/* While the target lies inside the interval, more pairs may still decide which side it is on. */
static Step settle_close_call(const Session *session, const Revision *revision,
                              const Verdict *verdict)
{
    const Decision *decision = &session->rules.decision;
    const unsigned most = MIN(CLOSE_CALL_MOST_PAIRS, decision->max_pairs);
    const double needed = session_target_tps(session) / session->baseline->tps - 1;
    if (decision->rule == RULE_PAIRED && verdict->kind == VERDICT_FASTER && verdict->pairs < most &&
        verdict->gain.low < needed && needed < verdict->gain.high) {
        return work_more_pairs(session, &revision->work[PURPOSE_FINAL],
                               MIN(FEWEST_EXTRA_PAIRS, most - verdict->pairs));
    }
    return STAGE_OVER;
}

static double reach_of(const Gain *gain)
{
    return fmax(gain->high - gain->estimate, gain->estimate - gain->low);
}

static double fit_reach(const Gain *gain)
{
    return fmax(FIT_REACH, FIT_SHARE_OF_GAIN * fabs(gain->estimate));
}

/* A mere comparison only needs its verdict, unless it was given time for a figure. */
static bool is_too_wide(const Session *session, const Verdict *verdict)
{
    return (session->kind == SESSION_OPTIMIZE || session->rules.final_ns != 0) &&
           session->rules.decision.rule == RULE_PAIRED &&
           reach_of(&verdict->gain) > fit_reach(&verdict->gain);
}

/* An interval narrows with the root of the number of pairs. */
static double pairs_to_fit(const Verdict *verdict)
{
    return ceil(verdict->pairs * pow(reach_of(&verdict->gain) / fit_reach(&verdict->gain), 2));
}

static double time_left_ns(const Session *session, const Work *work)
{
    const double used_ns = work->busy_ns + work->revision->work[PURPOSE_FINAL_RELINK].busy_ns;
    if (session->rules.final_ns != 0) {
        return (double)session->rules.final_ns - used_ns;
    }
    const double time_ns =
        CLAMP(TIMES_THE_TRIALS * session->trials_ns, SHORTEST_TIME_NS, LONGEST_TIME_NS);
    return fmin(time_ns - used_ns,
                fmax(session->budget_left_ns, MOST_BUDGET_OVERRUN * session->budget_ns - used_ns));
}

/* The interval of a few pairs narrows faster than foreseen, so they grow by half at most. */
static Step narrow(const Session *session, const Work *work, const Verdict *verdict)
{
    const double left_ns = time_left_ns(session, work);
    const unsigned count = verdict->pairs;
    if (!is_too_wide(session, verdict) || left_ns <= 0 || count >= NARROWING_MOST_PAIRS) {
        return STAGE_OVER;
    }
    const double more = fmax(fmin(pairs_to_fit(verdict) - count, count / 2.0), FEWEST_EXTRA_PAIRS);
    Step step = work_more_pairs(session, work, (unsigned)fmin(more, NARROWING_MOST_PAIRS - count));
    step.plan.slice_ns = (uint64_t)fmin((double)step.plan.slice_ns, left_ns);
    if (step.purpose == PURPOSE_FINAL) { /* not also before the layouts for these pairs */
        step.announcement = arena_printf(
            session->arena, "Narrowing the final figure: %s (%s) after %u pairs.",
            units_gain(100 * verdict->gain.estimate).text,
            units_interval(100 * verdict->gain.low, 100 * verdict->gain.high).text, count);
    }
    return step;
}

/* A sentence, or NULL if the figure is fit to quote. */
static const char *why_too_wide(const Session *session, const Verdict *verdict)
{
    if (!is_too_wide(session, verdict)) {
        return NULL;
    }
    return arena_printf(
        session->arena,
        "The final figure is rough: %s after %s pairs. To know it within %.1f points would take "
        "about %s.",
        verdict->pairs < NARROWING_MOST_PAIRS ? "its time (`decision.final_time`) ran out"
                                              : "the runs vary too much, and it stopped",
        units_count(verdict->pairs).text, 100 * fit_reach(&verdict->gain),
        units_count((uint64_t)fmin(pairs_to_fit(verdict), 1e9)).text);
}

/* Accepted patches have passed their guards one by one, so only `compare` settles them here. */
static Audit audit_final(const Session *session, const Verdict *verdict)
{
    Audit audit = audit_new(session, session->best, PURPOSE_FINAL);
    audit.claims_gain = verdict->kind == VERDICT_FASTER;
    audit.is_last = session->kind != SESSION_COMPARE;
    audit.sweeps = session->kind == SESSION_COMPARE;
    audit_guards(&audit);
    audit_seeds(&audit);
    return audit;
}

/* The final pairs have seeds of their own, so a waiver of one slow seed is for any. */
static bool is_waived(const Session *session, const Metric *metric)
{
    return metric->guard == GUARD_SLOW_INPUTS
               ? session->waivers != NULL && g_strv_contains(session->waivers, "inputs")
               : metric_spent(session, metric).is_waived;
}

/* What the final pairs show against the accepted patches, unless a person has allowed it. */
static const char *final_doubts(const Session *session, const Verdict *verdict)
{
    if (session->best == session->baseline) {
        return NULL;
    }
    const Audit audit = audit_final(session, verdict);
    for (guint i = audit.metrics->len; i-- > 0;) {
        if (is_waived(session, &g_array_index(audit.metrics, Metric, i))) {
            g_array_remove_index(audit.metrics, i);
        }
    }
    return audit_doubts(&audit, true);
}

/* `record` is taken once the guards have all that they need. */
static Step record_with_metrics(const Session *session, Step record)
{
    const Audit audit = audit_final(session, &record.verdict);
    FIRST(audit.need);
    if (audit.failed != NULL) {
        const char *name = audit.failed->workload;
        const Revision *failed =
            audit.failed->failed_side == SIDE_BASELINE ? session->baseline : session->best;
        return work_fail_session(
            session, audit.failed,
            arena_printf(session->arena, "%.12s went wrong %s", failed->commit,
                         *name != '\0' ? arena_printf(session->arena, "in the workload `%s`", name)
                                       : "on a further seed"));
    }
    record.metrics = (Metrics){session->best, PURPOSE_FINAL, audit.metrics};
    return record;
}

static Step final_pairs(const Session *session, const Revision *revision, Verdict *verdict)
{
    const Step step = work_compare(session, &revision->work[PURPOSE_FINAL], verdict);
    if (step.kind == STEP_RECORD) {
        FIRST(settle_close_call(session, revision, verdict));
        FIRST(narrow(session, &revision->work[PURPOSE_FINAL], verdict));
        return record_with_metrics(session, step);
    }
    FIRST(step);
    const Work *work = &revision->work[PURPOSE_FINAL];
    if (work->status != WORK_FAILED) {
        return STAGE_OVER;
    }
    const bool baseline_failed = work->failed_side == SIDE_BASELINE;
    if (session->kind == SESSION_COMPARE) {
        const char *commit = baseline_failed ? session->baseline->commit : revision->commit;
        return work_fail_session(session, work,
                                 arena_printf(session->arena, "The run of %.12s failed", commit));
    }
    return work_fail_session(session, work,
                             baseline_failed
                                 ? "The baseline went wrong in the final measurement"
                                 : "The patched program went wrong in the final measurement, so "
                                   "do not merge the branch");
}

Step final_next(const Session *session, Verdict *verdict)
{
    *verdict = (Verdict){.kind = VERDICT_NO_GAIN};
    const Revision *best = session->best;
    if (best == session->baseline) {
        return STAGE_OVER;
    }
    if (!best->work[PURPOSE_BUILD].clean) {
        FIRST(work_require(session, &best->work[PURPOSE_CLEAN_BUILD],
                           "The accepted patches do not build from scratch"));
        FIRST(work_require_same_compilers(session, &best->work[PURPOSE_CLEAN_BUILD]));
    }
    return final_pairs(session, best, verdict);
}

bool final_reaches_target(const Session *session, const Verdict *verdict)
{
    const double tps = session->baseline->tps * (1 + verdict->gain.estimate);
    return tps >= session_target_tps(session) &&
           (session->best == session->baseline || verdict->kind == VERDICT_FASTER) &&
           final_doubts(session, verdict) == NULL;
}

static bool has_status(const Session *session, HypothesisStatus status)
{
    for (guint i = 0; i < session->hypotheses->len; i++) {
        if (g_array_index(session->hypotheses, Hypothesis, i).status == status) {
            return true;
        }
    }
    return false;
}

static const char *why_it_ends(const Session *session)
{
    if (has_status(session, HYPOTHESIS_PENDING) || has_status(session, HYPOTHESIS_TESTING)) {
        return arena_printf(session->arena,
                            "The budget ran out with patches left; `perfctl resume %s` goes on.",
                            session->id);
    }
    return proposals_why_none(session)
               ?: arena_printf(session->arena,
                               "No patch is left to try. Add one with `perfctl hypothesis add "
                               "--session %s FILE`, then `perfctl resume %s`.",
                               session->id, session->id);
}

Step final_conclusion(const Session *session, const Verdict *verdict)
{
    const bool unchanged = session->best == session->baseline;
    const char *rough = why_too_wide(session, verdict);
    if (final_reaches_target(session, verdict)) {
        return (Step){.kind = STEP_FINISH,
                      .status = SESSION_TARGET_REACHED,
                      .detail = unchanged ? "The baseline already meets the target." : rough};
    }
    const char *against = unchanged || verdict->kind == VERDICT_FASTER
                              ? final_doubts(session, verdict)
                              : work_describe_verdict(session, PURPOSE_FINAL, verdict);
    const char *doubt =
        against == NULL
            ? ""
            : arena_printf(session->arena, "Fresh runs did not confirm the accepted gains. %s ",
                           against);
    return (Step){.kind = STEP_FINISH,
                  .status = SESSION_GAP_REMAINING,
                  .detail = arena_printf(session->arena, "%s%s%s%s", doubt, rough ?: "",
                                         rough != NULL ? " " : "", why_it_ends(session))};
}

Step final_compare_only(const Session *session)
{
    const Revision *const revisions[] = {session->baseline, session->best};
    for (size_t i = 0; i < G_N_ELEMENTS(revisions); i++) {
        FIRST(work_require(
            session, &revisions[i]->work[PURPOSE_BUILD],
            arena_printf(session->arena, "%.12s does not build", revisions[i]->commit)));
    }
    FIRST(work_require_same_compilers(session, &session->best->work[PURPOSE_BUILD]));
    if (session->rules.has_verify) {
        FIRST(
            work_require(session, &session->best->work[PURPOSE_VERIFY], "`behavior.verify` fails"));
    }
    Verdict verdict = {0};
    FIRST(final_pairs(session, session->best, &verdict));
    return (Step){
        .kind = STEP_FINISH,
        .status = verdict.kind == VERDICT_FASTER ? SESSION_TARGET_REACHED : SESSION_GAP_REMAINING,
        .detail = work_describe_verdict(session, PURPOSE_FINAL, &verdict),
    };
}
