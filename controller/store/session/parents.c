#include "store/session/parents.h"

#include "store/session/sessions.h"
#include "store/sql/db.h"

/* How a patch fails that lacks its parent. */
#define UNFIT "'does_not_apply', 'build_failed'"
#define BROKEN UNFIT ", 'same_binary', 'run_failed', 'verify_failed', 'behavior_changed'"

/* A parent that was refused for any other reason must not get in with its child. */
#define HARMLESS BROKEN ", 'no_gain', 'too_noisy', 'slower'"

/* How far a patch has come that fails so: 1, 2, or 3 for the rest. */
#define STAGE(reason) "coalesce(array_position(ARRAY[" UNFIT "], " reason "), 3)"

#define FILE_NUMBER(row) "substring(" row ".patch_name FROM '^[0-9]{1,9}')::integer"

/* The nearest ancestor of `child` that its last trial lacked. Files that are numbered in a row are
 * often unrelated, so that counts only where a wrong guess costs no more than a build. */
#define LACKING_ANCESTOR                                                                           \
    "WITH RECURSIVE line AS ("                                                                     \
    "    SELECT child.number, ARRAY[child.number] AS path"                                         \
    "    UNION ALL SELECT p.number, path || p.number"                                              \
    "    FROM line JOIN hypothesis c ON (c.session, c.number) = ($1, line.number), LATERAL ("      \
    "        SELECT number FROM hypothesis p"                                                      \
    "        WHERE p.session = $1 AND p.number <> ALL (path) AND (p.gives && c.needs"              \
    "            OR child.reason IN (" UNFIT ") AND " FILE_NUMBER("p") " + 1 = " FILE_NUMBER(      \
        "c") ")"                                                                                   \
             "        ORDER BY p.gives && c.needs DESC, p.number > c.number, abs(p.number - "      \
             "c.number)"                                                                           \
             "        LIMIT 1) p) "                                                                \
             "SELECT a.* FROM line JOIN hypothesis a ON (a.session, a.number) = ($1, "             \
             "line.number) "                                                                       \
             "WHERE a.number <> child.number AND a.number <> ALL (child.parents)"                  \
             "  AND (a.status <> 'accepted' OR a.revision > child.ranked_on) "                     \
             "ORDER BY cardinality(path) LIMIT 1"

void parents_note_lineage(Txn *txn, const char *session, int number, const char *const *needs,
                          const char *const *gives)
{
    db_query(txn, "UPDATE hypothesis SET needs = $3, gives = $4 WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_texts(needs), db_texts(gives));
}

/* Unless the parent took it further, the failure may be the parent's, and would hide the child's.
 */
static void restore_verdicts(Txn *txn, const char *session)
{
    db_query(txn,
             "WITH restored AS ("
             "    UPDATE hypothesis h SET reason = prior_reason, detail = prior_detail,"
             "                            revision = prior_revision"
             "    WHERE session = $1 AND reason IN (" BROKEN ") AND " STAGE("reason") " <= " STAGE(
                 "prior_reason") "      AND prior_reason IS NOT NULL RETURNING number, revision) "
                                 "DELETE FROM gate WHERE session = $1 AND revision = 0"
                                 "  AND hypothesis IN (SELECT number FROM restored WHERE revision "
                                 "IS NOT NULL)",
             db_text(session));
    db_query(
        txn,
        "UPDATE hypothesis SET prior_reason = NULL, prior_detail = NULL, prior_revision = NULL "
        "WHERE session = $1 AND prior_reason IS NOT NULL AND reason IS NOT NULL",
        db_text(session));
}

void parents_requeue_children(Txn *txn, const char *session)
{
    restore_verdicts(txn, session);
    Rows row = db_query(
        txn,
        "WITH again AS ("
        "    UPDATE hypothesis h SET status = 'pending', reason = NULL, revision = NULL,"
        "        detail = NULL, ranked_on = NULL, applies = false, applied_ahead_on = NULL,"
        "        remembered_session = NULL, remembered_number = NULL,"
        "        prior_reason = h.reason, prior_detail = h.detail, prior_revision = h.revision,"
        "        parents = parent.number || h.parents"
        "    FROM hypothesis child, LATERAL (" LACKING_ANCESTOR ") parent"
        "    WHERE child.session = $1 AND child.source = 'patch' AND child.reason IN (" BROKEN ")"
        "      AND child.ranked_on IS NOT NULL AND (h.session, h.number) = ($1, child.number)"
        "      AND (parent.status = 'accepted' OR parent.reason IN (" HARMLESS "))"
        /* A switch that does nothing may lack code that did nothing. */
        "      AND (child.reason <> 'same_binary' OR parent.reason = 'same_binary')"
        "    RETURNING h.number, parent.number AS parent), "
        "forgotten AS (DELETE FROM gate WHERE session = $1 AND revision = 0"
        "                                 AND hypothesis IN (SELECT number FROM again)) "
        "SELECT format('#%s may need #%s, which comes before it, and is tested again with that.',"
        "              number, parent) AS news FROM again ORDER BY number",
        db_text(session));
    while (rows_next(&row)) {
        sessions_tell(txn, session, EVENT_PROGRESS, rows_text(&row, "news"));
    }
}

void parents_accept(Txn *txn, const char *session, int revision)
{
    db_query(
        txn,
        "WITH taken AS ("
        "    UPDATE hypothesis p SET status = 'accepted', reason = child.reason,"
        "        revision_alone = coalesce(p.revision, p.revision_alone), revision = $2,"
        "        remembered_session = NULL, remembered_number = NULL,"
        "        detail = format('Accepted together with #%s, which needs it.', child.number)"
        "    FROM hypothesis child"
        "    WHERE (child.session, child.revision, child.status) = ($1, $2, 'accepted')"
        "      AND p.session = $1 AND p.number = ANY (child.parents) AND is_lent(p)"
        "    RETURNING p.number, child.number AS child), "
        "forgotten AS (DELETE FROM gate WHERE session = $1 AND revision = 0"
        "                                 AND hypothesis IN (SELECT number FROM taken)) "
        "INSERT INTO gate (session, hypothesis, revision, position, gate, title, outcome, detail,"
        "                  awaits, holds, waived) "
        "SELECT $1, taken.number, $2, position, gate, title, outcome, detail, awaits, holds, "
        "waived "
        "FROM taken JOIN gate g ON (g.session, g.hypothesis, g.revision) = ($1, taken.child, $2)",
        db_text(session), db_integer(revision));
}
