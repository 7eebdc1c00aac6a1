#include "store/garbage.h"

#include "blob/store.h"
#include "store/sql/db.h"
#include "wire/message.h"
#include "wire/workloads.h"

/* Each revision, with what its session may still ask of it. A session that has ended may be
 * resumed, and then goes on from its baseline, its best commit and its unsettled hypotheses. A
 * tracked series ends anew with each commit, so there each commit has an age of its own. */
#define STANDINGS                                                                                  \
    "WITH standing AS ("                                                                           \
    "  SELECT v.*, s.config, at_rest, at_rest AND is_over AS is_over,"                             \
    "    extract(epoch FROM coalesce((SELECT max(t.finished_at) FROM task t"                       \
    "      WHERE s.kind = 'track' AND v.number > 0"                                                \
    "        AND (t.session, t.revision) = (s.id, v.number)),"                                     \
    "      s.finished_at))::bigint AS ended_at,"                                                   \
    "    at_rest AND (is_over OR v.number NOT IN (0, s.best) AND CASE s.kind"                      \
    "      WHEN 'optimize' THEN NOT EXISTS ("                                                      \
    "        SELECT FROM hypothesis h JOIN revision own ON own.session = h.session"                \
    "          AND (own.number IN (h.revision, h.revision_alone) OR own.hypothesis = h.number)"    \
    "        WHERE h.session = s.id AND (h.status NOT IN ('accepted', 'rejected')"                 \
    "          OR h.reason = 'no_gain' AND is_opening(h))"                                         \
    "          AND v.number IN (own.number, own.parent))"                                          \
    "      WHEN 'track' THEN EXISTS (SELECT FROM series_commit k"                                  \
    "        WHERE (k.session, k.revision) = (s.id, v.number) AND k.status <> 'pending')"          \
    "      ELSE false END) AS is_spent"                                                            \
    "  FROM session s JOIN revision v ON v.session = s.id,"                                        \
    "  LATERAL (SELECT s.status NOT IN ('running', 'paused') AND s.published >= s.edition"         \
    "             AND NOT EXISTS (SELECT FROM task t WHERE t.session = s.id"                       \
    "                             AND t.status IN ('queued', 'running')) AS at_rest,"              \
    "           s.status = 'canceled' OR s.closed_at IS NOT NULL OR s.id = ANY ($1) AS is_over) "  \
    "x) "

/* A statement for each column of any table that could name a blob. `is_counted` marks those whose
 * blobs may be garbage. */
static const char NAMING_COLUMNS[] =
    "SELECT format('SELECT DISTINCT (regexp_matches(%s, ''[0-9a-f]{64}'', ''g''))[1] AS blob "
    "               FROM %I %s',"
    "              format(CASE WHEN a.atttypid = 'bytea'::regtype THEN 'encode(%I, ''escape'')'"
    "                          ELSE '%I::text' END, a.attname),"
    "              c.relname,"
    "              CASE WHEN c.relname = 'artifact' THEN 'WHERE NOT is_folder' END) AS statement,"
    "       c.relname || '.' || a.attname IN ('task.spec', 'task.result', 'revision.tree',"
    "           'revision.changes', 'session.config', 'continuous_profile.blob') AS is_counted "
    "FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid"
    "                JOIN pg_type t ON t.oid = a.atttypid "
    "WHERE c.relnamespace = 'perfctl_data'::regnamespace AND c.relkind = 'r' AND a.attnum > 0"
    "  AND t.typcategory NOT IN ('B', 'D', 'N') AND c.relname <> 'run'";

typedef struct {
    Arena *arena;
    GHashTable *garbage; /* Garbage by blob */
    GHashTable *kept;
} Census;

