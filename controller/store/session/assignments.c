#include "store/session/assignments.h"

#include "store/session/sessions.h"
#include "store/sql/db.h"

#define NEW_LEASE "now() + interval '10 seconds'"

const ProposerAssignment *assignments_find(Txn *txn, Arena *arena, const char *session, int number)
{
    Rows row = db_query(txn,
                        "SELECT a.hypothesis, title, commit,"
                        "       CASE WHEN is_repair THEN patch END AS patch "
                        "FROM assignment a "
                        "JOIN hypothesis h ON (h.session, h.number) = (a.session, a.hypothesis) "
                        "JOIN revision v ON (v.session, v.number) = (a.session, a.revision) "
                        "WHERE a.session = $1 AND a.number = $2",
                        db_text(session), db_integer(number));
    if (!rows_next(&row)) {
        error_set(txn_error(txn), ERROR_INPUT, "session %s has no assignment %d", session, number);
        return NULL;
    }
    GBytes *patch = rows_bytes(&row, "patch");
    return arena_value(arena, ProposerAssignment,
                       {
                           .number = number,
                           .hypothesis = (int)rows_integer(&row, "hypothesis"),
                           .title = arena_text(arena, rows_text(&row, "title")),
                           .commit = arena_text(arena, rows_text(&row, "commit")),
                           .failed_patch = arena_keep(arena, patch ? g_bytes_ref(patch) : NULL,
                                                      (GDestroyNotify)g_bytes_unref),
                       });
}

int assignments_take(Txn *txn, const char *session, uint64_t holder, bool *is_new)
{
    sessions_lock(txn, session);
    Rows held = db_query(txn,
                         "SELECT number, holder = $2 AS own FROM assignment a "
                         "WHERE session = $1 AND is_held(a)",
                         db_text(session), db_integer((int64_t)holder));
    *is_new = false;
    if (rows_next(&held)) {
        return rows_bool(&held, "own") ? (int)rows_integer(&held, "number") : 0;
    }
    Rows row = db_query(
        txn,
        "INSERT INTO assignment (session, number, hypothesis, is_repair, revision, holder,"
        "                        lease_until) "
        "SELECT id, (SELECT count(*) + 1 FROM assignment WHERE session = $1), h.number,"
        "       h.patch IS NOT NULL, best, $2, " NEW_LEASE " "
        "FROM session s JOIN hypothesis h ON (h.session, h.number) = (id, awaited_hypothesis) "
        "WHERE id = $1 AND awaits = 'proposer' AND may_spend(s) RETURNING number",
        db_text(session), db_integer((int64_t)holder));
    *is_new = rows_next(&row);
    return *is_new ? (int)rows_integer(&row, "number") : 0;
}

bool assignments_renew(Txn *txn, const char *session, int number)
{
    sessions_lock(txn, session);
    Rows row = db_query(txn,
                        "UPDATE assignment a SET lease_until = " NEW_LEASE " "
                        "FROM session s, hypothesis h "
                        "WHERE (a.session, a.number) = ($1, $2) AND s.id = $1 AND may_spend(s)"
                        "  AND (h.session, h.number) = ($1, a.hypothesis) AND is_opening(h)"
                        "  AND coalesce(proposals_made($1) < proposal_limit, true)"
                        "  AND a.number = (SELECT count(*) FROM assignment WHERE session = $1) "
                        "RETURNING a.number",
                        db_text(session), db_integer(number));
    return rows_next(&row);
}

void assignments_give_back(Txn *txn, const char *session, int number)
{
    db_query(txn, "UPDATE assignment SET lease_until = now() WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number));
}

/* Gives its hypothesis, or 0 if it had ended. */
static int end(Txn *txn, const char *session, int number, bool failed)
{
    Rows row = db_query(txn,
                        "UPDATE assignment SET finished_at = now(), failed = $3 "
                        "WHERE session = $1 AND number = $2 AND finished_at IS NULL "
                        "RETURNING hypothesis",
                        db_text(session), db_integer(number), db_bool(failed));
    return rows_next(&row) ? (int)rows_integer(&row, "hypothesis") : 0;
}

int assignments_end_failed(Txn *txn, const char *session, int number)
{
    if (end(txn, session, number, true) == 0) {
        return 0;
    }
    Rows row = db_query(txn,
                        "SELECT count(*) AS failures FROM assignment WHERE session = $1 AND failed"
                        "  AND number > ALL (SELECT number FROM assignment WHERE session = $1"
                        "                    AND finished_at IS NOT NULL AND NOT failed)",
                        db_text(session));
    return rows_next(&row) ? (int)rows_integer(&row, "failures") : 0;
}

bool assignments_end_empty(Txn *txn, const char *session, int number, const char *why)
{
    const int hypothesis = end(txn, session, number, false);
    db_query(txn,
             "UPDATE hypothesis SET detail = concat(detail, e'\\nNot repaired: ', $3::text) "
             "WHERE session = $1 AND number = $2 AND status = 'rejected' AND patch IS NOT NULL",
             db_text(session), db_integer(hypothesis), db_text(why));
    db_query(txn,
             "UPDATE hypothesis SET source = 'proposer', status = 'rejected', reason = 'no_patch',"
             "                      detail = $3 "
             "WHERE session = $1 AND number = $2 AND source = 'profile' AND status = 'pending'",
             db_text(session), db_integer(hypothesis), db_text(why));
    return hypothesis != 0;
}

int assignments_end_with(Txn *txn, const char *session, const ProposerAssignment *assignment,
                         const Proposal *proposal, const char *fingerprint)
{
    end(txn, session, assignment->number, false);
    /* The new fingerprint lets the next profile open the lead again, if it is still worth one. */
    Rows lead = db_query(
        txn,
        "UPDATE hypothesis SET source = 'proposer', fingerprint = $3, title = $4, patch = $5,"
        "    targets = $6, lead_targets = targets, stated_gain = $7, detail = NULL,"
        "    location = NULL, ranked_on = NULL, patch_commit = $8 "
        "WHERE session = $1 AND number = $2 AND source = 'profile' AND status = 'pending' "
        "RETURNING number",
        db_text(session), db_integer(assignment->hypothesis), db_text(fingerprint),
        db_text(proposal->title), db_blob(proposal->patch), db_texts(proposal->targets),
        db_real(proposal->stated_gain), db_text(proposal->commit));
    if (rows_next(&lead)) {
        return assignment->hypothesis;
    }
    const int number = hypotheses_add(txn, session, proposal, fingerprint, false);
    db_query(
        txn,
        "UPDATE hypothesis h SET source = 'proposer', category = origin.category,"
        "    lead_targets = origin.lead_targets,"
        "    repairs = CASE WHEN $4 THEN origin.number END,"
        "    failures = CASE WHEN $4 THEN origin.failures + 1 ELSE 0 END "
        "FROM hypothesis origin "
        "WHERE (h.session, h.number) = ($1, $2) AND (origin.session, origin.number) = ($1, $3)",
        db_text(session), db_integer(number), db_integer(assignment->hypothesis),
        db_bool(assignment->failed_patch != NULL));
    return number;
}
