#include "store/migrations.h"

#include "base/embedded.h"
#include "base/log.h"
#include "store/db.h"

extern const EmbeddedFile store_files[];

static const char FOLDER[] = "migrations/";

static int64_t schema_version(Txn *txn)
{
    db_script(txn, "CREATE SCHEMA IF NOT EXISTS perfctl_data;"
                   "CREATE TABLE IF NOT EXISTS perfctl_data.migration ("
                   "    number integer PRIMARY KEY,"
                   "    applied_at timestamptz NOT NULL DEFAULT now())");
    Rows row = db_query(txn, "SELECT max(number) AS number FROM migration");
    return rows_next(&row) ? rows_integer(&row, "number") : 0;
}

void migrations_apply(Txn *txn)
{
    const int64_t found = schema_version(txn);
    int64_t known = 0;
    for (const EmbeddedFile *file = store_files; file->path != NULL; file++) {
        if (!g_str_has_prefix(file->path, FOLDER)) {
            continue;
        }
        known = g_ascii_strtoll(file->path + sizeof FOLDER - 1, NULL, 10);
        if (known > found) {
            log_debug("applying %s", file->path);
            db_script(txn, file->text);
            db_query(txn, "INSERT INTO migration (number) VALUES ($1)", db_integer(known));
        }
    }
    if (found > known) {
        error_set(txn_error(txn), ERROR_FAILED,
                  "the database has schema version %d, and this perfctl knows only %d; nothing was "
                  "changed. Upgrade perfctl",
                  (int)found, (int)known);
    }
}
