/* Asking for patches: from the proposer, for one opening at a time, or from whoever is there. */
#include "loop/stages.h"

#include <math.h>

/* A mistake in the making can be repaired. A patch that works but does not help cannot. */
static bool deserves_repair(const Session *session, const Opening *opening)
{
    const Reason reason = opening->reason;
    return opening->failures < session->rules.proposer->retries &&
           (reason == REASON_SECRET || reason == REASON_BUILD_FAILED ||
            reason == REASON_BEHAVIOR_CHANGED || reason == REASON_VERIFY_FAILED ||
            reason == REASON_RUN_FAILED || reason == REASON_TIMEOUT || reason == REASON_UNSAFE);
}

/* A lead expects half of its share. One whose whole share is too small to accept is left alone. */
static bool is_worth_a_run(const Session *session, const Opening *opening)
{
    return opening->is_rejected ? deserves_repair(session, opening)
                                : !(2 * opening->expected_gain < session->rules.decision.min_gain);
}

static bool comes_before(const Opening *a, const Opening *b)
{
    if (a->is_rejected != b->is_rejected) {
        return a->is_rejected;
    }
    return fmax(a->expected_gain, 0) > fmax(b->expected_gain, 0);
}

static const Opening *best_opening(const Session *session)
{
    const GArray *openings = session->rules.proposer != NULL ? session->openings.list : NULL;
    const Opening *best = NULL;
    for (guint i = 0; openings != NULL && i < openings->len; i++) {
        const Opening *opening = &g_array_index(openings, Opening, i);
        if (is_worth_a_run(session, opening) && (best == NULL || comes_before(opening, best))) {
            best = opening;
        }
    }
    return best;
}

static bool has_proposals_left(const Session *session)
{
    const Openings *openings = &session->openings;
    return openings->proposals < (openings->proposal_limit >= 0
                                      ? (unsigned)openings->proposal_limit
                                      : session->rules.proposer->max_proposals);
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
    const Opening *opening = best_opening(session);
    if (opening != NULL && has_proposals_left(session)) {
        return await(session, AWAITS_PROPOSER, opening->number, NULL);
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
    if (has_opening && !has_proposals_left(session)) {
        return arena_printf(session->arena,
                            "Leads are left, but the proposer may have no more than its %u run%s; "
                            "`perfctl resume %s --max-proposals N` allows more.",
                            session->openings.proposals,
                            session->openings.proposals == 1 ? "" : "s", session->id);
    }
    return has_opening || session->openings.waits_for_patches
               ? arena_printf(session->arena, "The budget ran out; `perfctl resume %s` goes on.",
                              session->id)
               : NULL;
}
