#include "store/pages.h"

#include "base/embedded.h"
#include "store/sql/db.h"

extern const EmbeddedFile store_files[];

static const char *const PATHS[] = {
    [PAGE_VISIT] = "documents/page_visit.sql",
    [PAGE_SESSIONS] = "documents/page_sessions.sql",
    [PAGE_SESSION] = "documents/page_session.sql",
    [PAGE_BISECTION] = "documents/bisection.sql",
    [PAGE_HYPOTHESIS] = "documents/page_hypothesis.sql",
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
