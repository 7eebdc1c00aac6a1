#include "store/session/assignments.h"

#include "store/session/searches.h"
#include "store/session/sessions.h"
#include "store/sql/db.h"

#define NEW_LEASE "now() + interval '10 seconds'"
/* Longer, so that another client can take over from one that was killed. */
#define NEW_ATTENDANCE "now() + interval '20 seconds'"
#define NEVER "'-infinity'"

const ProposerAssignment *assignments_find(Txn *txn, Arena *arena, const char *session, int number)
{
    Rows row =
        db_query(txn,
                 "SELECT a.hypothesis, coalesce(r.title, h.title) AS title, commit,"
                 "       concat('#', a.hypothesis, ' (' || place || ' of ' || size || ')') AS name,"
                 "       CASE WHEN is_repair THEN patch END AS patch, a.improves "
                 "FROM assignment a "
                 "JOIN hypothesis h ON (h.session, h.number) = (a.session, a.hypothesis) "
                 "JOIN revision v ON (v.session, v.number) = (a.session, a.revision) "
                 "LEFT JOIN proposal_race r ON (r.session, r.number) = (a.session, a.race) "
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
                           .name = arena_text(arena, rows_text(&row, "name")),
                           .title = arena_text(arena, rows_text(&row, "title")),
                           .commit = arena_text(arena, rows_text(&row, "commit")),
                           .failed_patch = arena_keep(arena, patch ? g_bytes_ref(patch) : NULL,
                                                      (GDestroyNotify)g_bytes_unref),
                           .improves = rows_bool(&row, "improves"),
                       });
}

void assignments_attend(Txn *txn, const char *session)
{
    sessions_lock(txn, session);
    db_query(txn,
             "UPDATE proposal_race r SET attended_until = " NEW_ATTENDANCE " "
             "WHERE session = $1 AND is_filling(r)",
             db_text(session));
}

void assignments_resume(Txn *txn, const char *session)
{
    sessions_lock(txn, session);
    db_query(txn,
             "UPDATE proposal_race r SET attended_until = CASE WHEN is_filling(r)"
             "    OR s.status = 'paused' AND attended_until > s.spent_at AND lacks_runs(r)"
             "    THEN " NEW_ATTENDANCE " ELSE " NEVER " END "
             "FROM session s WHERE s.id = $1 AND r.session = $1",
             db_text(session));
}

