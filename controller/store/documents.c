#include "store/documents.h"

#include "base/embedded.h"
#include "store/sql/db.h"

#include <inttypes.h>

extern const EmbeddedFile store_files[];

#define ARRAY_OF(rows, order)                                                                      \
    "SELECT coalesce(json_agg(r ORDER BY " order "), '[]') AS document FROM (" rows ") r"
#define OBJECT_OF(row) "SELECT to_json(r) AS document FROM (" row ") r"

static const char LATEST_SESSIONS[] =
    ARRAY_OF("SELECT * FROM perfctl.sessions WHERE session IN ("
             "    SELECT id FROM session WHERE kind = 'optimize'"
             "    ORDER BY created_at DESC LIMIT nullif($1::bigint, 0))",
             "created_at DESC");

static const char ONE_HYPOTHESIS[] =
    OBJECT_OF("SELECT v.*, encode(h.patch, 'base64') AS patch_base64,"
              "  (SELECT status FROM session WHERE id = $1) AS session_status,"
              "  ARRAY(SELECT id FROM task t JOIN revision r"
              "            ON (r.session, r.number) = (t.session, t.revision)"
              "        WHERE t.session = $1"
              "          AND (r.hypothesis = $2::bigint OR r.number = h.revision)"
              "        ORDER BY id) AS tasks "
              "FROM perfctl.hypotheses v JOIN hypothesis h USING (session, number) "
              "WHERE session = $1 AND number = $2::bigint");

static const char ONE_TASK[] =
    OBJECT_OF("SELECT v.*, t.log FROM perfctl.tasks v JOIN task t USING (id) "
              "WHERE id = $1");

static Rows query_document(Txn *txn, const Pb__Show *request)
{
    const Param session = db_text(request->session);
    const Param number = db_integer((int64_t)MIN(request->number, (uint64_t)INT64_MAX));
    switch (request->topic) {
    case PB__SHOW__TOPIC__SESSIONS:
        return db_query(txn, LATEST_SESSIONS, number);
    case PB__SHOW__TOPIC__RUNNING:
        return db_query(txn, ARRAY_OF("SELECT id FROM session WHERE status = 'running'", "id"));
    case PB__SHOW__TOPIC__SESSION:
        return db_query(txn, embedded_text(store_files, "documents/session.sql"), session);
    case PB__SHOW__TOPIC__HYPOTHESIS:
        return db_query(txn, ONE_HYPOTHESIS, session, number);
    case PB__SHOW__TOPIC__HYPOTHESES:
        return db_query(txn,
                        ARRAY_OF("SELECT * FROM perfctl.hypotheses WHERE session = $1", "number"),
                        session);
    case PB__SHOW__TOPIC__TASKS:
        return db_query(txn, ARRAY_OF("SELECT * FROM perfctl.tasks WHERE session = $1", "id"),
                        session);
    case PB__SHOW__TOPIC__TASK:
        return db_query(txn, ONE_TASK, number);
    case PB__SHOW__TOPIC__ARTIFACTS:
        return db_query(txn, ARRAY_OF("SELECT * FROM artifact WHERE session = $1", "name"),
                        session);
    default:
        return db_query(txn,
                        ARRAY_OF("SELECT * FROM perfctl.runs WHERE session = $1"
                                 "  AND purpose = 'final' AND workload IS NULL"
                                 "  AND (counted AND pair_id IS NOT NULL OR set_aside IS NOT NULL)",
                                 "pair_id, task, run"),
                        session);
    }
}

const char *documents_brief(Txn *txn, Arena *arena, const char *session, uint64_t number,
                            uint32_t assignment)
{
    Rows row =
        db_query(txn, embedded_text(store_files, "documents/brief.sql"), db_text(session),
                 db_integer((int64_t)MIN(number, (uint64_t)INT64_MAX)), db_integer(assignment));
    return rows_next(&row) ? arena_text(arena, rows_text(&row, "document")) : NULL;
}

const char *documents_show(Txn *txn, Arena *arena, const Pb__Show *request)
{
    Rows row = query_document(txn, request);
    if (rows_next(&row)) {
        return arena_text(arena, rows_text(&row, "document"));
    }
    if (request->topic == PB__SHOW__TOPIC__SESSION) {
        error_set(txn_error(txn), ERROR_INPUT, "there is no such session; see `perfctl list`");
        return NULL;
    }
    const char *thing = request->topic == PB__SHOW__TOPIC__TASK ? "task" : "hypothesis";
    error_set(txn_error(txn), ERROR_INPUT, "there is no %s %" PRIu64 "; see `perfctl %s list %s`",
              thing, request->number, thing, request->session ?: "SESSION");
    return NULL;
}

static const char *const PATHS[] = {
    [PAGE_VISIT] = "documents/page_visit.sql",
    [PAGE_SESSIONS] = "documents/page_sessions.sql",
    [PAGE_SESSION] = "documents/page_session.sql",
    [PAGE_HYPOTHESIS] = "documents/page_hypothesis.sql",
    [PAGE_SOURCE] = "documents/page_source.sql",
    [PAGE_FLEET] = "documents/page_fleet.sql",
    [PAGE_HISTORY] = "documents/page_history.sql",
    [PAGE_PROFILES] = "documents/page_profiles.sql",
    [PAGE_METRICS] = "documents/page_metrics.sql",
};

json_t *pages_load_with(Txn *txn, Arena *arena, PageDocument document, const char *const *values,
                        size_t count)
{
    Param *params = arena_array(arena, Param, count + 1);
    for (size_t i = 0; i < count; i++) {
        params[i] = db_text(values[i]);
    }
    Rows row = db_query_params(txn, embedded_text(store_files, PATHS[document]), params);
    json_t *loaded = rows_next(&row) ? json_loads(rows_text(&row, "document"), 0, NULL) : NULL;
    if (loaded == NULL) {
        error_set(txn_error(txn), ERROR_FAILED, "%s gave no document", PATHS[document]);
    }
    return arena_keep(arena, loaded, (GDestroyNotify)json_decref);
}
