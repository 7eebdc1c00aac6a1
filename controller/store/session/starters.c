#include "store/session/starters.h"

#include "store/sql/db.h"

void starters_note(Txn *txn, const char *session, const char *user, const char *host)
{
    db_query(txn, "UPDATE session SET started_by = $2, client_host = $3 WHERE id = $1",
             db_text(session), db_text(user), db_text(host));
}

const char *starters_find_latest(Txn *txn, Arena *arena, const char *user,
                                 const Pb__FindSession *request)
{
    GPtrArray *commits = arena_list(arena);
    for (size_t i = 0; i < request->n_commits; i++) {
        g_ptr_array_add(commits, request->commits[i]);
    }
    Rows row = db_query(
        txn,
        "SELECT id, started_by, coalesce(started_by, $1) = $1 AS is_own "
        "FROM session JOIN revision ON session = id AND number = 0 "
        "WHERE kind = 'optimize' AND (commit = ANY ($5) OR"
        "    repository = $2 AND coalesce(client_host = $4, true)) "
        "ORDER BY is_own DESC, config_path IS NOT DISTINCT FROM $3 DESC,"
        "    repository = $2 AND coalesce(client_host = $4, true) DESC, created_at DESC LIMIT 1",
        db_text(user), db_text(request->repository), db_text(request->config_path),
        db_text(request->client_host), db_texts((const char *const *)commits->pdata));
    if (!rows_next(&row)) {
        error_set(txn_error(txn), ERROR_INPUT,
                  "this project has no session yet; start one with `perfctl start`, or name one "
                  "from `perfctl list`");
        return NULL;
    }
    if (!rows_bool(&row, "is_own")) {
        error_set(txn_error(txn), ERROR_INPUT,
                  "you have no session of this project; name one from `perfctl list`, such as %s, "
                  "which %s started",
                  rows_text(&row, "id"), rows_text(&row, "started_by"));
        return NULL;
    }
    return arena_text(arena, rows_text(&row, "id"));
}

const char *starters_name(Txn *txn, Arena *arena, const char *session)
{
    Rows row = db_query(txn, "SELECT started_by FROM session WHERE id = $1", db_text(session));
    return rows_next(&row) ? arena_text(arena, rows_text(&row, "started_by")) : NULL;
}
