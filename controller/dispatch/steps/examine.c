/* Compares the candidate's profile with the best revision's. */
#include "dispatch/steps/turn.h"

#include "loop/gates/movement.h"
#include "store/session/revisions.h"

static const char *const *read_targets(const Turn *turn, GError **error)
{
    g_autoptr(Txn) txn = turn_read(turn);
    const GPtrArray *proposals = turn_proposals(turn, txn, session_under_test(turn->session));
    return txn_commit(txn, error) ? turn_targets(turn, proposals) : NULL;
}

bool step_examine(const Turn *turn, GError **error)
{
    const Session *session = turn->session;
    const char *const *targets = read_targets(turn, error);
    const Survey *before = targets != NULL ? turn_survey(turn, session->best, error) : NULL;
    const Survey *after = before != NULL ? turn_survey(turn, session->candidate, error) : NULL;
    if (after == NULL) {
        return false;
    }
    const Movement movement =
        movement_judge(turn->arena, &(MovementEvidence){
                                        .before = {before->samples, before->traced},
                                        .after = {after->samples, after->traced},
                                        .targets = targets,
                                        .gain = turn->step.verdict.gain.estimate,
                                        .fixed_duration = turn->step.fixed_duration,
                                    });
    g_autoptr(Txn) txn = turn_write(turn);
    revisions_set_movement(txn, session->id, session->candidate->number, movement.targets_fell,
                           movement.explanation);
    hypotheses_set_self_times(txn, session->id, movement.self_before_ns, movement.self_after_ns);
    return txn_commit(txn, error);
}
