#include "loop/guards.h"

Audit audit_new(const Session *session, const Revision *revision, Purpose purpose)
{
    return (Audit){.session = session,
                   .revision = revision,
                   .purpose = purpose,
                   .run_length = session->rules.run_length,
                   .metrics = arena_vector(session->arena, sizeof(Metric))};
}

const char *audit_doubts(const Audit *audit, bool only_shown)
{
    GString *doubts = arena_string(audit->session->arena);
    unsigned count = 0;
    for (guint i = 0; i < audit->metrics->len; i++) {
        const Metric *metric = &g_array_index(audit->metrics, Metric, i);
        if (metric->doubt != NULL && (!only_shown || metric->outcome == GUARD_OVER) &&
            ++count <= METRICS_IN_VERDICT) {
            g_string_append_printf(doubts, "%s%s", count > 1 ? " " : "", metric->doubt);
        }
    }
    if (count > METRICS_IN_VERDICT) {
        g_string_append_printf(doubts, " So it is with %u more.", count - METRICS_IN_VERDICT);
    }
    return count > 0 ? doubts->str : NULL;
}

Decision audit_decision(const Audit *audit)
{
    Decision decision = audit->session->rules.decision;
    if (decision.rule == RULE_MEDIAN3) {
        decision.max_pairs = verdict_fewest_pairs(&decision);
    }
    return decision;
}

static void audit_workload(Audit *audit, const Workload *workload)
{
    const Session *session = audit->session;
    const Work *work = session_work(session, audit->revision, audit->purpose, workload->name);
    const Decision decision = audit_decision(audit);
    const unsigned count = work->pairs->len;
    const unsigned enough =
        count > 0 ? metrics_add(audit, workload, work) : verdict_fewest_pairs(&decision);
    const unsigned wanted = MIN(enough, decision.max_pairs);
    if (audit->need.kind != STEP_NONE || audit->failed != NULL) {
        return;
    }
    if (work->status == WORK_FAILED) {
        audit->need = work_attempt(session, work);
        audit->failed = work;
    } else if (wanted > count) {
        audit->need = work_more_pairs(session, work, wanted - count);
    }
}

void audit_guards(Audit *audit)
{
    const Rules *rules = &audit->session->rules;
    for (size_t i = 0; i < rules->workload_count; i++) {
        Workload workload = rules->workloads[i];
        workload.run_length = i == 0 ? audit->run_length : workload.run_length;
        audit_workload(audit, &workload);
    }
}
