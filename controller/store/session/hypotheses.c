#include "store/session/hypotheses.h"

#include "store/sql/db.h"

int hypotheses_find(Txn *txn, const char *session, const char *fingerprint)
{
    Rows row =
        db_query(txn, "SELECT number FROM hypothesis WHERE session = $1 AND fingerprint = $2",
                 db_text(session), db_text(fingerprint));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

int hypotheses_add(Txn *txn, const char *session, const Proposal *proposal, const char *fingerprint,
                   bool insisted)
{
    Rows row = db_query(
        txn,
        "INSERT INTO hypothesis (session, number, fingerprint, source, title, patch_name,"
        "                        patch, targets, stated_gain, insisted, patch_commit) "
        "VALUES ($1, next_hypothesis($1), $2, 'patch', $3, $4, $5, $6, $7, $8, $9) "
        "RETURNING number",
        db_text(session), db_text(fingerprint), db_text(proposal->title),
        db_text(proposal->file_name), db_blob(proposal->patch), db_texts(proposal->targets),
        db_real(proposal->stated_gain), db_bool(insisted), db_text(proposal->commit));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

static Proposal *read_proposal(Txn *txn, Arena *arena, const char *session, int number)
{
    Proposal *proposal =
        arena_value(arena, Proposal, {.number = number, .parents = arena_list(arena)});
    Rows row =
        db_query(txn,
                 "SELECT title, patch_name, coalesce(patch, '') AS patch, patch_commit, message,"
                 "       to_json(settings) AS settings, stated_gain, applies,"
                 "       array_to_string(targets, e'\\n') AS targets "
                 "FROM hypothesis WHERE session = $1 AND number = $2",
                 db_text(session), db_integer(number));
    if (rows_next(&row)) {
        proposal->title = arena_text(arena, rows_text(&row, "title"));
        proposal->file_name = arena_text(arena, rows_text(&row, "patch_name"));
        proposal->patch = arena_keep(arena, g_bytes_ref(rows_bytes(&row, "patch")),
                                     (GDestroyNotify)g_bytes_unref);
        proposal->commit = arena_text(arena, rows_text(&row, "patch_commit"));
        proposal->targets = arena_keep(arena, g_strsplit(rows_text(&row, "targets"), "\n", -1),
                                       (GDestroyNotify)g_strfreev);
        proposal->stated_gain = rows_real(&row, "stated_gain");
        proposal->applies = rows_bool(&row, "applies");
        proposal->settings = rows_json_texts(&row, "settings", arena);
        proposal->message = arena_text(arena, rows_text(&row, "message"));
    }
    return proposal;
}

Proposal *hypotheses_proposal(Txn *txn, Arena *arena, const char *session, int number)
{
    Proposal *proposal = read_proposal(txn, arena, session, number);
    Rows row = db_query(txn,
                        "SELECT p.number FROM hypothesis h JOIN hypothesis p"
                        "    ON p.session = $1 AND p.number = ANY (h.parents) AND is_lent(p) "
                        "WHERE (h.session, h.number) = ($1, $2) "
                        "ORDER BY array_position(h.parents, p.number)",
                        db_text(session), db_integer(number));
    while (rows_next(&row)) {
        g_ptr_array_add(proposal->parents,
                        read_proposal(txn, arena, session, (int)rows_integer(&row, "number")));
    }
    return proposal;
}

void hypotheses_set_commit(Txn *txn, const char *session, const Proposal *proposal)
{
    db_query(txn, "UPDATE hypothesis SET patch_commit = $3 WHERE session = $1 AND number = $2",
             db_text(session), db_integer(proposal->number), db_text(proposal->commit));
}

void hypotheses_set_rank(Txn *txn, const char *session, const Proposal *proposal,
                         double expected_gain, double self_ns)
{
    db_query(
        txn,
        "UPDATE hypothesis SET targets = $3, expected_gain = $4, applies = $5,"
        "    self_before_ns = $6::float8, ranked_on = (SELECT best FROM session WHERE id = $1) "
        "WHERE session = $1 AND number = $2",
        db_text(session), db_integer(proposal->number), db_texts(proposal->targets),
        db_real(expected_gain), db_bool(proposal->applies), db_real(self_ns));
}

static void set_lead(Txn *txn, const char *session, const Lead *lead, bool may_add)
{
    if (may_add) {
        db_query(txn,
                 "INSERT INTO hypothesis (session, number, fingerprint, source, title, category) "
                 "VALUES ($1, next_hypothesis($1), 'lead ' || $2, 'profile', $3, $4) "
                 "ON CONFLICT DO NOTHING",
                 db_text(session), db_text(lead->key), db_text(lead->title),
                 db_text(lead->category));
    }
    db_query(txn,
             "UPDATE hypothesis SET detail = $3, targets = $4, location = $5, expected_gain = $6,"
             "    self_before_ns = $7, ranked_on = (SELECT best FROM session WHERE id = $1) "
             "WHERE session = $1 AND fingerprint = 'lead ' || $2 AND status = 'pending'",
             db_text(session), db_text(lead->key), db_text(lead->detail), db_texts(lead->targets),
             db_text(lead->location), db_real(lead->expected_gain),
             db_integer((int64_t)lead->self_ns));
}

void hypotheses_set_leads(Txn *txn, const char *session, const GArray *leads, size_t new_count)
{
    for (guint i = 0, counted = 0; i < leads->len; i++) {
        const Lead *lead = &g_array_index(leads, Lead, i);
        set_lead(txn, session, lead, lead->is_overall || counted++ < new_count);
    }
    db_query(txn,
             "UPDATE hypothesis SET status = 'rejected', reason = 'dropped',"
             "                      detail = 'This no longer takes any time to speak of.' "
             "WHERE session = $1 AND source = 'profile' AND status = 'pending'"
             "  AND ranked_on <> (SELECT best FROM session WHERE id = $1)",
             db_text(session));
}

void hypotheses_start_trial(Txn *txn, const char *session, int number, int revision)
{
    db_query(txn,
             "UPDATE hypothesis SET status = 'testing', reason = NULL, revision = $3,"
             "                      self_after_ns = NULL, applied_ahead_on = NULL "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_integer(revision));
}

#define SHARES_ITS_CANDIDATE                                                                       \
    "revision = (SELECT revision FROM hypothesis WHERE session = $1 AND number = $2)"

void hypotheses_resume_trial(Txn *txn, const char *session, int number)
{
    db_query(txn,
             "UPDATE hypothesis SET status = 'testing', reason = NULL, applied_ahead_on = NULL "
             "WHERE session = $1 AND status = 'pending' AND " SHARES_ITS_CANDIDATE,
             db_text(session), db_integer(number));
}

void hypotheses_mark_retried(Txn *txn, const char *session, int number)
{
    db_query(txn,
             "UPDATE hypothesis SET retried = true, revision_alone = revision,"
             "    retried_on = (SELECT best FROM session WHERE id = $1) "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number));
}

void hypotheses_set_gates(Txn *txn, const char *session, int number, int revision,
                          const GArray *gates)
{
    db_post_often(txn, "DELETE FROM gate WHERE session = $1 AND hypothesis = $2 AND revision = $3",
                  db_text(session), db_integer(number), db_integer(revision));
    for (guint i = 0; i < gates->len; i++) {
        const GateRow *row = &g_array_index(gates, GateRow, i);
        db_post_often(txn,
                      "INSERT INTO gate (session, hypothesis, revision, position, gate, title,"
                      "                  outcome, detail, awaits, holds, waived) "
                      "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
                      db_text(session), db_integer(number), db_integer(revision), db_integer(i + 1),
                      db_text(row->gate), db_text(row->title),
                      db_text(gate_outcome_names[row->outcome]), db_text(row->detail),
                      db_text(row->outcome == GATE_RUNNING ? purpose_names[row->purpose] : NULL),
                      db_bool(row->holds), db_bool(row->waived));
    }
}

void hypotheses_set_self_times(Txn *txn, const char *session, double before_ns, double after_ns)
{
    db_query(txn,
             "UPDATE hypothesis SET self_before_ns = $2::float8, self_after_ns = $3::float8 "
             "WHERE session = $1 AND status = 'testing'",
             db_text(session), db_real(before_ns), db_real(after_ns));
}

void hypotheses_settle_trial(Txn *txn, const char *session, HypothesisStatus status, Reason reason,
                             const char *detail)
{
    db_query(txn,
             "UPDATE hypothesis h SET status = $2, reason = $3, detail = parents_remark(h) || $4 "
             "WHERE session = $1 AND status = 'testing'",
             db_text(session), db_text(hypothesis_status_names[status]),
             db_text(reason_names[reason]), db_text(detail));
}

void hypotheses_note_loss(Txn *txn, const char *session, int number, const char *detail)
{
    db_query(txn, "UPDATE hypothesis SET detail = $3 WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_text(detail));
}

void hypotheses_reject_losers(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE hypothesis h SET status = 'rejected', reason = 'lost_race' "
             "FROM hypothesis winner JOIN revision v"
             "    ON (v.session, v.number) = (winner.session, winner.revision) "
             "WHERE (winner.session, winner.status) = ($1, 'testing')"
             "  AND (h.session, h.race, h.status) = ($1, winner.race, 'pending')"
             "  AND h.applied_ahead_on = v.parent AND h.detail IS NOT NULL",
             db_text(session));
}

void hypotheses_abandon_retry(Txn *txn, const char *session, const char *detail)
{
    db_query(txn,
             "UPDATE hypothesis SET status = 'inconclusive', reason = 'too_noisy',"
             "    revision = revision_alone, detail = concat_ws(e'\\n', detail, $2::text),"
             "    self_before_ns = NULL, self_after_ns = NULL "
             "WHERE session = $1 AND status = 'testing'",
             db_text(session), db_text(detail));
}

void hypotheses_reject(Txn *txn, const char *session, int number, Reason reason, const char *detail)
{
    db_query(txn,
             "UPDATE hypothesis h SET status = 'rejected', reason = $3,"
             "                        detail = parents_remark(h) || $4 "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_text(reason_names[reason]), db_text(detail));
}

typedef struct {
    HypothesisStatus status;
    bool has_waiver;
} Standing;

static bool read_standing(Txn *txn, const char *session, int number, Standing *standing)
{
    Rows row = db_query(txn,
                        "SELECT status, waivers <> '{}' AS has_waiver FROM hypothesis WHERE "
                        "session = $1 AND number = $2",
                        db_text(session), db_integer(number));
    if (!rows_next(&row)) {
        return error_set(txn_error(txn), ERROR_INPUT,
                         "session %s has no hypothesis %d; `perfctl hypothesis list %s` shows them",
                         session, number, session);
    }
    standing->status =
        (HypothesisStatus)rows_name(&row, "status", hypothesis_status_names, txn_error(txn));
    standing->has_waiver = rows_bool(&row, "has_waiver");
    return true;
}

/* It runs as its user, so nothing in a request tells the two apart. */
static bool no_proposer_is_at_work(Txn *txn, const char *session)
{
    Rows row = db_query(txn,
                        "SELECT s.status = 'running' AS goes_on FROM assignment a "
                        "JOIN session s ON s.id = a.session WHERE s.id = $1 AND is_held(a)",
                        db_text(session));
    if (!rows_next(&row)) {
        return true;
    }
    /* Its client is about to end it, or else its lease will lapse. The caller tries again. */
    if (!rows_bool(&row, "goes_on")) {
        return error_set(txn_error(txn), ERROR_UNAVAILABLE,
                         "the proposer of session %s has not ended yet; try again", session);
    }
    return error_set(txn_error(txn), ERROR_INPUT,
                     "a proposer is at work on session %s, and must not accept its own patch; try "
                     "again when it is done, or after `perfctl pause %s`, which ends it",
                     session, session);
}

void hypotheses_refuse_if_held_elsewhere(Txn *txn, const char *session, int number)
{
    Rows row = db_query(
        txn,
        "SELECT string_agg(format('  perfctl hypothesis accept %s --session %s  # %s', h.number,"
        "                         s.id, h.title), e'\\n' ORDER BY s.created_at) AS commands "
        "FROM session own, session s JOIN hypothesis h ON h.session = s.id "
        "WHERE own.id = $1 AND h.number = $2 AND h.status = 'investigate' AND h.source <> 'profile'"
        "  AND (s.repository = own.repository OR s.id IN (SELECT project_sessions($1)))"
        "  AND coalesce(s.started_by = own.started_by, true) HAVING bool_or(s.id <> $1)",
        db_text(session), db_integer(number));
    if (rows_next(&row)) {
        error_set(
            txn_error(txn), ERROR_INPUT,
            "your latest session is %s, but another holds a patch %d; say which you mean:\n%s",
            session, number, rows_text(&row, "commands"));
    }
}

void hypotheses_insist(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE hypothesis SET insisted = true "
             "WHERE session = $1 AND status = 'pending' AND (patch IS NOT NULL OR source = 'knob')",
             db_text(session));
}

