#include "store/session/memory.h"

#include "store/sql/db.h"

const Memory *memory_recall(Txn *txn, Arena *arena, const char *session, int number,
                            const char *experiment)
{
    /* A failed build is not remembered: it costs no runs, and installing a library may mend it. */
    Rows row = db_query(
        txn,
        "SELECT * FROM ("
        "    SELECT h.session, h.number, h.reason, h.detail"
        "    FROM revision v"
        "    JOIN hypothesis h ON (h.session, h.revision) = (v.session, v.number)"
        "    JOIN session other ON other.id = v.session"
        "    JOIN session own ON own.id = $1 AND NOT own.retest"
        "    CROSS JOIN LATERAL (SELECT max(at) AS at FROM hypothesis_event e"
        "                        WHERE (e.session, e.number) = (h.session, h.number)) judged"
        "    WHERE v.experiment = $3 AND h.reason <> 'dropped' AND h.remembered_session IS NULL"
        "      AND v.session IN (SELECT project_sessions($1))"
        "      AND (other.toolchain, other.measure_agent)"
        "          IS NOT DISTINCT FROM (own.toolchain, own.measure_agent)"
        "      AND judged.at > now() - interval '90 days'"
        "    ORDER BY judged.at DESC LIMIT 1) latest "
        "WHERE reason IN ('no_gain', 'slower', 'behavior_changed', 'verify_failed', 'run_failed',"
        "                 'timeout')"
        "  AND NOT (SELECT retest OR waivers <> '{}' FROM hypothesis WHERE session = $1 AND number "
        "= $2)",
        db_text(session), db_integer(number), db_text(experiment));
    if (!rows_next(&row)) {
        return NULL;
    }
    return arena_value(
        arena, Memory,
        {
            .session = arena_text(arena, rows_text(&row, "session")),
            .number = (int)rows_integer(&row, "number"),
            .reason = (Reason)rows_name(&row, "reason", reason_names, txn_error(txn)),
            .detail = arena_text(arena, rows_text(&row, "detail")),
        });
}

void memory_note_recalled(Txn *txn, const char *session, int number, const Memory *memory)
{
    db_query(txn,
             "UPDATE hypothesis SET remembered_session = $3, remembered_number = $4 "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_text(memory->session),
             db_integer(memory->number));
}

void memory_note_experiment(Txn *txn, const char *session, int revision, const char *experiment)
{
    db_query(txn, "UPDATE revision SET experiment = $3 WHERE session = $1 AND number = $2",
             db_text(session), db_integer(revision), db_text(experiment));
}

void memory_retest_one(Txn *txn, const char *session, int number)
{
    db_query(txn, "UPDATE hypothesis SET retest = true WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number));
}

void memory_retest_all(Txn *txn, const char *session)
{
    db_query(txn, "UPDATE session SET retest = true WHERE id = $1", db_text(session));
    db_query(txn,
             "UPDATE hypothesis SET status = 'pending', reason = NULL, detail = NULL,"
             "    remembered_session = NULL, remembered_number = NULL, insisted = true "
             "WHERE session = $1 AND remembered_session IS NOT NULL",
             db_text(session));
}
