/* The order of a session's stages. */
#include "loop/stages.h"

/* Verifies and profiles the best revision, before anything is compared with it. */
static Step prepare_best(const Session *session)
{
    const Revision *best = session->best;
    if (best == session->baseline) {
        if (session->rules.has_verify) {
            FIRST(work_require(session, &best->work[PURPOSE_VERIFY],
                               "`behavior.verify` fails on the baseline"));
        }
        FIRST(work_profile(session, best));
    } else if (!best->surveyed && work_profile_problem(session, session->baseline) == NULL) {
        FIRST(work_profile(session, best)); /* what has no targets is accepted without one */
    }
    if (best->surveyed) {
        return STAGE_OVER;
    }
    const char *problem = work_profile_problem(session, best);
    if (problem == NULL) {
        return (Step){.kind = STEP_SURVEY, .revision = best};
    }
    Step step = {.kind = STEP_SKIP_SURVEY, .revision = best};
    if (best == session->baseline) {
        step.note = arena_printf(session->arena,
                                 "No profile, so patches are judged on %s and behavior alone: %s",
                                 session_goal_name(session), problem);
    } else if (work_profile_problem(session, session->baseline) == NULL) {
        step.note = arena_printf(session->arena, "No profile of %.12s: %s", best->commit, problem);
    }
    return step;
}

static bool has_insisted_patch(const Session *session)
{
    return patches_next(session, true).kind != STEP_NONE;
}

static bool needs_profile(const Session *session, bool near_target)
{
    if (session->best == session->baseline) {
        return !near_target || has_insisted_patch(session);
    }
    if (session->budget_left_ns <= 0) {
        return session->best->work[PURPOSE_TRACE_BUILD].status != WORK_NONE;
    }
    const Step next = patches_next(session, false);
    return near_target || next.kind == STEP_NONE ||
           ((const Hypothesis *)next.hypotheses->pdata[0])->has_targets;
}

static Step conclude(const Session *session)
{
    Verdict verdict;
    FIRST(final_next(session, &verdict));
    return final_conclusion(session, &verdict);
}

/* Over if fresh pairs do not bear out the target. */
static Step conclude_if_reached(const Session *session)
{
    Verdict verdict;
    FIRST(final_next(session, &verdict));
    return final_reaches_target(session, &verdict) ? final_conclusion(session, &verdict)
                                                   : STAGE_OVER;
}

/* It was built as a candidate. But `resume` sets a damaged build aside, this one or the baseline's,
 * and the new one must not bring other compilers in. */
static Step require_best_build(const Session *session)
{
    FIRST(work_require(session, &session->best->work[PURPOSE_BUILD],
                       "The accepted patches no longer build"));
    return work_require_same_compilers(session, &session->best->work[PURPOSE_BUILD]);
}

static Step optimize(const Session *session)
{
    FIRST(baseline_next(session));
    FIRST(require_best_build(session));
    if (session->candidate != NULL) {
        const Step trial = race_after(session, trial_next(session));
        Step step = trial.kind != STEP_NONE ? trial : conclude(session);
        step.gates = trial.gates;
        return step;
    }
    const bool near_target = session->best->tps >= session_target_tps(session);
    if (needs_profile(session, near_target)) {
        FIRST(prepare_best(session));
    }
    FIRST(race_before(session, patches_next(session, true)));
    if (near_target || session->best->work[PURPOSE_FINAL].recorded) {
        FIRST(conclude_if_reached(session));
    }
    FIRST(race_before(session, patches_next(session, false)));
    FIRST(patches_retry_grown(session));
    if (session->rules.knobs != NULL && !session->knobs_planned) {
        return (Step){.kind = STEP_PLAN_KNOBS};
    }
    if (session->rules.has_tunings && !session->tunings_planned) {
        return (Step){.kind = STEP_PLAN_TUNINGS};
    }
    FIRST(proposals_next(session));
    FIRST(patches_retry_inconclusive(session));
    return conclude(session);
}

static Step (*const KINDS[])(const Session *session) = {
    [SESSION_OPTIMIZE] = optimize,
    [SESSION_COMPARE] = final_compare_only,
    [SESSION_TRACK] = series_next,
    [SESSION_BISECT] = series_next,
};

Step loop_next(const Session *session)
{
    if (session_only_waits(session)) {
        return (Step){.kind = STEP_WAIT};
    }
    if (session->unpublished && !patches_defer_publishing(session)) {
        return (Step){.kind = STEP_PUBLISH};
    }
    if (session->status != SESSION_RUNNING) {
        return (Step){.kind = STEP_WAIT};
    }
    if (session->damage != NULL) {
        return (Step){
            .kind = STEP_FINISH, .status = SESSION_FAILED, .detail = session->damage->message};
    }
    if (session->busy) {
        FIRST(ahead_next(session));
        return (Step){.kind = STEP_WAIT};
    }
    FIRST(layouts_recover(session));
    return pool_spread(session, KINDS[session->kind](session));
}
