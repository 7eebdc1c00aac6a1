#include "store/session/layouts.h"

#include "store/fleet/results.h"
#include "store/sql/db.h"
#include "wire/message.h"

/* Any later round of two sides counts as having used one, and so does a pooled
 * task's share, so none is ever used twice. */
static void load_batch(Txn *txn, const Session *session, Work *work)
{
    const int revision = work->revision->number;
    const Pb__TaskResult *result =
        work->status == WORK_DONE
            ? results_find(txn, session->arena, session->id, revision, work->purpose, MAIN_WORKLOAD)
            : NULL;
    if (result == NULL || result->kind_case != PB__TASK_RESULT__KIND_RELINK) {
        return;
    }
    Rows row = db_query(txn,
                        "SELECT sum(coalesce(layouts, (SELECT count(DISTINCT round) FROM run"
                        "                              WHERE task = t.id AND side = 1))) AS used "
                        "FROM task t WHERE session = $1 AND revision = $2 AND t.id > $3",
                        db_text(session->id), db_integer(revision), db_integer(work->task));
    result->relink->has_used = true;
    result->relink->used = rows_next(&row) ? (uint32_t)rows_integer(&row, "used") : 0;
    work->batch = result->relink;
}

void layouts_load(Txn *txn, Session *session, Revision *revision)
{
    if (revision == session->baseline) {
        return;
    }
    for (Rows row =
             db_query(txn, "SELECT * FROM layout_choice WHERE session = $1 AND revision = $2",
                      db_text(session->id), db_integer(revision->number));
         rows_next(&row);) {
        const int purpose = rows_name(&row, "purpose", purpose_names, &session->damage);
        revision->work[purpose].layouts =
            (Layouts){rows_bool(&row, "are_fresh"), rows_real(&row, "bar"),
                      arena_text(session->arena, rows_text(&row, "note"))};
    }
    load_batch(txn, session, &revision->work[PURPOSE_RELINK]);
    load_batch(txn, session, &revision->work[PURPOSE_FINAL_RELINK]);
}

#define OF_THE_COMPARISON "(session, revision, purpose) = ($1, $2, $3)"

void layouts_store(Txn *txn, const Session *session, const Step *step)
{
    const Param id = db_text(session->id);
    const Param revision = db_integer(step->revision->number);
    const Param purpose = db_text(purpose_names[step->purpose]);
    db_query(txn,
             "INSERT INTO layout_choice VALUES ($1, $2, $3, $4, $5, $6) "
             "ON CONFLICT (session, revision, purpose) DO UPDATE "
             "SET are_fresh = $4, bar = $5, note = $6",
             id, revision, purpose, db_bool(step->layouts.are_fresh), db_real(step->layouts.bar),
             db_text(step->layouts.note));
    if (step->layouts.are_fresh == step->revision->work[step->purpose].layouts.are_fresh) {
        return;
    }
    db_query(txn, "DELETE FROM comparison WHERE " OF_THE_COMPARISON, id, revision, purpose);
    db_query(txn, "UPDATE task SET retired = true WHERE failure IS NOT NULL AND " OF_THE_COMPARISON,
             id, revision, purpose);
    db_query(txn,
             "UPDATE run SET warm_up = true, pair = NULL "
             "WHERE task IN (SELECT id FROM task WHERE " OF_THE_COMPARISON ")",
             id, revision, purpose);
}

GPtrArray *layouts_retire(Txn *txn, Arena *arena, const char *session)
{
    GPtrArray *blobs = arena_list(arena);
    for (Rows row = db_query(txn,
                             "UPDATE task SET retired = true WHERE session = $1 AND kind = 'relink'"
                             "  AND status = 'done' AND NOT retired RETURNING result",
                             db_text(session));
         rows_next(&row);) {
        Pb__TaskResult *result = rows_message(&row, "result", &pb__task_result__descriptor);
        if (result != NULL && result->kind_case == PB__TASK_RESULT__KIND_RELINK) {
            g_ptr_array_add(blobs, arena_text(arena, result->relink->blob));
        }
        message_free(result);
    }
    return blobs;
}
