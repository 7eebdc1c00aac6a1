#include "store/session/profiles.h"

#include "base/json.h"
#include "store/sql/db.h"

#include <math.h>

enum {
    MOST_FUNCTIONS = 1000
};

static double sampled_pct(const Shares *share, bool is_traced)
{
    return 100 * (is_traced ? share->sampled : share->traced);
}

static json_t *function_json(const FunctionSummary *row, bool is_traced)
{
    return json_pack("{so so so so sI sI sI sI so so}", "name", json_text(row->name), "category",
                     json_text(row->category), "file", json_text(row->function->file), "line",
                     row->function->line > 0 ? json_integer(row->function->line) : json_null(),
                     "calls", (json_int_t)row->calls, "total", (json_int_t)row->total, "self",
                     (json_int_t)row->self, "idle", (json_int_t)row->idle, "active_pct",
                     json_figure(100 * row->share.traced), "sampled_pct",
                     json_figure(sampled_pct(&row->share, is_traced)));
}

/* One statement for all rows: a round trip each would hold the connection too long. */
static void store_functions(Txn *txn, const char *session, int revision, const Summary *summary,
                            bool is_traced)
{
    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        if (i < MOST_FUNCTIONS || row->idle > summary->idle / MOST_FUNCTIONS) {
            json_array_append_new(rows, function_json(row, is_traced));
        }
    }
    g_autofree char *text = json_dumps(rows, JSON_COMPACT);
    db_query(
        txn,
        "INSERT INTO profile_function "
        "SELECT $1, $2, name, category, file, line, calls, total, self, active_pct, sampled_pct,"
        "       idle FROM json_populate_recordset(NULL::profile_function, $3)",
        db_text(session), db_integer(revision), db_text(text));
}

void profiles_store(Txn *txn, const char *session, int revision, const Summary *summary,
                    bool is_traced, uint64_t transactions)
{
    store_functions(txn, session, revision, summary, is_traced);
    for (guint i = 0; i < MIN(summary->categories->len, MOST_FUNCTIONS); i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        db_query(txn,
                 "INSERT INTO profile_category (session, revision, rank, name, self, active_pct,"
                 "                              sampled_pct, disagrees, per_tx) "
                 "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                 db_text(session), db_integer(revision), db_integer(i + 1), db_text(category->name),
                 db_integer((int64_t)category->self), db_real(100 * category->share.traced),
                 db_real(sampled_pct(&category->share, is_traced)),
                 db_bool(category->share.disagree),
                 db_real(transactions > 0 ? category->self / (double)transactions : NAN));
    }
}

void profiles_add_artifact(Txn *txn, const char *session, const Artifact *artifact)
{
    db_query(txn,
             "INSERT INTO artifact (session, name, blob, is_folder, path) "
             "VALUES ($1, $2, $3, $4, $5) "
             "ON CONFLICT (session, name) DO UPDATE SET blob = $3, is_folder = $4, path = $5,"
             "    freed_at = CASE WHEN artifact.blob = $3 THEN artifact.freed_at END",
             db_text(session), db_text(artifact->name), db_text(artifact->blob),
             db_bool(artifact->is_folder), db_text(artifact->path));
}

const Pb__KindProfile *profiles_find(const Pb__TaskResult *result, const CaptureKind *kind)
{
    const bool has_list = result != NULL && result->kind_case == PB__TASK_RESULT__KIND_TRACE;
    for (size_t i = 0; has_list && i < result->trace->n_profiles; i++) {
        const Pb__KindProfile *profile = result->trace->profiles[i];
        if (profile->n_views > 0 && g_str_equal(profile->kind, kind->name)) {
            return profile;
        }
    }
    return NULL;
}
