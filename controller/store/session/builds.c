#include "store/session/builds.h"

#include "proto/task.pb-c.h"
#include "store/sql/db.h"
#include "wire/message.h"

static bool is_named_by_any(const GPtrArray *tasks, const char *blob)
{
    for (guint i = 0; i < tasks->len; i++) {
        if (tasks->pdata[i] != NULL && message_holds_text(tasks->pdata[i], blob)) {
            return true;
        }
    }
    return false;
}

const GArray *builds_suspected(Txn *txn, Arena *arena, const char *session)
{
    GArray *builds = arena_vector(arena, sizeof(StoredBuild));
    g_autoptr(GPtrArray) failed = g_ptr_array_new_with_free_func(message_free);
    for (Rows row = db_query(
             txn, "SELECT spec FROM task WHERE session = $1 AND failure = 'agent' AND NOT retired",
             db_text(session));
         rows_next(&row);) {
        g_ptr_array_add(failed, rows_message(&row, "spec", &pb__task__descriptor));
    }
    if (failed->len == 0) {
        return builds;
    }
    for (Rows row = db_query(txn,
                             "SELECT id, result FROM task WHERE session = $1 AND kind = 'build'"
                             "  AND status = 'done' AND NOT retired",
                             db_text(session));
         rows_next(&row);) {
        Pb__TaskResult *result = rows_message(&row, "result", &pb__task_result__descriptor);
        if (result != NULL && is_named_by_any(failed, result->build->outputs)) {
            const StoredBuild build = {rows_integer(&row, "id"),
                                       arena_text(arena, result->build->outputs)};
            g_array_append_val(builds, build);
        }
        message_free(result);
    }
    return builds;
}

void builds_retire(Txn *txn, const StoredBuild *build)
{
    db_query(txn, "UPDATE task SET retired = true WHERE id = $1", db_integer(build->task));
}