int assignments_held_by(Txn *txn, const char *session, uint64_t holder)
{
    Rows row = db_query(
        txn, "SELECT number FROM assignment a WHERE session = $1 AND holder = $2 AND is_held(a)",
        db_text(session), db_integer((int64_t)holder));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

static int begin_race(Txn *txn, const char *session, int lead, unsigned size,
                      unsigned max_proposals)
{
    Rows row = db_query(
        txn,
        "INSERT INTO proposal_race (session, number, size, hypothesis, title, detail, targets,"
        "                           max_proposals, attended_until) "
        "SELECT $1, (SELECT count(*) + 1 FROM proposal_race WHERE session = $1), $3, number, title,"
        "       detail, targets, $4, " NEW_ATTENDANCE " "
        "FROM hypothesis WHERE session = $1 AND number = $2 RETURNING number",
        db_text(session), db_integer(lead), db_integer(size), db_integer(max_proposals));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

int assignments_begin(Txn *txn, const char *session, const Opening *opening, uint64_t holder,
                      unsigned candidates, unsigned max_proposals)
{
    Rows allowed =
        db_query(txn, "SELECT FROM session s WHERE id = $1 AND may_spend(s)", db_text(session));
    if (!rows_next(&allowed)) {
        return 0;
    }
    db_query(txn,
             "UPDATE assignment a SET lease_until = " NEVER " "
             "WHERE session = $1 AND finished_at IS NULL AND NOT is_held(a)",
             db_text(session));
    const int race = opening->kind == OPENING_LEAD && candidates > 1
                         ? begin_race(txn, session, opening->number, candidates, max_proposals)
                         : opening->race;
    const bool improves = opening->kind == OPENING_NEAR_MISS;
    Rows row = db_query(
        txn,
        "INSERT INTO assignment (session, number, hypothesis, is_repair, improves, revision, "
        "holder,"
        "                        lease_until, race, place) "
        "SELECT id, (SELECT count(*) + 1 FROM assignment WHERE session = $1), $2, $3, $4, best, $5,"
        "       " NEW_LEASE ", $6::integer,"
        "       (SELECT min(place) FROM proposal_race r, free_places(r) place"
        "        WHERE (r.session, r.number) = ($1, $6::integer)) "
        "FROM session WHERE id = $1 RETURNING number",
        db_text(session), db_integer(opening->number),
        db_bool(improves || opening->kind == OPENING_FAILURE), db_bool(improves),
        db_integer((int64_t)holder), db_integer_if(race != 0, race));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

/* A near miss may be in a joint retry meanwhile. */
bool assignments_renew(Txn *txn, const char *session, int number)
{
    Rows row = db_query(txn,
                        "UPDATE assignment a SET lease_until = " NEW_LEASE " "
                        "FROM session s, hypothesis h "
                        "WHERE (a.session, a.number) = ($1, $2) AND s.id = $1 AND may_spend(s)"
                        "  AND (h.session, h.number) = ($1, a.hypothesis)"
                        "  AND (is_opening(h) OR a.race IS NOT NULL AND h.source = 'proposer'"
                        "       OR a.improves AND h.status IN ('pending', 'testing'))"
                        "  AND coalesce(proposals_made($1) < proposal_limit, true)"
                        "  AND a.lease_until > " NEVER " "
                        "RETURNING a.number",
                        db_text(session), db_integer(number));
    return rows_next(&row);
}

void assignments_give_back(Txn *txn, const char *session, int number)
{
    db_query(txn,
             "UPDATE assignment SET lease_until = " NEVER " WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number));
}

bool assignments_set_cost(Txn *txn, const char *session, int number, double dollars)
{
    Rows row = db_query(txn,
                        "UPDATE assignment SET cost_usd = $3 FROM session s "
                        "WHERE (session, number) = ($1, $2) AND s.id = $1 "
                        "RETURNING cost_limit IS NOT NULL AS has_cap",
                        db_text(session), db_integer(number), db_real(dollars));
    return rows_next(&row) && rows_bool(&row, "has_cap");
}

int assignments_add_search(Txn *txn, const char *session, int number, const Pb__Search *search)
{
    const int added = searches_add(txn, session, search);
    db_query(txn,
             "WITH run AS (UPDATE assignment SET made = coalesce(made, nullif($3, 0))"
             "             WHERE session = $1 AND number = $2 RETURNING race) "
             "UPDATE hypothesis SET family = run.race FROM run WHERE session = $1 AND number = $3",
             db_text(session), db_integer(number), db_integer(added));
    return added;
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
    Rows row =
        db_query(txn,
                 "SELECT count(*) AS failures FROM assignment WHERE session = $1 AND failed"
                 "  AND finished_at > ALL (SELECT finished_at FROM assignment WHERE session = $1"
                 "                         AND finished_at IS NOT NULL AND NOT failed)",
                 db_text(session));
    return rows_next(&row) ? (int)rows_integer(&row, "failures") : 0;
}

/* A lead that led to knobs makes way for their hypothesis. */
static void close_lead(Txn *txn, const char *session, int number, const char *why)
{
    db_query(txn,
             "UPDATE hypothesis h SET status = 'rejected',"
             "    source = CASE WHEN knobs IS NULL THEN 'proposer' ELSE source END,"
             "    reason = CASE WHEN knobs IS NULL THEN 'no_patch' ELSE 'dropped' END,"
             "    detail = coalesce('The proposer named knobs for it, which #' || knobs || ' "
             "searches.', $3) "
             "FROM assignment a, LATERAL (SELECT min(made) AS knobs FROM assignment o"
             "    WHERE o.session = $1 AND (o.number = $2 OR o.race = a.race)) named "
             "WHERE (a.session, a.number) = ($1, $2) AND (h.session, h.number) = ($1, a.hypothesis)"
             "  AND source = 'profile' AND status = 'pending'"
             "  AND NOT EXISTS (SELECT FROM proposal_race r"
             "                  WHERE (r.session, r.number) = ($1, a.race) AND is_filling(r))",
             db_text(session), db_integer(number), db_text(why));
}

bool assignments_end_empty(Txn *txn, const char *session, int number, const char *why)
{
    if (end(txn, session, number, false) == 0) {
        return false;
    }
    db_query(txn,
             "UPDATE hypothesis h SET detail = concat(detail, e'\\nNot ',"
             "    CASE WHEN a.improves THEN 'improved' ELSE 'repaired' END, ': ', $3::text) "
             "FROM assignment a WHERE (a.session, a.number) = ($1, $2) AND a.is_repair"
             "  AND (h.session, h.number) = ($1, a.hypothesis)",
             db_text(session), db_integer(number), db_text(why));
    close_lead(txn, session, number, why);
    return true;
}

/* The new fingerprint lets the next profile open the lead again, if it is still worth one. */
static bool take_leads_place(Txn *txn, const char *session, int lead, const Proposal *proposal,
                             const char *fingerprint)
{
    Rows row = db_query(
        txn,
        "UPDATE hypothesis SET source = 'proposer', fingerprint = $3, title = $4, patch = $5,"
        "    targets = $6, lead_targets = targets, stated_gain = $7, detail = NULL,"
        "    location = NULL, ranked_on = NULL, patch_commit = $8 "
        "WHERE session = $1 AND number = $2 AND source = 'profile' AND status = 'pending' "
        "RETURNING number",
        db_text(session), db_integer(lead), db_text(fingerprint), db_text(proposal->title),
        db_blob(proposal->patch), db_texts(proposal->targets), db_real(proposal->stated_gain),
        db_text(proposal->commit));
    return rows_next(&row);
}

int assignments_end_with(Txn *txn, const char *session, const ProposerAssignment *assignment,
                         const Proposal *proposal, const char *fingerprint)
{
    end(txn, session, assignment->number, false);
    const int number = take_leads_place(txn, session, assignment->hypothesis, proposal, fingerprint)
                           ? assignment->hypothesis
                           : hypotheses_add(txn, session, proposal, fingerprint, false);
    db_query(
        txn,
        "WITH a AS (UPDATE assignment SET made = $3 WHERE session = $1 AND number = $2"
        "           RETURNING *, is_repair AND NOT improves AS mends) "
        "UPDATE hypothesis h SET source = 'proposer', category = origin.category,"
        "    lead_targets = origin.lead_targets, expected_gain = origin.expected_gain,"
        "    race = a.race, family = CASE WHEN is_repair THEN origin.family ELSE a.race END,"
        "    improves = CASE WHEN a.improves THEN origin.number WHEN mends THEN origin.improves "
        "END,"
        "    repairs = CASE WHEN mends THEN origin.number END,"
        "    failures = CASE WHEN mends THEN origin.failures + 1 ELSE 0 END "
        "FROM a JOIN hypothesis origin ON (origin.session, origin.number) = ($1, a.hypothesis) "
        "WHERE (h.session, h.number) = ($1, $3)",
        db_text(session), db_integer(assignment->number), db_integer(number));
    return number;
}
