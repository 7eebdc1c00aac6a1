/* Which hypothesis comes next, and how much of a chance it gets. */
#include "loop/stages.h"

#include <math.h>

enum {
    REJECTIONS_PER_EDITION = 10
};

/* By priority. Within one, an interrupted trial first, then one that was built ahead, then of those
 * that apply the highest expected gain, then the oldest. */
static bool comes_before(const Hypothesis *a, const Hypothesis *b)
{
    if (a->priority != b->priority) {
        return a->priority > b->priority;
    }
    if ((a->candidate != NULL) != (b->candidate != NULL)) {
        return a->candidate != NULL;
    }
    if (a->candidate != NULL && a->applied_ahead != b->applied_ahead) {
        return b->applied_ahead;
    }
    if (a->applies != b->applies) {
        return a->applies;
    }
    return fmax(a->expected_gain, 0) > fmax(b->expected_gain, 0);
}

Step patches_next(const Session *session, bool only_insisted)
{
    Hypothesis *next = NULL;
    GPtrArray *unranked = arena_list(session->arena);
    for (guint i = 0; i < session->hypotheses->len; i++) {
        Hypothesis *hypothesis = &g_array_index(session->hypotheses, Hypothesis, i);
        if (hypothesis->status != HYPOTHESIS_PENDING || (only_insisted && !hypothesis->insisted)) {
            continue;
        }
        if (!hypothesis->ranked) {
            g_ptr_array_add(unranked, hypothesis);
        }
        if (next == NULL || comes_before(hypothesis, next)) {
            next = hypothesis;
        }
    }
    if (unranked->len > 0) {
        return (Step){.kind = STEP_RANK, .hypotheses = unranked};
    }
    if (next == NULL || session->budget_left_ns <= 0) {
        return STAGE_OVER;
    }
    Step step = {.kind = next->candidate != NULL ? STEP_RESUME_TRIAL : STEP_APPLY,
                 .hypotheses = arena_list(session->arena)};
    g_ptr_array_add(step.hypotheses, next);
    return step;
}

bool patches_defer_publishing(const Session *session)
{
    unsigned queued = 0;
    for (guint i = 0; i < session->hypotheses->len; i++) {
        const Hypothesis *hypothesis = &g_array_index(session->hypotheses, Hypothesis, i);
        if (hypothesis->status != HYPOTHESIS_PENDING || hypothesis->priority < 0) {
            continue;
        }
        if (!hypothesis->ranked) {
            return false; /* it is new, or the best commit is */
        }
        queued++;
    }
    return session->status == SESSION_RUNNING && queued > REJECTIONS_PER_EDITION &&
           queued % REJECTIONS_PER_EDITION != 0;
}

/* Giving up early can lose a small gain, but never makes a false one. */
Decision patches_first_look(const Session *session, Decision decision)
{
    const GPtrArray *tested = session_under_test(session);
    const Hypothesis *alone = tested->len == 1 ? tested->pdata[0] : NULL;
    if (alone == NULL || alone->first_look_pairs == 0 || alone->retried) {
        return decision;
    }
    Decision first_look = decision;
    first_look.max_pairs = MAX(alone->first_look_pairs, decision.min_pairs);
    first_look.min_pairs = first_look.max_pairs;
    if (decision.rule != RULE_PAIRED || decision.max_pairs <= first_look.max_pairs ||
        verdict_fewest_pairs(&decision) > alone->first_look_pairs) {
        return decision;
    }
    const size_t count = session->candidate->work[PURPOSE_COMPARE].pairs->len;
    const Pair *pairs = (const Pair *)session->candidate->work[PURPOSE_COMPARE].pairs->data;
    if (count < first_look.max_pairs ||
        verdict_judge(&first_look, pairs, first_look.max_pairs).gain.estimate <=
            decision.min_gain) {
        decision.max_pairs = first_look.max_pairs;
    }
    return decision;
}

/* Changes to functions keep their order, since one may need another. The rest follow, best first:
 * of those that exclude each other, the one that is offered first is taken. */
static int in_retry_order(const void *a, const void *b)
{
    const Hypothesis *first = *(Hypothesis *const *)a;
    const Hypothesis *second = *(Hypothesis *const *)b;
    if (first->has_targets || second->has_targets) {
        return second->has_targets - first->has_targets;
    }
    return (first->gain < second->gain) - (first->gain > second->gain);
}

/* What a first look would give up gets no second one. */
static double least_gain_to_retry(const Session *session, const Hypothesis *hypothesis)
{
    return hypothesis->first_look_pairs > 0 ? session->rules.decision.min_gain : 0;
}

Step patches_retry_inconclusive(const Session *session)
{
    Step step = {.kind = STEP_APPLY, .is_retry = true, .hypotheses = arena_list(session->arena)};
    double ratio = 1;
    for (guint i = 0; i < session->hypotheses->len; i++) {
        Hypothesis *hypothesis = &g_array_index(session->hypotheses, Hypothesis, i);
        if (hypothesis->status == HYPOTHESIS_INCONCLUSIVE && !hypothesis->retried &&
            hypothesis->gain > least_gain_to_retry(session, hypothesis)) {
            g_ptr_array_add(step.hypotheses, hypothesis);
            ratio *= 1 + hypothesis->gain;
        }
    }
    g_ptr_array_sort(step.hypotheses, in_retry_order);
    const bool worth_it = ratio - 1 > session->rules.decision.min_gain;
    return worth_it && session->budget_left_ns > 0 ? step : STAGE_OVER;
}
