/* Makes the candidate of one hypothesis, or of several on a retry, and starts its trial. */
#include "dispatch/steps/candidate.h"
#include "store/session/memory.h"
#include "store/session/parents.h"
#include "store/session/revisions.h"

typedef struct {
    Candidate candidate;
    const GPtrArray *offered; /* of Proposal */
    const Memory *memory;     /* of the rejection that makes it needless, or NULL */
} Applying;

/* Leaves the patch out after all, if it was rejected on the same code before. */
static bool consult_memory(Applying *applying, GError **error)
{
    Candidate *candidate = &applying->candidate;
    const Turn *turn = candidate->turn;
    if (candidate->taken->len == 0 || turn->step.is_retry) {
        return true;
    }
    const Proposal *proposal = candidate->taken->pdata[0];
    g_autoptr(Txn) txn = turn_read(turn);
    const Memory *memory = applying->memory =
        memory_recall(txn, turn->arena, turn->session->id, proposal->number, candidate->experiment);
    if (memory != NULL) {
        g_ptr_array_set_size(candidate->taken, 0);
        candidate->reason = memory->reason;
        candidate->detail = arena_printf(
            turn->arena,
            "Not measured again: it was rejected on the same code as #%d of session %s, and "
            "`perfctl resume %s --retest` overrules that. %s",
            memory->number, memory->session, turn->session->id, memory->detail);
    }
    return txn_commit(txn, error);
}

static void announce(const Candidate *candidate, Txn *txn)
{
    const Turn *turn = candidate->turn;
    if (turn->step.is_retry) {
        for (guint i = 0; i < candidate->taken->len; i++) {
            const Proposal *proposal = candidate->taken->pdata[i];
            turn_say(turn, txn, "%s #%d %s", i == 0 ? "Trying once more" : "  together with",
                     proposal->number, proposal->title);
        }
        return;
    }
    turn_announce_trial(turn, txn, turn->step.hypotheses->pdata[0]);
}

static void store_refusal(const Applying *applying, Txn *txn)
{
    const Candidate *candidate = &applying->candidate;
    const Turn *turn = candidate->turn;
    const char *id = turn->session->id;
    const Proposal *proposal = applying->offered->pdata[0];
    hypotheses_reject(txn, id, proposal->number, candidate->reason, candidate->detail);
    if (applying->memory != NULL) {
        memory_note_recalled(txn, id, proposal->number, applying->memory);
    } else {
        hypotheses_set_gates(txn, id, proposal->number, 0,
                             loop_refused_gates(turn->session, candidate->detail));
    }
    turn_say(turn, txn, "  rejected (%s): %s", reason_names[candidate->reason], candidate->detail);
    parents_requeue_children(txn, id);
}

static void start_trial(const Applying *applying, Txn *txn)
{
    const Candidate *candidate = &applying->candidate;
    const Turn *turn = candidate->turn;
    const char *id = turn->session->id;
    for (guint i = 0; turn->step.is_retry && i < applying->offered->len; i++) {
        hypotheses_mark_retried(txn, id, ((const Proposal *)applying->offered->pdata[i])->number);
    }
    announce(candidate, txn);
    const int revision = candidate_store(candidate, txn);
    if (candidate->taken->len > 0) {
        memory_count_trials(txn, id, revision);
    } else if (!turn->step.is_retry) {
        store_refusal(applying, txn);
    }
    for (guint i = 0; i < candidate->taken->len; i++) {
        hypotheses_start_trial(txn, id, ((const Proposal *)candidate->taken->pdata[i])->number,
                               revision);
    }
}

/* A patch that is left out now is judged when its turn comes, on what is then the best. */
static void store_ahead(const Applying *applying, Txn *txn)
{
    ahead_note_applied(txn, applying->candidate.turn->session->id,
                       ((const Proposal *)applying->offered->pdata[0])->number,
                       candidate_store(&applying->candidate, txn));
}

bool step_apply(const Turn *turn, GError **error)
{
    Applying applying = {.candidate = candidate_new(turn, turn_mirror(turn, error))};
    if (applying.candidate.mirror == NULL) {
        return false;
    }
    g_autoptr(Txn) reading = turn_read(turn);
    const Authorship authorship = turn_authorship(turn, reading);
    applying.offered = turn_proposals(turn, reading, turn->step.hypotheses);
    bool is_made = txn_commit(reading, error);
    g_clear_pointer(&reading, txn_free);
    for (guint i = 0; is_made && i < applying.offered->len; i++) {
        is_made = candidate_take(&applying.candidate, applying.offered->pdata[i], error);
    }
    if (!is_made || !candidate_commit(&applying.candidate, &authorship, error) ||
        !consult_memory(&applying, error)) {
        return false;
    }
    g_autoptr(Txn) txn = turn_write(turn);
    (turn->step.ahead ? store_ahead : start_trial)(&applying, txn);
    return txn_commit(txn, error);
}
