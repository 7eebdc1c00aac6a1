/* The controller's share of `perfctl gc`. */
#include "dispatch/requests.h"

#include "base/sweep.h"
#include "dispatch/upkeep.h"
#include "store/garbage.h"

#include <string.h>
#include <sys/stat.h>

enum {
    /* From the upload of a blob to the row that names it. */
    UPLOAD_GRACE_SECONDS = 3600
};

/* A blob that a client or an agent has offered since its sessions ended is about to be needed. */
static GArray *list_disposable(const Exchange *exchange, const GArray *garbage)
{
    GArray *items = arena_vector(exchange->arena, sizeof(Disposable));
    for (guint i = 0; i < garbage->len; i++) {
        const Garbage *blob = &g_array_index(garbage, Garbage, i);
        const char *path =
            arena_printf(exchange->arena, "%s/%s",
                         services_path(exchange->services, exchange->arena, "blobs"), blob->blob);
        struct stat status;
        if (stat(path, &status) == 0 && (status.st_mtime <= blob->used_at ||
                                         time(NULL) - status.st_mtime > UPLOAD_GRACE_SECONDS)) {
            const Disposable item = {.kind = blob->kind, .path = path, .used_at = blob->used_at};
            g_array_append_val(items, item);
        }
    }
    return items;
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

static void tell_agents(SweepNotice *notice, const Pb__Sweep *request, json_t *report)
{
    if (request->dry_run) {
        sweep_report_note(report, "For an agent's share, run `perf-agent gc --dry-run` there.");
        return;
    }
    sweep_notice_post(notice, request->rule);
    sweep_report_note(report, "Each agent sweeps when it is next idle, and logs what it freed.");
}

static json_t *sweep(const Exchange *exchange, const Pb__Sweep *request, GError **error)
{
    g_auto(Fd) lock =
        upkeep_take_turn(services_path(exchange->services, exchange->arena, UPKEEP_LOCK), error);
    const GPtrArray *closing = lock >= 0 ? close_sessions(exchange, request, error) : NULL;
    const GArray *garbage = closing != NULL ? garbage_find(exchange->services->database_url,
                                                           exchange->arena, closing, error)
                                            : NULL;
    if (garbage == NULL) {
        return NULL;
    }
    const SweepRule rule = {.older_than_ns = request->rule->older_than_ns,
                            .max_bytes = request->rule->has_max_bytes ? request->rule->max_bytes
                                                                      : UINT64_MAX,
                            .dry_run = request->dry_run};
    g_autoptr(json_t) report = sweep_report_new(rule.dry_run);
    const uint64_t stored =
        sweep_measure(services_path(exchange->services, exchange->arena, "blobs"));
    GArray *items = list_disposable(exchange, garbage);
    sweep_free(items, "controller", stored, &rule, report);
    if (request->close && closing->len > 0) {
        sweep_report_note(report, "%s %u session%s for good.",
                          rule.dry_run ? "Would close" : "Closed", closing->len,
                          closing->len == 1 ? "" : "s");
    }
    if (exchange->services->is_fleet) {
        tell_agents(exchange->services->sweep_notice, request, report);
    }
    return rule.dry_run || note_freed(exchange, items, error) ? g_steal_pointer(&report) : NULL;
}

bool request_sweep(Exchange *exchange, GError **error)
{
    return exchange_reply_json(exchange, sweep(exchange, exchange->request->sweep, error));
}
