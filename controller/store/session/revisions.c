#include "store/session/revisions.h"

#include "store/sql/db.h"

int revisions_add(Txn *txn, const char *session, int hypothesis, const Pb__Source *source,
                  bool changes_run_files)
{
    Rows row = db_query(
        txn,
        "INSERT INTO revision (session, number, parent, hypothesis, commit, tree, changes, deleted,"
        "                      changes_run_files) "
        "SELECT id, (SELECT max(number) + 1 FROM revision WHERE session = $1), best,"
        "       $2, $3, (SELECT tree FROM revision WHERE session = $1 AND number = 0), $4, $5, $6 "
        "FROM session WHERE id = $1 RETURNING number",
        db_text(session), db_integer(hypothesis), db_text(source->commit), db_text(source->changes),
        db_bytes(source->deleted.data, source->deleted.len), db_bool(changes_run_files));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

Pb__Source *revisions_source(Txn *txn, Arena *arena, const char *session, int number)
{
    Pb__Source *source = arena_value(arena, Pb__Source, PB__SOURCE__INIT);
    Rows row = db_query(
        txn,
        "SELECT commit, tree, changes, deleted FROM revision WHERE session = $1 AND number = $2",
        db_text(session), db_integer(number));
    if (rows_next(&row)) {
        source->commit = arena_text(arena, rows_text(&row, "commit"));
        source->tree = arena_text(arena, rows_text(&row, "tree"));
        source->changes = arena_text(arena, rows_text(&row, "changes"));
        GBytes *deleted = arena_keep(arena, g_bytes_ref(rows_bytes(&row, "deleted")),
                                     (GDestroyNotify)g_bytes_unref);
        source->deleted.data = (uint8_t *)g_bytes_get_data(deleted, &source->deleted.len);
    }
    return source;
}

static void note_new_edition(Txn *txn, const char *session)
{
    db_query(txn, "UPDATE session SET edition = edition + 1 WHERE id = $1", db_text(session));
}

void revisions_set_baseline(Txn *txn, const char *session, double tps, double wall_ns)
{
    db_query(txn,
             "UPDATE revision v SET tps = v.tps * $2 / old.tps FROM revision old "
             "WHERE (old.session, old.number) = ($1, 0) AND v.session = $1 AND v.number > 0",
             db_text(session), db_real(tps));
    db_query(txn, "UPDATE session SET needs_baseline = false WHERE id = $1", db_text(session));
    db_query(txn, "UPDATE revision SET tps = $2, wall_ns = $3 WHERE session = $1 AND number = 0",
             db_text(session), db_real(tps), db_real(wall_ns));
    note_new_edition(txn, session);
}

void revisions_take_final(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE revision v SET tps = s.final_tps FROM perfctl.sessions s, session own "
             "WHERE s.session = $1 AND own.id = $1 AND (v.session, v.number) = ($1, own.best)"
             "  AND s.kind = 'optimize' AND s.final_tps IS NOT NULL",
             db_text(session));
}

void revisions_promote(Txn *txn, const char *session, int number, const char *commit, double tps)
{
    db_query(txn, "UPDATE revision SET commit = $3, tps = $4 WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_text(commit), db_real(tps));
    db_query(txn, "UPDATE session SET best = $2 WHERE id = $1", db_text(session),
             db_integer(number));
}

void revisions_set_surveyed(Txn *txn, const char *session, int number)
{
    db_query(txn, "UPDATE revision SET surveyed = true WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number));
    note_new_edition(txn, session);
}

void revisions_set_movement(Txn *txn, const char *session, int number, bool targets_fell,
                            const char *movement)
{
    db_query(txn,
             "UPDATE revision SET targets_fell = $3, movement = $4 "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_bool(targets_fell), db_text(movement));
}

void revisions_set_changed_lines(Txn *txn, const char *session, int number, unsigned lines)
{
    db_query(txn, "UPDATE revision SET changed_lines = $3 WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_integer(lines));
}

void revisions_record_verdict(Txn *txn, const char *session, const Step *step, int against)
{
    const Verdict *verdict = &step->verdict;
    db_query(txn,
             "INSERT INTO comparison (session, revision, purpose, workload, against, verdict,"
             "                        pairs, gain, gain_low, gain_high, false_accept) "
             "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
             db_text(session), db_integer(step->revision->number),
             db_text(purpose_names[step->purpose]), db_text(step->workload), db_integer(against),
             db_text(verdict_name(verdict->kind)), db_integer(verdict->pairs),
             db_real(verdict->gain.estimate), db_real(verdict->gain.low),
             db_real(verdict->gain.high), db_real(verdict->false_accept));
}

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
