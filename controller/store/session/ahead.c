#include "store/session/ahead.h"

#include "store/sql/db.h"

void ahead_hurry(Txn *txn, const char *session, const Step *step)
{
    db_query(txn,
             "UPDATE task SET ahead = false WHERE session = $1 AND revision = $2 AND purpose = $3"
             "  AND workload = $4 AND status IN ('queued', 'running')",
             db_text(session), db_integer(step->revision->number),
             db_text(purpose_names[step->purpose]), db_text(step->workload));
}

void ahead_note_applied(Txn *txn, const char *session, int number, int revision)
{
    db_query(txn,
             "UPDATE hypothesis SET applied_ahead_on = (SELECT best FROM session WHERE id = $1),"
             "                      revision = coalesce($3, revision) "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_integer_if(revision != 0, revision));
}

void ahead_stop_outdated(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE task t SET stopping = (status = 'running'),"
             "    status = CASE status WHEN 'queued' THEN 'canceled' ELSE status END,"
             "    finished_at = CASE status WHEN 'queued' THEN now() END "
             "WHERE session = $1 AND ahead AND status IN ('queued', 'running') AND NOT EXISTS ("
             "    SELECT FROM hypothesis h"
             "    JOIN revision v ON (v.session, v.number) = (h.session, h.revision)"
             "    JOIN session s ON (s.id, s.best) = (v.session, v.parent)"
             "    WHERE (h.session, h.revision, h.status) = ($1, t.revision, 'pending'))",
             db_text(session));
}
