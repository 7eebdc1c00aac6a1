/* Which hypothesis comes next, and how much of a chance it gets. */
#include "loop/stages.h"

#include <math.h>

enum {
    REJECTIONS_PER_EDITION = 10
};

/* By this factor the best must have sped up since a patch's last trial, for it to get another. */
static const double GROWTH_FOR_RETRY = 1.25;

static bool has_begun(const Hypothesis *hypothesis)
{
    return hypothesis->candidate != NULL ||
           (hypothesis->entrants != NULL && hypothesis->entrants->len > 0);
}

/* By priority. Within one, an interrupted trial first, then one that was built ahead, then of those
 * that apply the highest expected gain, then the oldest. */
static bool comes_before(const Hypothesis *a, const Hypothesis *b)
{
    if (a->priority != b->priority) {
        return a->priority > b->priority;
    }
    if (has_begun(a) != has_begun(b)) {
        return has_begun(a);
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
        if (hypothesis->status != HYPOTHESIS_PENDING || hypothesis->awaits_rivals ||
            (only_insisted && !hypothesis->insisted)) {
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

/* 0 unless all that are tested have one. */
static unsigned first_look_of_trial(const Session *session)
{
    const GPtrArray *tested = session_under_test(session);
    unsigned pairs = 0;
    for (guint i = 0; i < tested->len; i++) {
        const unsigned own = ((const Hypothesis *)tested->pdata[i])->first_look_pairs;
        pairs = i == 0 ? own : MIN(pairs, own);
    }
    return pairs;
}

/* That verdict is worth a few more pairs, since it is remembered. */
static bool shows_no_gain_by(const Decision *decision, const Pair *pairs, unsigned count,
                             unsigned limit)
{
    Decision so_far = *decision;
    so_far.min_pairs = so_far.max_pairs = count;
    const Verdict verdict = verdict_judge(&so_far, pairs, count);
    const double distance = decision->min_gain - verdict.gain.estimate;
    return verdict.kind != VERDICT_NO_GAIN && distance > 0 &&
           verdict_pairs_needed(decision, verdict.noise, distance) <= limit;
}

unsigned patches_most_pairs(const Session *session, const Decision *decision)
{
    const unsigned first_look = first_look_of_trial(session);
    if (first_look == 0 || decision->rule != RULE_PAIRED) {
        return decision->max_pairs;
    }
    const GArray *measured = session->candidate->work[PURPOSE_COMPARE].pairs;
    const Pair *pairs = (const Pair *)measured->data;
    const unsigned step = (first_look + 1) / 2;
    for (unsigned look = MAX(step, verdict_fewest_pairs(decision)); look < decision->max_pairs;
         look += MAX(step, look / 2)) {
        if (measured->len < look ||
            (verdict_is_hopeless(decision, pairs, look) &&
             (look >= first_look || !shows_no_gain_by(decision, pairs, look, first_look + step)))) {
            return look;
        }
    }
    return decision->max_pairs;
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

Step patches_retry_grown(const Session *session)
{
    for (guint i = 0; session->budget_left_ns > 0 && i < session->hypotheses->len; i++) {
        Hypothesis *hypothesis = &g_array_index(session->hypotheses, Hypothesis, i);
        if (hypothesis->status == HYPOTHESIS_INCONCLUSIVE && hypothesis->has_targets &&
            hypothesis->growth >= GROWTH_FOR_RETRY) {
            Step step = {.kind = STEP_APPLY, .is_retry = true};
            step.hypotheses = arena_list(session->arena);
            g_ptr_array_add(step.hypotheses, hypothesis);
            return step;
        }
    }
    return STAGE_OVER;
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
