/* The order of a session's stages, and which patch comes next. */
#include "loop/stages.h"

#include <math.h>

/* Verifies and profiles the best revision, before anything is compared with it. */
static Step prepare_best(const Session *session)
{
    const Revision *best = session->best;
    if (best == session->baseline) {
        if (session->rules.has_verify) {
            FIRST(work_require(session, best, PURPOSE_VERIFY,
                               "`behavior.verify` fails on the baseline"));
        }
        FIRST(work_trace(session, best));
    }
    if (best->surveyed) {
        return STAGE_OVER;
    }
    const char *problem = work_trace_problem(session, best);
    if (problem == NULL) {
        return (Step){.kind = STEP_SURVEY, .revision = best};
    }
    Step step = {.kind = STEP_SKIP_SURVEY, .revision = best};
    if (best == session->baseline) {
        step.note =
            arena_printf(session->arena,
                         "No trace, so patches are judged on TPS and behavior alone: %s", problem);
    } else if (work_trace_problem(session, session->baseline) == NULL) {
        step.note = arena_printf(session->arena, "No trace of %.12s: %s", best->commit, problem);
    }
    return step;
}

/* An interrupted trial first, then of those that apply the highest expected gain, then the
 * oldest. */
static bool comes_before(const Hypothesis *a, const Hypothesis *b)
{
    if (a->has_candidate != b->has_candidate) {
        return a->has_candidate;
    }
    if (a->applies != b->applies) {
        return a->applies;
    }
    return fmax(a->expected_gain, 0) > fmax(b->expected_gain, 0);
}

static Step next_patch(const Session *session, bool only_insisted)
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
    Step step = {.kind = next->has_candidate ? STEP_RESUME_TRIAL : STEP_APPLY,
                 .hypotheses = arena_list(session->arena)};
    g_ptr_array_add(step.hypotheses, next);
    return step;
}

/* Gains too small to show one by one may show together. Each patch gets one such try. */
static Step retry_inconclusive(const Session *session)
{
    Step step = {.kind = STEP_APPLY, .is_retry = true, .hypotheses = arena_list(session->arena)};
    double ratio = 1;
    for (guint i = 0; i < session->hypotheses->len; i++) {
        Hypothesis *hypothesis = &g_array_index(session->hypotheses, Hypothesis, i);
        if (hypothesis->status == HYPOTHESIS_INCONCLUSIVE && !hypothesis->retried &&
            hypothesis->gain > 0) {
            g_ptr_array_add(step.hypotheses, hypothesis);
            ratio *= 1 + hypothesis->gain;
        }
    }
    const bool worth_it = ratio - 1 > session->rules.decision.min_gain;
    return worth_it && session->budget_left_ns > 0 ? step : STAGE_OVER;
}

static bool has_insisted_patch(const Session *session)
{
    return next_patch(session, true).kind != STEP_NONE;
}

static Step optimize(const Session *session)
{
    FIRST(baseline_next(session));
    if (session->candidate != NULL) {
        FIRST(trial_next(session));
        FIRST(final_next(session));
        return final_conclusion(session);
    }
    const bool near_target = session->best->tps >= session_target_tps(session);
    if (!near_target || session->best != session->baseline || has_insisted_patch(session)) {
        FIRST(prepare_best(session));
    }
    FIRST(next_patch(session, true));
    if (near_target || session->best->work[PURPOSE_FINAL].recorded) {
        FIRST(final_next(session));
        if (final_reaches_target(session)) {
            return final_conclusion(session);
        }
    }
    FIRST(next_patch(session, false));
    FIRST(retry_inconclusive(session));
    FIRST(final_next(session));
    return final_conclusion(session);
}

Step loop_next(const Session *session)
{
    if (session->busy) {
        return (Step){.kind = STEP_WAIT};
    }
    if (session->unpublished) {
        return (Step){.kind = STEP_PUBLISH};
    }
    if (session->status != SESSION_RUNNING) {
        return (Step){.kind = STEP_WAIT};
    }
    return session->kind == SESSION_COMPARE ? final_compare_only(session) : optimize(session);
}
