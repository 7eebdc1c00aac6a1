/* Asking for patches: from the proposer, or from whoever is there. */
#include "loop/stages.h"

#include <math.h>

/* A mistake in the making can be repaired. A patch that works but does not help cannot. */
static bool deserves_repair(const Pb__Proposer *proposer, const Opening *opening)
{
    const Reason reason = opening->reason;
    return opening->failures < proposer->retries &&
           (reason == REASON_SECRET || reason == REASON_BUILD_FAILED ||
            reason == REASON_BEHAVIOR_CHANGED || reason == REASON_VERIFY_FAILED ||
            reason == REASON_RUN_FAILED || reason == REASON_TIMEOUT || reason == REASON_UNSAFE);
}

/* A lead expects half of its share. One whose whole share is too small to accept is left alone. */
static bool is_worth_a_run(const Pb__Proposer *proposer, double min_gain, const Opening *opening)
{
    if (opening->kind == OPENING_FAILURE) {
        return deserves_repair(proposer, opening);
    }
    return opening->kind == OPENING_RACE || !(2 * opening->expected_gain < min_gain);
}

static bool comes_before(const Opening *a, const Opening *b)
{
    if (a->kind != b->kind && MAX(a->kind, b->kind) > OPENING_NEAR_MISS) {
        return a->kind > b->kind;
    }
    return fmax(a->expected_gain, 0) > fmax(b->expected_gain, 0);
}

static const Opening *best_of(const Openings *openings, const Pb__Proposer *proposer,
                              double min_gain)
{
    const GArray *list = proposer != NULL ? openings->list : NULL;
    const Opening *best = NULL;
    for (guint i = 0; list != NULL && i < list->len; i++) {
        const Opening *opening = &g_array_index(list, Opening, i);
        if (is_worth_a_run(proposer, min_gain, opening) &&
            (best == NULL || comes_before(opening, best))) {
            best = opening;
        }
    }
    return best;
}

static const Opening *best_opening(const Session *session)
{
    return best_of(&session->openings, session->rules.proposer, session->rules.decision.min_gain);
}

unsigned proposals_left(const Openings *openings, const Pb__Proposer *proposer)
{
    const unsigned limit = openings->proposal_limit >= 0 ? (unsigned)openings->proposal_limit
                                                         : proposer->max_proposals;
    return openings->is_over_cost ? 0 : limit - MIN(limit, openings->proposals + openings->at_work);
}

const Opening *proposals_choose(const Openings *openings, const Pb__Proposer *proposer,
                                double min_gain, Outlook outlook)
{
    const Opening *best = best_of(openings, proposer, min_gain);
    if (best == NULL || best->lacks_profile || openings->at_work >= proposer->parallel ||
        proposals_left(openings, proposer) == 0) {
        return NULL;
    }
    const bool is_awaited = openings->awaits == AWAITS_PROPOSER;
    const bool may_be_useless = outlook.hoped_tps >= outlook.target_tps;
    if (best->kind == OPENING_RACE) {
        return is_awaited || (outlook.is_testing && !may_be_useless) ? best : NULL;
    }
    return !may_be_useless && (is_awaited || (proposer->parallel > 1 && outlook.is_testing)) ? best
                                                                                             : NULL;
}

static Step profile_near_miss(const Session *session, const Opening *opening)
{
    Step step = work_profile(session, opening->revision);
    step.hypotheses = arena_list(session->arena); /* names the task */
    g_ptr_array_add(step.hypotheses,
                    arena_value(session->arena, Hypothesis,
                                {.number = opening->number, .title = opening->title}));
    return step;
}

static Step await(const Session *session, Awaited awaited, int hypothesis, const char *announcement)
{
    if (session->openings.awaits == awaited && session->openings.awaited_hypothesis == hypothesis) {
        return (Step){.kind = STEP_WAIT};
    }
    return (Step){.kind = STEP_AWAIT,
                  .awaited = awaited,
                  .awaited_hypothesis = hypothesis,
                  .announcement = announcement};
}

Step proposals_next(const Session *session)
{
    if (session->budget_left_ns <= 0) {
        return STAGE_OVER;
    }
    const Openings *openings = &session->openings;
    const Opening *opening = best_opening(session);
    if (opening != NULL && proposals_left(openings, session->rules.proposer) > 0) {
        if (opening->revision != NULL) {
            FIRST(profile_near_miss(session, opening));
        }
        return await(session, AWAITS_PROPOSER, opening->number, NULL);
    }
    if (openings->at_work > 0 || openings->is_filling) {
        return await(session, AWAITS_PROPOSER, 0, NULL);
    }
    if (session->openings.waits_for_patches) {
        return await(session, AWAITS_PATCHES, 0,
                     arena_printf(session->arena,
                                  "Waiting for patches: `perfctl hypothesis add --session %s FILE` "
                                  "gives one, and `perfctl finish %s` ends the session.",
                                  session->id, session->id));
    }
    return STAGE_OVER;
}

const char *proposals_why_none(const Session *session)
{
    const bool has_opening = best_opening(session) != NULL;
    if (has_opening && session->openings.is_over_cost) {
        return arena_printf(
            session->arena,
            "Leads are left, but the proposer has cost $%.2f, which reaches its cap; "
            "`perfctl resume %s --max-cost DOLLARS` allows more.",
            session->openings.cost, session->id);
    }
    if (has_opening && session->openings.at_work == 0 &&
        proposals_left(&session->openings, session->rules.proposer) == 0) {
        return arena_printf(session->arena,
                            "Leads are left, but the proposer may have no more than its %u run%s; "
                            "`perfctl resume %s --max-proposals N` allows more.",
                            session->openings.proposals,
                            session->openings.proposals == 1 ? "" : "s", session->id);
    }
    return has_opening || session->openings.at_work > 0 || session->openings.waits_for_patches
               ? arena_printf(session->arena, "The budget ran out; `perfctl resume %s` goes on.",
                              session->id)
               : NULL;
}
