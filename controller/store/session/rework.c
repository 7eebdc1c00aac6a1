#include "store/session/rework.h"

#include "store/fleet/queue.h"
#include "store/session/sessions.h"
#include "store/sql/db.h"

/* Of an accepted hypothesis `h` that is to be tested again: patches go before all others, in the
 * order of their revisions, and tunings keep their place. */
#define PRIORITY_AS_ACCEPTED                                                                       \
    "CASE WHEN h.priority < 0 THEN h.priority"                                                     \
    "     ELSE 1 + (SELECT max(number) FROM revision WHERE session = h.session) - h.revision END"

/* Its revision, or 0 if there is nothing to do. */
static int find_accepted(Txn *txn, const char *session, int number)
{
    Rows row =
        db_query(txn,
                 "SELECT status, reason = 'reverted' AS is_done, status = 'accepted' AS is_in,"
                 "       revision FROM hypothesis WHERE session = $1 AND number = $2",
                 db_text(session), db_integer(number));
    if (!rows_next(&row)) {
        error_set(txn_error(txn), ERROR_INPUT,
                  "session %s has no hypothesis %d; `perfctl hypothesis list %s` shows them",
                  session, number, session);
        return 0;
    }
    if (!rows_bool(&row, "is_in") && !rows_bool(&row, "is_done")) {
        error_set(txn_error(txn), ERROR_INPUT,
                  "hypothesis %d is %s, and only an accepted one can be reverted; `perfctl "
                  "hypothesis drop %d --session %s` gives up any other",
                  number, rows_text(&row, "status"), number, session);
    }
    return rows_bool(&row, "is_in") ? (int)rows_integer(&row, "revision") : 0;
}

/* `gc` may have freed its builds, so they are made again. */
static void go_back_before(Txn *txn, const char *session, int revision)
{
    db_query(txn,
             "WITH back AS (UPDATE session s SET best = v.parent FROM revision v"
             "              WHERE s.id = $1 AND (v.session, v.number) = ($1, $2) RETURNING s.best) "
             "UPDATE task SET retired = true FROM back "
             "WHERE session = $1 AND revision = back.best AND revision <> 0 AND kind = 'build'"
             "  AND status = 'done'",
             db_text(session), db_integer(revision));
}

void rework_revert(Txn *txn, const char *session, int number)
{
    const int revision = find_accepted(txn, session, number);
    if (revision == 0) {
        return;
    }
    sessions_refuse_if_over(txn, session);
    queue_stop(txn, session);
    db_query(
        txn,
        "UPDATE hypothesis SET status = 'rejected', reason = 'reverted',"
        "    detail = concat_ws(e'\\n', 'It was accepted, and then taken out by a user.', detail) "
        "WHERE session = $1 AND number = $2",
        db_text(session), db_integer(number));
    db_query(txn,
             "UPDATE hypothesis SET status = 'pending', reason = NULL, revision = NULL "
             "WHERE session = $1 AND status = 'testing'",
             db_text(session));
    Rows row = db_query(
        txn,
        "WITH later AS ("
        "    UPDATE hypothesis h SET status = 'pending', reason = NULL, detail = NULL,"
        "        revision = NULL, retried = false, insisted = true, applies = NOT has_targets,"
        "        ranked_on = NULL, applied_ahead_on = NULL, priority = " PRIORITY_AS_ACCEPTED
        "    WHERE session = $1 AND status = 'accepted' AND revision >= $3 RETURNING number) "
        "SELECT format('#%s is reverted.', $2::integer) || coalesce(' To be tested again without "
        "it: '"
        "       || string_agg('#' || number, ', ' ORDER BY number) || '.', '') AS news FROM later",
        db_text(session), db_integer(number), db_integer(revision));
    go_back_before(txn, session, revision);
    sessions_tell(txn, session, EVENT_PROGRESS, rows_next(&row) ? rows_text(&row, "news") : NULL);
    /* Its figures are outdated, so it has not ended any more. */
    row = db_query(
        txn, "SELECT FROM session WHERE id = $1 AND finished_at IS NOT NULL AND status <> 'failed'",
        db_text(session));
    if (rows_next(&row)) {
        sessions_set_goal(txn, session, NULL);
        sessions_set_status(txn, session, SESSION_PAUSED, NULL);
    }
}

const char *const *rework_abandoned_commits(Txn *txn, Arena *arena, const char *session)
{
    Rows row = db_query(
        txn,
        "SELECT coalesce(json_agg(commit ORDER BY number), '[]') AS commits FROM revision v "
        "WHERE session = $1 AND number > 0 AND tps IS NOT NULL AND NOT EXISTS ("
        "    SELECT FROM hypothesis h"
        "    WHERE (h.session, h.revision, h.status) = ($1, v.number, 'accepted'))",
        db_text(session));
    return rows_next(&row) ? rows_json_texts(&row, "commits", arena) : NULL;
}

