/* What other hosts can do while a session waits for its measure host. None of it decides anything:
 * the stages find the work done when they come to it, or it is thrown away. */
#include "loop/stages.h"

static Step order_ahead(const Session *session, const Revision *revision, Purpose purpose)
{
    const Work *work = &revision->work[purpose];
    if (work->status != WORK_NONE || work->busy) {
        return STAGE_OVER;
    }
    Step step = work_attempt(session, work);
    step.ahead = true;
    return step;
}

static Step trace_ahead(const Session *session, const Revision *revision)
{
    if (session->builds_elsewhere) {
        FIRST(order_ahead(session, revision, PURPOSE_TRACE_BUILD));
    }
    const Work *build = &revision->work[PURPOSE_TRACE_BUILD];
    if (session->traces_elsewhere && build->status == WORK_DONE) {
        FIRST(order_ahead(session, revision, PURPOSE_TRACE));
    }
    return STAGE_OVER;
}

/* Most candidates lose, so the next is built on the present best. If this one wins, that build is
 * outdated and its patch is applied again. */
static Step build_next_candidate(const Session *session)
{
    Step step = patches_next(session, false);
    if (step.kind == STEP_NONE || step.kind == STEP_RANK) {
        return step;
    }
    const Hypothesis *next = step.hypotheses->pdata[0];
    if (next->search != NULL && race_is_due(session, next)) {
        return STAGE_OVER;
    }
    if (next->candidate != NULL) {
        step = order_ahead(session, next->candidate, PURPOSE_BUILD);
        step.subject = arena_printf(session->arena, "#%d %s", next->number, next->title);
        return step;
    }
    step.ahead = true;
    return step.kind == STEP_APPLY && !next->applied_ahead ? step : STAGE_OVER;
}

static Step while_the_baseline_is_measured(const Session *session)
{
    if (session->rules.has_verify && session->builds_elsewhere) {
        FIRST(order_ahead(session, session->baseline, PURPOSE_VERIFY));
    }
    return trace_ahead(session, session->baseline);
}

static Step while_the_candidate_is_measured(const Session *session)
{
    if (session->builds_elsewhere) {
        FIRST(build_next_candidate(session));
    }
    if (work_profile_problem(session, session->baseline) == NULL &&
        session_trial_has_targets(session)) {
        FIRST(trace_ahead(session, session->candidate));
    }
    return STAGE_OVER;
}

Step ahead_next(const Session *session)
{
    if (session->kind != SESSION_OPTIMIZE) {
        const Revision *next = session->entry.next;
        return next != NULL && session->builds_elsewhere &&
                       session->candidate->work[PURPOSE_COMPARE].busy
                   ? order_ahead(session, next, PURPOSE_BUILD)
                   : STAGE_OVER;
    }
    if (session->baseline->work[PURPOSE_BASELINE].busy) {
        return while_the_baseline_is_measured(session);
    }
    if (session->candidate != NULL && session->candidate->work[PURPOSE_COMPARE].busy) {
        return while_the_candidate_is_measured(session);
    }
    return STAGE_OVER;
}