void hypotheses_waive(Txn *txn, const char *session, int number)
{
    Standing standing = {0};
    if (!read_standing(txn, session, number, &standing) ||
        (standing.has_waiver && standing.status != HYPOTHESIS_INVESTIGATE) ||
        !no_proposer_is_at_work(txn, session)) {
        return;
    }
    if (standing.status != HYPOTHESIS_INVESTIGATE) {
        error_set(txn_error(txn), ERROR_INPUT,
                  "hypothesis %d is %s; only one that is held for a person (status investigate) "
                  "can be accepted by hand",
                  number, hypothesis_status_names[standing.status]);
        return;
    }
    db_query(txn,
             "UPDATE hypothesis h SET waivers = ARRAY("
             "    SELECT unnest(waivers) UNION SELECT gate FROM gate g WHERE holds"
             "        AND (g.session, g.hypothesis, g.revision) = ($1, $2, h.revision)) "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number));
    db_query(txn,
             "UPDATE hypothesis SET status = 'pending', reason = NULL, insisted = true "
             "WHERE session = $1 AND status = 'investigate'"
             "  AND (number = $2 OR " SHARES_ITS_CANDIDATE ")",
             db_text(session), db_integer(number));
}

bool hypotheses_drop(Txn *txn, const char *session, int number)
{
    Standing standing = {0};
    if (!read_standing(txn, session, number, &standing) || standing.status == HYPOTHESIS_REJECTED) {
        return false;
    }
    if (standing.status == HYPOTHESIS_ACCEPTED) {
        return error_set(txn_error(txn), ERROR_INPUT,
                         "hypothesis %d is accepted, and later work builds on it; `perfctl "
                         "hypothesis revert %d --session %s` takes it out",
                         number, number, session);
    }
    /* Their shared candidate holds the dropped patch, so the others start over without it. */
    Rows child = db_query(txn,
                          "SELECT FROM hypothesis WHERE session = $1 AND status = 'testing'"
                          "  AND $2 = ANY (parents)",
                          db_text(session), db_integer(number));
    db_query(txn,
             "UPDATE hypothesis SET status = 'pending', reason = NULL, revision = NULL "
             "WHERE session = $1 AND number <> $2 AND (" SHARES_ITS_CANDIDATE " OR revision IN ("
             "    SELECT revision FROM hypothesis WHERE session = $1 AND $2 = ANY (parents)"
             "                                      AND status NOT IN ('accepted', 'rejected')))",
             db_text(session), db_integer(number));
    hypotheses_reject(txn, session, number, REASON_DROPPED, "Dropped by a user.");
    Rows racing =
        db_query(txn,
                 "SELECT FROM task t JOIN revision v ON (v.session, v.number) = ($1, revision) "
                 "WHERE t.session = $1 AND hypothesis = $2 AND NOT ahead"
                 "  AND status IN ('queued', 'running')",
                 db_text(session), db_integer(number));
    return standing.status == HYPOTHESIS_TESTING || rows_next(&child) || rows_next(&racing);
}
