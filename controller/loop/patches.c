/* Which patch comes next. */
#include "loop/stages.h"

#include <math.h>

enum {
    REJECTIONS_PER_EDITION = 10
};

/* Patches before tunings. An interrupted trial first, then one that was built ahead, then of those
 * that apply the highest expected gain, then the oldest. */
static bool comes_before(const Hypothesis *a, const Hypothesis *b)
{
    if ((a->tuning != NULL) != (b->tuning != NULL)) {
        return a->tuning == NULL;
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
        if (hypothesis->status != HYPOTHESIS_PENDING || hypothesis->tuning != NULL) {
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

/* Of tunings that exclude each other, the one that is offered first is taken. */
static int patches_then_best_tunings(const void *a, const void *b)
{
    const Hypothesis *first = *(Hypothesis *const *)a;
    const Hypothesis *second = *(Hypothesis *const *)b;
    if (first->tuning == NULL || second->tuning == NULL) {
        return (first->tuning != NULL) - (second->tuning != NULL);
    }
    return (first->gain < second->gain) - (first->gain > second->gain);
}

Step patches_retry_inconclusive(const Session *session)
{
    Step step = {.kind = STEP_APPLY, .is_retry = true, .hypotheses = arena_list(session->arena)};
    double ratio = 1;
    for (guint i = 0; i < session->hypotheses->len; i++) {
        Hypothesis *hypothesis = &g_array_index(session->hypotheses, Hypothesis, i);
        if (hypothesis->status == HYPOTHESIS_INCONCLUSIVE && !hypothesis->retried &&
            hypothesis->gain >
                (hypothesis->tuning != NULL ? session->rules.decision.min_gain : 0)) {
            g_ptr_array_add(step.hypotheses, hypothesis);
            ratio *= 1 + hypothesis->gain;
        }
    }
    g_ptr_array_sort(step.hypotheses, patches_then_best_tunings);
    const bool worth_it = ratio - 1 > session->rules.decision.min_gain;
    return worth_it && session->budget_left_ns > 0 ? step : STAGE_OVER;
}