GPtrArray *garbage_closable(Txn *txn, Arena *arena, uint64_t older_than_ns, bool optimizations)
{
    GPtrArray *sessions = arena_list(arena);
    for (Rows row =
             db_query(txn,
                      "SELECT id FROM session s WHERE closed_at IS NULL"
                      "  AND status NOT IN ('running', 'paused', 'canceled')"
                      "  AND (kind IN ('compare', 'bisect') OR kind = 'optimize' AND $2"
                      "       OR kind = 'track' AND EXISTS ("
                      "           SELECT FROM session later JOIN comparison ON session = later.id"
                      "           WHERE (later.kind, later.name, later.series, later.repository) ="
                      "                 (s.kind, s.name, s.series, s.repository)"
                      "             AND later.created_at > s.created_at))"
                      /* A search also rests between its steps, while its client goes on. */
                      "  AND (kind <> 'bisect' OR finished_at < now() - interval '1 hour'"
                      "       OR EXISTS (SELECT FROM series_commit"
                      "                  WHERE session = s.id AND blamed AND status <> 'pending'))"
                      "  AND extract(epoch FROM now() - finished_at) * 1e9 >= $1 ORDER BY id "
                      "FOR NO KEY UPDATE OF s SKIP LOCKED",
                      db_real((double)older_than_ns), db_bool(optimizations));
         rows_next(&row);) {
        g_ptr_array_add(sessions, arena_text(arena, rows_text(&row, "id")));
    }
    return sessions;
}

void garbage_close(Txn *txn, const GPtrArray *sessions)
{
    db_query(txn, "UPDATE session SET closed_at = now() WHERE id = ANY ($1)",
             db_texts((const char *const *)sessions->pdata));
}

static void count(const Census *census, const char *blob, const char *kind, const Rows *row,
                  const char *may_go)
{
    if (!blob_name_is_valid(blob)) {
        return;
    }
    if (!rows_bool(row, may_go)) {
        g_hash_table_add(census->kept, arena_text(census->arena, blob));
        return;
    }
    Garbage *garbage = g_hash_table_lookup(census->garbage, blob);
    if (garbage == NULL) {
        garbage = arena_value(census->arena, Garbage, {arena_text(census->arena, blob), kind, 0});
        g_hash_table_insert(census->garbage, (char *)garbage->blob, garbage);
    }
    garbage->used_at = MAX(garbage->used_at, rows_integer(row, "ended_at"));
}

/* One that cannot be read fails the transaction, since it might name anything. */
static void *unpack(Txn *txn, const Rows *row, const char *column,
                    const ProtobufCMessageDescriptor *type)
{
    void *message = rows_message(row, column, type);
    if (message == NULL) {
        error_set(txn_error(txn), ERROR_FAILED, "session %s has a damaged %s; nothing was freed",
                  rows_text(row, "session"), column);
    }
    return message;
}

static void count_sources(Txn *txn, const Census *census, Param closing)
{
    for (Rows row =
             db_query(txn,
                      STANDINGS "SELECT session, tree, changes, is_spent, is_over, ended_at,"
                                "  CASE WHEN number = 0 THEN config END AS config FROM standing",
                      closing);
         rows_next(&row);) {
        count(census, rows_text(&row, "tree"), "sources", &row, "is_spent");
        count(census, rows_text(&row, "changes"), "sources", &row, "is_over");
        Pb__Config *config = rows_text(&row, "config") != NULL
                                 ? unpack(txn, &row, "config", &pb__config__descriptor)
                                 : NULL;
        g_autoptr(GPtrArray) fixtures = config != NULL ? workloads_fixtures(config) : NULL;
        for (guint i = 0; fixtures != NULL && i < fixtures->len; i++) {
            const Pb__Fixture *fixture = fixtures->pdata[i];
            count(census, fixture->blob, "fixtures", &row, "is_over");
        }
        message_free(config);
    }
}

