#include "base/text/text.h"
#include "web/parts/html.h"
#include "web/served/served.h"

static const size_t LARGEST_BLOB = (size_t)256 << 20;

bool serve_log(Visit *visit, GString *out, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const json_t *task = load_shown(visit, txn, PB__SHOW__TOPIC__TASK, NULL, visit->operands[0]);
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_clear_pointer(&txn, txn_free);
    if (json_get_text(task, "log") == NULL) {
        g_string_append_printf(out, "This task is %s, and has no log; one arrives with a result.\n",
                               row_text(task, "status"));
        return true;
    }
    g_autoptr(GBytes) log =
        blob_store_get_bytes(visit->blobs, row_text(task, "log"), LARGEST_BLOB, error);
    if (log == NULL) {
        return false;
    }
    g_autofree char *printable =
        text_printable(g_bytes_get_data(log, NULL) ?: "", (gssize)g_bytes_get_size(log));
    g_string_append(out, printable);
    return true;
}

bool serve_artifact(Visit *visit, GString *out, GError **error)
{
    const char *name = visit->operands[1];
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const char *id = load_session_id(visit, txn);
    const json_t *artifact =
        rows_find(load_shown(visit, txn, PB__SHOW__TOPIC__ARTIFACTS, id, NULL), "name", name);
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_clear_pointer(&txn, txn_free);
    if (artifact == NULL || row_flag(artifact, "is_folder")) {
        return error_set(
            error, ERROR_INPUT,
            "the session has no file '%s'; `perfctl artifact list %s` shows what it has, "
            "and `perfctl artifact get NAME --session %s` unpacks a folder",
            name, id, id);
    }
    g_autoptr(GBytes) content =
        blob_store_get_bytes(visit->blobs, row_text(artifact, "blob"), LARGEST_BLOB, error);
    if (content == NULL) {
        return error_prefix(error,
                            "cannot send '%s'; try `perfctl artifact get %s --session %s`: ", name,
                            name, id);
    }
    g_string_append_len(out, g_bytes_get_data(content, NULL), (gssize)g_bytes_get_size(content));
    return true;
}
