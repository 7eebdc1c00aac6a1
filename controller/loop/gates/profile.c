/* The gate that asks where a gain came from. It rejects nothing, but has a gain that it cannot
 * explain measured again. */
#include "loop/gates/gate.h"

static Finding judge(Trial *trial)
{
    const Session *session = trial->session;
    const Revision *candidate = trial->candidate;
    if (!trial->is_clear && candidate->work[PURPOSE_RECHECK].status == WORK_NONE) {
        return NOT_REACHED;
    }
    const GPtrArray *tested = session_under_test(session);
    const bool is_knob = tested->len == 1 && ((const Hypothesis *)tested->pdata[0])->search != NULL;
    if (!session_trial_has_targets(session) || is_knob) {
        const char *kind = session_trial_has_targets(session) ? "knob" : "tuning";
        trial->explanation = arena_printf(
            session->arena, "Judged on %s and behavior, since a %s has no target function.",
            session_goal_name(session), kind);
        return SKIPPED(arena_printf(session->arena, "A %s has no target function.", kind));
    }
    if (work_profile_problem(session, session->baseline) != NULL) {
        trial->explanation =
            arena_printf(session->arena, "Judged on %s and behavior, without a profile.",
                         session_goal_name(session));
        return SKIPPED("The baseline has no profile.");
    }
    NEED(PURPOSE_TRACE, work_profile(session, candidate));
    if (work_profile_problem(session, candidate) || work_profile_problem(session, session->best)) {
        trial->needs_recheck = true;
        trial->explanation = "There were no two profiles to compare.";
        return SKIPPED(trial->explanation);
    }
    if (candidate->movement == NULL) {
        return RUNNING(PURPOSE_TRACE, ((Step){.kind = STEP_EXAMINE,
                                              .verdict = trial->verdict,
                                              .fixed_duration = trial->fixed_duration}));
    }
    trial->explanation = candidate->movement;
    if (candidate->targets_fell) {
        return PASSED("The profile explains the gain.");
    }
    trial->needs_recheck = true;
    trial->reason = REASON_GAIN_ELSEWHERE;
    return (Finding){.outcome = GATE_UNSURE, .detail = "No target function explains the gain."};
}

const Gate profile_gate = {.name = "profile", .title = "Profile", .judge = judge};