static void count_results(Txn *txn, const Census *census, Param closing)
{
    for (Rows row = db_query(
             txn,
             STANDINGS "SELECT t.session, t.result, is_spent, at_rest, ended_at "
                       "FROM standing v JOIN task t"
                       "  ON (t.session, t.revision) = (v.session, v.number) "
                       "WHERE t.kind IN ('build', 'relink', 'trace') AND t.result IS NOT NULL",
             closing);
         rows_next(&row);) {
        Pb__TaskResult *result = unpack(txn, &row, "result", &pb__task_result__descriptor);
        if (result != NULL && result->kind_case == PB__TASK_RESULT__KIND_BUILD) {
            count(census, result->build->outputs, "builds", &row, "is_spent");
            count(census, result->build->outputs_with_lines, "builds", &row, "is_spent");
            count(census, result->build->remarks, "builds", &row, "is_spent");
        } else if (result != NULL && result->kind_case == PB__TASK_RESULT__KIND_RELINK) {
            count(census, result->relink->blob, "builds", &row, "at_rest");
        } else if (result != NULL && result->kind_case == PB__TASK_RESULT__KIND_TRACE) {
            for (size_t i = 0; i < result->trace->n_profiles; i++) {
                count(census, result->trace->profiles[i]->recording, "traces", &row, "at_rest");
            }
        }
        message_free(result);
    }
}

static void count_intervals(Txn *txn, const Census *census, int64_t ended_by)
{
    for (Rows row = db_query(txn,
                             "SELECT blob, finished_at <= to_timestamp($1) AS is_old,"
                             "       floor(extract(epoch FROM finished_at)) AS ended_at "
                             "FROM continuous_profile",
                             db_integer(ended_by));
         rows_next(&row);) {
        count(census, rows_text(&row, "blob"), GARBAGE_INTERVALS, &row, "is_old");
    }
}

/* Takes the blobs that any column names out of `blobs`. */
static void remove_named(Txn *txn, GHashTable *blobs, bool even_if_counted)
{
    for (Rows column = db_query(txn, NAMING_COLUMNS); rows_next(&column);) {
        if (rows_bool(&column, "is_counted") && !even_if_counted) {
            continue;
        }
        for (Rows row = db_query(txn, rows_text(&column, "statement")); rows_next(&row);) {
            g_hash_table_remove(blobs, rows_text(&row, "blob"));
        }
    }
}

static Txn *open_snapshot(const char *url)
{
    Txn *txn = txn_open(url);
    db_script(txn, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY");
    return txn;
}

bool garbage_remove_named(const char *url, GHashTable *blobs, GError **error)
{
    g_autoptr(Txn) txn = open_snapshot(url);
    remove_named(txn, blobs, true);
    return txn_commit(txn, error);
}

GArray *garbage_find(const char *url, Arena *arena, const GPtrArray *closing,
                     int64_t intervals_ended_by, GError **error)
{
    g_autoptr(GHashTable) garbage = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    const Census census = {arena, garbage, kept};
    const Param closed = db_texts((const char *const *)closing->pdata);
    g_autoptr(Txn) txn = open_snapshot(url);
    count_sources(txn, &census, closed);
    count_results(txn, &census, closed);
    count_intervals(txn, &census, intervals_ended_by);
    remove_named(txn, garbage, false);
    GArray *found = arena_vector(arena, sizeof(Garbage));
    GHashTableIter each;
    g_hash_table_iter_init(&each, garbage);
    for (void *blob, *item; g_hash_table_iter_next(&each, &blob, &item);) {
        if (!g_hash_table_contains(kept, blob)) {
            g_array_append_vals(found, item, 1);
        }
    }
    return txn_commit(txn, error) ? found : NULL;
}

uint64_t garbage_delete_intervals(Txn *txn, int64_t ended_by)
{
    Rows row = db_query(txn,
                        "WITH gone AS (DELETE FROM continuous_profile"
                        "              WHERE finished_at <= to_timestamp($1) RETURNING id) "
                        "SELECT count(*) FROM gone",
                        db_integer(ended_by));
    return rows_next(&row) ? (uint64_t)rows_integer(&row, "count") : 0;
}

void garbage_note_freed(Txn *txn, const char *const *blobs)
{
    db_query(txn, "UPDATE artifact SET freed_at = now() WHERE blob = ANY ($1) AND freed_at IS NULL",
             db_texts(blobs));
}