static void carry_hypotheses(Txn *txn, const char *from, const char *to)
{
    db_query(
        txn,
        "INSERT INTO hypothesis (session, number, fingerprint, title, source, patch_name, patch,"
        "    patch_commit, targets, lead_targets, stated_gain, expected_gain, applies, has_targets,"
        "    first_look_pairs, settings, search, message, waivers, needs, gives, parents, insisted,"
        "    improves, priority, status, reason, detail, remembered_session, remembered_number) "
        "SELECT $2, number, CASE WHEN patch IS NULL OR search IS NOT NULL THEN fingerprint"
        "                        ELSE 'carried ' || number END,"
        "    title, source, patch_name, patch,"
        "    patch_commit, targets, lead_targets, stated_gain, expected_gain, NOT has_targets,"
        "    has_targets, first_look_pairs, settings, search, message, waivers, needs, gives,"
        "    parents,"
        "    insisted OR status = 'accepted', improves,"
        "    CASE status WHEN 'accepted' THEN " PRIORITY_AS_ACCEPTED " ELSE least(priority, 0) END,"
        "    CASE WHEN stays THEN 'rejected' ELSE 'pending' END, CASE WHEN stays THEN reason END,"
        "    CASE WHEN was_run THEN format('Not measured again: it was rejected in session %s, and "
        "`perfctl resume %s --retest` overrules that. %s', $1::text, $2::text, detail)"
        "         WHEN stays THEN detail END,"
        "    CASE WHEN was_run THEN $1 END, CASE WHEN was_run THEN number END "
        "FROM hypothesis h,"
        "  LATERAL (SELECT status = 'rejected' AND reason IN ('no_gain', 'slower', 'unsafe',"
        "      'behavior_changed', 'verify_failed', 'run_failed', 'timeout', 'guard_failed')"
        "      AS was_run) run,"
        "  LATERAL (SELECT was_run OR status = 'rejected' AND reason IN ('dropped', 'reverted',"
        "      'secret', 'protected_path', 'lost_race', 'duplicate') AS stays) verdict "
        "WHERE session = $1 AND num_nonnulls(patch, settings, search) > 0 ORDER BY number",
        db_text(from), db_text(to));
    db_query(
        txn,
        "INSERT INTO tuning (session, name, rank, title, hypothesis, skipped, displaces, keep) "
        "SELECT $2, name, rank, title, hypothesis, skipped, displaces, keep "
        "FROM tuning WHERE session = $1",
        db_text(from), db_text(to));
}

void rework_carry(Txn *txn, const char *from, const char *to)
{
    if (sessions_intervene(txn, from) == SESSION_RUNNING) {
        sessions_set_status(txn, from, SESSION_PAUSED, NULL);
    }
    sessions_refuse_if_over(txn, from);
    db_query(txn,
             "UPDATE session s SET target_tps = old.target_tps, target_gain = old.target_gain,"
             "    waits_for_patches = old.waits_for_patches, budget_ns = old.budget_ns,"
             "    spend_until_ns = old.budget_ns,"
             "    proposal_limit = CASE WHEN old.proposal_limit IS NOT NULL"
             "                     THEN greatest(old.proposal_limit - proposals_made($1), 0) END "
             "FROM session old WHERE old.id = $1 AND s.id = $2",
             db_text(from), db_text(to));
    carry_hypotheses(txn, from, to);
    g_autofree char *ahead =
        g_strdup_printf("Session %s carries this one on, from another commit.", to);
    g_autofree char *back =
        g_strdup_printf("This carries on session %s, from another commit.", from);
    sessions_tell(txn, from, EVENT_NOTE, ahead);
    sessions_tell(txn, to, EVENT_NOTE, back);
}

int rework_find_carried(Txn *txn, const char *session, const char *file_name, GBytes *patch)
{
    Rows row = db_query(
        txn,
        "SELECT min(number) AS number FROM hypothesis WHERE session = $1"
        "  AND fingerprint ^@ 'carried ' AND patch_name IS NOT DISTINCT FROM $2 AND patch = $3",
        db_text(session), db_text(file_name), db_blob(patch));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

const char *const *rework_patch_commits(Txn *txn, Arena *arena, const char *session)
{
    Rows row = db_query(
        txn,
        "SELECT coalesce(json_agg(DISTINCT patch_commit), '[]') AS commits FROM hypothesis "
        "WHERE session = $1 AND patch_commit IS NOT NULL",
        db_text(session));
    return rows_next(&row) ? rows_json_texts(&row, "commits", arena) : NULL;
}

void rework_replace_patch_commits(Txn *txn, const char *session, const char *const *old,
                                  const char *const *commits)
{
    db_query(txn,
             "UPDATE hypothesis SET patch_commit = ($3::text[])[array_position($2, patch_commit)] "
             "WHERE session = $1",
             db_text(session), db_texts(old), db_texts(commits));
}
