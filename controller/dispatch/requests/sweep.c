/* The controller's share of `perfctl gc`. */
#include "dispatch/requests/requests.h"

#include "base/sweep.h"
#include "base/text/units.h"
#include "dispatch/services.h"
#include "store/garbage.h"

#include <string.h>
#include <sys/stat.h>

enum {
    /* From the upload of a blob to the row that names it. */
    UPLOAD_GRACE_SECONDS = 3600
};

static const char *blob_path(const Exchange *exchange, const char *blob)
{
    return arena_printf(exchange->arena, "%s/blobs/%s", exchange->services->folder, blob);
}

static bool is_past_grace(const struct stat *status)
{
    return time(NULL) - status->st_mtime > UPLOAD_GRACE_SECONDS;
}

/* A blob that a client or an agent has offered since its sessions ended is about to be needed. */
static void list_garbage(const Exchange *exchange, const GArray *garbage, GArray *items)
{
    for (guint i = 0; i < garbage->len; i++) {
        const Garbage *blob = &g_array_index(garbage, Garbage, i);
        const Disposable item = {
            .kind = blob->kind, .path = blob_path(exchange, blob->blob), .used_at = blob->used_at};
        struct stat status;
        if (stat(item.path, &status) == 0 &&
            (status.st_mtime <= blob->used_at || is_past_grace(&status) ||
             g_str_equal(blob->kind, GARBAGE_INTERVALS))) {
            g_array_append_val(items, item);
        }
    }
}

/* Their times are read last, since whoever is about to name a blob touches it first. */
static bool list_unnamed(const Exchange *exchange, GArray *items, GError **error)
{
    const Services *services = exchange->services;
    g_auto(GStrv) names = files_list(arena_path(exchange->arena, services->folder, "blobs"), error);
    if (names == NULL) {
        return false;
    }
    g_autoptr(GHashTable) unnamed = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = names; *name != NULL; name++) {
        g_hash_table_add(unnamed, *name);
    }
    if (!garbage_remove_named(services->database_url, unnamed, error)) {
        return false;
    }
    for (char **name = names; *name != NULL; name++) {
        Disposable item = {.kind = "unnamed blobs", .path = blob_path(exchange, *name)};
        struct stat status;
        if (blob_name_is_valid(*name) && g_hash_table_contains(unnamed, *name) &&
            stat(item.path, &status) == 0 && is_past_grace(&status)) {
            item.used_at = status.st_mtime;
            g_array_append_val(items, item);
        }
    }
    return true;
}

static bool delete_intervals(const Exchange *exchange, int64_t ended_by, json_t *report,
                             GError **error)
{
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    const uint64_t count = garbage_delete_intervals(txn, ended_by);
    if (count > 0) {
        sweep_report_note(report, "Deleted %s interval%s of continuous profiling.",
                          units_count(count).text, count == 1 ? "" : "s");
    }
    return txn_commit(txn, error);
}

/* Of Disposable. Unless it is a dry run, no row that is a result names them any longer. */
static GArray *list_disposable(const Exchange *exchange, const GPtrArray *closing, json_t *report,
                               GError **error)
{
    const Pb__Sweep *request = exchange->request->sweep;
    const int64_t ended_by =
        request->continuous ? time(NULL) - (int64_t)(request->rule->older_than_ns / NS_PER_SECOND)
                            : -1;
    const GArray *garbage =
        garbage_find(exchange->services->database_url, exchange->arena, closing, ended_by, error);
    GArray *items = arena_vector(exchange->arena, sizeof(Disposable));
    if (garbage == NULL || (request->unnamed && !list_unnamed(exchange, items, error))) {
        return NULL;
    }
    list_garbage(exchange, garbage, items);
    const bool deletes = request->continuous && !request->dry_run;
    return !deletes || delete_intervals(exchange, ended_by, report, error) ? items : NULL;
}

static bool note_freed(const Exchange *exchange, const GArray *items, GError **error)
{
    GPtrArray *blobs = arena_list(exchange->arena);
    for (guint i = 0; i < items->len; i++) {
        const Disposable *item = &g_array_index(items, Disposable, i);
        if (item->is_freed) {
            g_ptr_array_add(blobs, strrchr(item->path, '/') + 1);
        }
    }
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    garbage_note_freed(txn, (const char *const *)blobs->pdata);
    return txn_commit(txn, error);
}

static const GPtrArray *close_sessions(const Exchange *exchange, const Pb__Sweep *request,
                                       GError **error)
{
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    const GPtrArray *closing =
        garbage_closable(txn, exchange->arena, request->rule->older_than_ns, request->close);
    if (!request->dry_run) {
        garbage_close(txn, closing);
    }
    return txn_commit(txn, error) ? closing : NULL;
}

static json_t *sweep(const Exchange *exchange, const Pb__Sweep *request, GError **error)
{
    g_auto(Fd) lock = upkeep_take_turn(
        arena_path(exchange->arena, exchange->services->folder, UPKEEP_LOCK), error);
    const GPtrArray *closing = lock >= 0 ? close_sessions(exchange, request, error) : NULL;
    g_autoptr(json_t) report = sweep_report_new(request->dry_run);
    GArray *items = closing != NULL ? list_disposable(exchange, closing, report, error) : NULL;
    if (items == NULL) {
        return NULL;
    }
    const SweepRule rule = {.older_than_ns = request->rule->older_than_ns,
                            .max_bytes = request->rule->has_max_bytes ? request->rule->max_bytes
                                                                      : UINT64_MAX,
                            .dry_run = request->dry_run};
    const uint64_t stored =
        sweep_measure(arena_path(exchange->arena, exchange->services->folder, "blobs"));
    sweep_free(items, "controller", stored, &rule, report);
    if (request->close && closing->len > 0) {
        sweep_report_note(report, "%s %u session%s for good.",
                          rule.dry_run ? "Would close" : "Closed", closing->len,
                          closing->len == 1 ? "" : "s");
    }
    if (exchange->services->is_fleet) {
        sweep_report_note(report, "%s",
                          rule.dry_run
                              ? "For an agent's share, run `perf-agent gc --dry-run` there."
                              : "Each agent sweeps when it is next idle, and logs what it freed.");
    }
    return rule.dry_run || note_freed(exchange, items, error) ? g_steal_pointer(&report) : NULL;
}

bool request_sweep(Exchange *exchange, GError **error)
{
    return exchange_reply_json(exchange, sweep(exchange, exchange->request->sweep, error));
}
