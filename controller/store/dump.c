#include "store/dump.h"

#include "blob/reader.h"
#include "blob/writer.h"
#include "store/migrations.h"
#include "store/roles.h"
#include "store/session/sessions.h"
#include "store/sql/db.h"

/* Those that hold data, rather than the schema's own state. */
static const char TABLES[] =
    "SELECT c.relname AS name,"
    "       json_agg(a.attname ORDER BY a.attnum) FILTER (WHERE a.attgenerated = '') AS columns "
    "FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT "
    "a.attisdropped "
    "WHERE c.relnamespace = to_regnamespace('perfctl_data') AND c.relkind = 'r'"
    "  AND c.relname NOT IN ('migration', 'view_definitions') GROUP BY 1 ORDER BY 1";

/* Scripts that turn off, and on again, what would object to rows that come in any order. */
static const char GUARDS[] =
    "SELECT string_agg(off, ';') AS off, string_agg(back, ';') AS back FROM ("
    "  SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS off,"
    "         format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,"
    "                pg_get_constraintdef(oid)) AS back"
    "  FROM pg_constraint WHERE contype = 'f' AND connamespace = 'perfctl_data'::regnamespace"
    "  UNION ALL"
    "  SELECT format('ALTER TABLE %I DISABLE TRIGGER USER', tablename),"
    "         format('ALTER TABLE %I ENABLE TRIGGER USER', tablename)"
    "  FROM pg_tables WHERE schemaname = 'perfctl_data') each_one";

static bool begin_copy(Txn *txn, const json_t *table, const char *direction)
{
    g_autofree char *columns = json_dumps(json_object_get(table, "columns"), 0);
    Rows row =
        db_query(txn,
                 "SELECT format('COPY %I (%s) %s', $1::text, string_agg(quote_ident(c), ','"
                 "              ORDER BY n), $3::text) AS statement "
                 "FROM json_array_elements_text($2) WITH ORDINALITY AS columns (c, n)",
                 db_text(json_get_text(table, "name")), db_text(columns), db_text(direction));
    if (!rows_next(&row)) {
        return false;
    }
    g_autoptr(PGresult) result = PQexec(txn_connection(txn), rows_text(&row, "statement"));
    if (PQresultStatus(result) != PGRES_COPY_OUT && PQresultStatus(result) != PGRES_COPY_IN) {
        connection_explain(txn_connection(txn), result, txn_error(txn));
    }
    return txn_failure(txn) == NULL;
}

static void end_copy(Txn *txn)
{
    g_autoptr(PGresult) result = PQgetResult(txn_connection(txn));
    if (PQresultStatus(result) == PGRES_COMMAND_OK) {
        PQclear(PQgetResult(txn_connection(txn)));
    } else {
        connection_explain(txn_connection(txn), result, txn_error(txn));
    }
}

static void save_table(Txn *txn, json_t *table, BlobStore *blobs)
{
    g_autoptr(BlobWriter) writer = blob_writer_new(blobs, txn_error(txn));
    if (writer == NULL || !begin_copy(txn, table, "TO STDOUT")) {
        return;
    }
    char *line = NULL;
    for (int length = 0; txn_failure(txn) == NULL &&
                         (length = PQgetCopyData(txn_connection(txn), &line, false)) > 0;) {
        blob_writer_add(writer, line, (size_t)length, txn_error(txn));
        PQfreemem(line);
    }
    end_copy(txn);
    g_autofree char *blob = blob_writer_finish(writer, txn_error(txn));
    json_object_set_new(table, "blob", json_text(blob));
}

json_t *dump_take(const char *url, BlobStore *blobs, GError **error)
{
    g_autoptr(Txn) txn = txn_open(url);
    db_script(txn, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                   "SET application_name = '" BACKUP_APPLICATION "'");
    Rows head = db_query(
        txn, "SELECT json_build_object('schema', (SELECT max(number) FROM migration),"
             "  'sessions', (SELECT count(*) FROM session), 'tables', '[]'::json,"
             "  'sequences', (SELECT coalesce(json_object_agg(sequencename, last_value), '{}')"
             "                FROM pg_sequences WHERE schemaname = 'perfctl_data'"
             "                  AND last_value IS NOT NULL)) AS dump");
    g_autoptr(json_t) dump =
        rows_next(&head) ? json_loads(rows_text(&head, "dump"), 0, NULL) : NULL;
    for (Rows row = db_query(txn, TABLES); rows_next(&row);) {
        json_t *table = json_pack("{ss so}", "name", rows_text(&row, "name"), "columns",
                                  json_loads(rows_text(&row, "columns"), 0, NULL));
        json_array_append_new(json_object_get(dump, "tables"), table);
        save_table(txn, table, blobs);
    }
    return txn_commit(txn, error) ? g_steal_pointer(&dump) : NULL;
}

static int64_t version_of(const json_t *dump)
{
    return json_integer_value(json_object_get(dump, "schema"));
}

