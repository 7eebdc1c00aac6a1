/* The gates for what a gain may cost: other metrics and workloads, and slow inputs. */
#include "loop/guards.h"
#include "loop/gates/gate.h"

Finding gate_failed_beside(const Trial *trial, const Work *work)
{
    const Session *session = trial->session;
    const char *where = *work->workload != '\0'
                            ? arena_printf(session->arena, "In the workload `%s`", work->workload)
                            : "On a further seed";
    if (work->failed_side == SIDE_BASELINE) {
        const char *what = arena_printf(
            session->arena, "%s, the program went wrong without the patch, so it is not reliable",
            where);
        return RUNNING(work->purpose, work_fail_session(session, work, what));
    }
    return REJECTED(
        work_failure_reason(work),
        arena_printf(session->arena, "%s, %s.", where,
                     work->failure == FAILURE_BEHAVIOR ? "its results differ" : "a run failed"),
        arena_printf(session->arena, "%s: %s", where, work->detail));
}

static const char *list_metrics(Arena *arena, const GArray *metrics)
{
    GString *list = arena_string(arena);
    for (guint i = 0; i < MIN(metrics->len, METRICS_IN_VERDICT); i++) {
        g_string_append_printf(list, "%s%s", i == 0 ? "Before and after: " : ", ",
                               metric_describe(arena, &g_array_index(metrics, Metric, i)));
    }
    if (metrics->len > METRICS_IN_VERDICT) {
        g_string_append_printf(list, ", and %u more", metrics->len - METRICS_IN_VERDICT);
    }
    return metrics->len > 0 ? g_string_append_c(list, '.')->str : NULL;
}

static const Metric *find_metric(const Audit *audit, bool (*fits)(const Metric *metric))
{
    for (guint i = 0; i < audit->metrics->len; i++) {
        if (fits(&g_array_index(audit->metrics, Metric, i))) {
            return &g_array_index(audit->metrics, Metric, i);
        }
    }
    return NULL;
}

static bool breaks_own_limit(const Metric *metric)
{
    return metric->doubt != NULL && metric->limit.is_own;
}

static bool is_guarded(const Metric *metric)
{
    return metric->outcome != GUARD_OFF;
}

static Finding pass(const Audit *audit)
{
    return find_metric(audit, is_guarded) != NULL ? PASSED("No guarded metric is over its limit.")
                                                  : SKIPPED("The guards are off.");
}

static Finding judge_guards(Trial *trial)
{
    const Session *session = trial->session;
    if (!trial->candidate->work[PURPOSE_COMPARE].recorded) {
        return NOT_REACHED;
    }
    Audit audit = audit_new(session, trial->candidate, PURPOSE_COMPARE);
    audit.claims_gain = trial->has_gain;
    audit.is_last = !trial->has_gain;
    if (trial->has_gain && audit.run_length == RUN_LENGTH_UNKNOWN) {
        audit.run_length =
            trial->fixed_duration ? RUN_LENGTH_FIXED_DURATION : RUN_LENGTH_FIXED_WORK;
    }
    audit_guards(&audit);
    trial->metrics = audit.metrics;
    if (!trial->has_gain) {
        return NOT_REACHED;
    }
    trial->figures = list_metrics(session->arena, audit.metrics);
    const char *doubts = audit_doubts(&audit, false);
    if (find_metric(&audit, breaks_own_limit) != NULL) {
        const char *gain = work_describe_verdict(session, trial->measured_by, &trial->verdict);
        return REJECTED(
            REASON_GUARD_FAILED, doubts,
            arena_printf(session->arena, "%s But t%s %s", gain, doubts + 1, trial->figures));
    }
    NEED(PURPOSE_COMPARE, audit.need);
    if (audit.failed != NULL) {
        return gate_failed_beside(trial, audit.failed);
    }
    return doubts != NULL ? HELD(REASON_GUARD_FAILED, doubts) : pass(&audit);
}

const Gate guards_gate = {
    .name = "guards", .title = "Guards", .judge = judge_guards, .obeys_budget = true};

static Finding judge_inputs(Trial *trial)
{
    const Session *session = trial->session;
    if (!trial->has_gain || !session->rules.fresh_inputs) {
        return NOT_REACHED;
    }
    if (!session->rules.limits[GUARD_SLOW_INPUTS].is_on) {
        return SKIPPED("This guard is off.");
    }
    Audit audit = audit_new(session, trial->candidate, PURPOSE_COMPARE);
    audit.claims_gain = true;
    audit.sweeps = session_trial_has_targets(session); /* a tuning changes no algorithm */
    audit_seeds(&audit);
    NEED(audit.need.purpose, audit.need);
    if (audit.failed != NULL) {
        return gate_failed_beside(trial, audit.failed);
    }
    if (audit.metrics->len > 0) {
        g_array_append_vals(trial->metrics, audit.metrics->data, audit.metrics->len);
        return HELD(REASON_SLOW_INPUTS, audit_doubts(&audit, true));
    }
    return PASSED(
        arena_printf(session->arena, "It is not much slower on any of %u seeds.", audit.seeds));
}

const Gate inputs_gate = {.name = "inputs",
                          .title = "Slow inputs",
                          .judge = judge_inputs,
                          .obeys_budget = true,
                          .is_rare = true};