bool dump_check(const json_t *dump, GError **error)
{
    if (!migrations_check_version(version_of(dump), error)) {
        return false;
    }
    return (version_of(dump) > 0 && json_array_size(json_object_get(dump, "tables")) > 0) ||
           error_set(error, ERROR_INPUT, "it holds no database");
}

/* A local controller enrolls its agents whenever it starts, so those are no data. */
static void require_vacancy(Txn *txn)
{
    for (Rows table = db_query(txn, TABLES); rows_next(&table);) {
        const char *name = rows_text(&table, "name");
        g_autofree char *statement = g_strdup_printf(
            "SELECT FROM \"%s\" t WHERE to_jsonb(t) ->> 'is_local' IS DISTINCT FROM "
            "'true' LIMIT 1",
            name);
        Rows row = db_query(txn, statement);
        if (rows_next(&row)) {
            error_set(txn_error(txn), ERROR_INPUT,
                      "the database already holds data, and is never overwritten; restore into a "
                      "new PERFCTL_HOME, or with PERFCTL_DATABASE_URL into an empty database");
        }
    }
}

bool dump_check_vacant(const char *url, GError **error)
{
    g_autoptr(Txn) txn = txn_open(url);
    require_vacancy(txn);
    return txn_commit(txn, error);
}

/* The rows of an older version need that version's tables. */
static void make_tables(Txn *txn, int64_t version)
{
    if (migrations_stored_version(txn) > version) {
        Rows built_on = db_query(
            txn, "SELECT FROM information_schema.view_table_usage WHERE table_schema = 'perfctl'"
                 "  AND view_schema NOT IN ('perfctl', 'perfctl_data')");
        if (rows_next(&built_on)) {
            error_set(txn_error(txn), ERROR_INPUT,
                      "the backup is older than the database's empty tables, on which other views "
                      "are built; restore into a new database");
        }
        db_script(txn, "DROP SCHEMA perfctl, perfctl_data CASCADE");
    }
    migrations_apply_up_to(txn, version);
    db_script(txn, "DELETE FROM peer");
}

static void load_table(Txn *txn, const json_t *table, BlobStore *blobs)
{
    g_autoptr(BlobReader) reader =
        blob_reader_open(blobs, json_get_text(table, "blob"), txn_error(txn));
    if (reader == NULL || !begin_copy(txn, table, "FROM STDIN")) {
        return;
    }
    const void *piece = NULL;
    ssize_t length = 0;
    while ((length = blob_reader_next(reader, &piece, txn_error(txn))) > 0 &&
           PQputCopyData(txn_connection(txn), piece, (int)length) == 1) {
    }
    PQputCopyEnd(txn_connection(txn), length == 0 ? NULL : "the backup could not be read");
    end_copy(txn);
}

static void load_rows(Txn *txn, const json_t *dump, BlobStore *blobs)
{
    Rows guards = db_query(txn, GUARDS);
    if (!rows_next(&guards)) {
        return;
    }
    db_script(txn, rows_text(&guards, "off"));
    const json_t *tables = json_object_get(dump, "tables");
    for (size_t i = 0; i < json_array_size(tables); i++) {
        load_table(txn, json_array_get(tables, i), blobs);
    }
    db_script(txn, rows_text(&guards, "back"));
    g_autofree char *sequences = json_dumps(json_object_get(dump, "sequences"), 0);
    db_query(txn,
             "SELECT setval(format('perfctl_data.%I', key), value::bigint) FROM json_each_text($1)",
             db_text(sequences));
}

bool dump_load(const char *url, const json_t *dump, BlobStore *blobs, const char *sessions_folder,
               GError **error)
{
    g_autoptr(Store) store = store_open_as_it_is(url);
    g_autoptr(Txn) txn = store_begin(store);
    db_script(txn, "SET LOCAL lock_timeout = 0");
    require_vacancy(txn);
    make_tables(txn, version_of(dump));
    load_rows(txn, dump, blobs);
    migrations_apply(txn);
    db_query(txn,
             "UPDATE artifact SET path = concat_ws('/', $1::text, session, 'artifacts', name) "
             "WHERE path IS NOT NULL",
             db_text(sessions_folder));
    sessions_restart_clocks(txn);
    sessions_pause_all(txn);
    db_script(txn, "ANALYZE");
    return txn_commit(txn, error);
}

static void append_setting(GString *settings, const char *keyword, const char *value)
{
    g_autoptr(GString) quoted = g_string_new(value);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "'", "\\'", 0);
    g_string_append_printf(settings, "%s='%s' ", keyword, quoted->str);
}

char *dump_source(Txn *txn)
{
    GString *settings = g_string_new(NULL);
    PQconninfoOption *options = PQconninfo(txn_connection(txn));
    for (const PQconninfoOption *option = options; option != NULL && option->keyword; option++) {
        if (option->val != NULL) {
            append_setting(settings, option->keyword, option->val);
        }
    }
    PQconninfoFree(options);
    append_setting(settings, "password", PQpass(txn_connection(txn)) ?: "");
    return g_string_free(settings, false);
}
