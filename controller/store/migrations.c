#include "store/migrations.h"

#include "base/embedded.h"
#include "base/log.h"
#include "store/roles.h"
#include "store/sql/db.h"

extern const EmbeddedFile store_files[];

/* Development builds used the numbers below it for other files. */
enum {
    FIRST_VERSION = 101
};

static const char MIGRATIONS[] = "migrations/";
static const char VIEWS[] = "views/";

static int64_t number_of(const EmbeddedFile *file)
{
    return g_str_has_prefix(file->path, MIGRATIONS)
               ? g_ascii_strtoll(file->path + sizeof MIGRATIONS - 1, NULL, 10)
               : 0;
}

static int64_t newest_version(void)
{
    int64_t newest = 0;
    for (const EmbeddedFile *file = store_files; file->path != NULL; file++) {
        newest = MAX(newest, number_of(file));
    }
    return newest;
}

bool migrations_check_version(int64_t version, GError **error)
{
    if (version > newest_version()) {
        return error_set(
            error, ERROR_INPUT,
            "it has schema version %d, and this perfctl knows only %d; upgrade perfctl",
            (int)version, (int)newest_version());
    }
    if (version > 0 && version < FIRST_VERSION) {
        return error_set(error, ERROR_INPUT,
                         "it has schema version %d, of a development build of perfctl, from which "
                         "there is no upgrade; read it with that build, and give this one a new "
                         "PERFCTL_HOME or an empty database",
                         (int)version);
    }
    return true;
}

int64_t migrations_stored_version(Txn *txn)
{
    db_script(txn, "CREATE SCHEMA IF NOT EXISTS perfctl_data;"
                   "CREATE TABLE IF NOT EXISTS perfctl_data.migration ("
                   "    number integer PRIMARY KEY,"
                   "    applied_at timestamptz NOT NULL DEFAULT now());"
                   "CREATE TABLE IF NOT EXISTS perfctl_data.view_definitions (hash text NOT NULL)");
    Rows row = db_query(txn, "SELECT max(number) AS number FROM migration");
    return rows_next(&row) ? rows_integer(&row, "number") : 0;
}

/* Replacing a view keeps what users have built on it, and PostgreSQL lets it only add columns. */
static void define_views(Txn *txn)
{
    g_autoptr(GString) script = g_string_new(NULL);
    for (const EmbeddedFile *file = store_files; file->path != NULL; file++) {
        if (g_str_has_prefix(file->path, VIEWS)) {
            g_string_append(script, file->text);
        }
    }
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, script->str, -1);
    Rows same = db_query(txn, "SELECT FROM view_definitions WHERE hash = $1", db_text(hash));
    if (!rows_next(&same)) {
        db_try_script(txn, roles_eviction);
        db_script(txn, script->str);
        db_script(txn, "DELETE FROM view_definitions");
        db_query(txn, "INSERT INTO view_definitions VALUES ($1)", db_text(hash));
    }
}

void migrations_apply_up_to(Txn *txn, int64_t version)
{
    const int64_t stored = migrations_stored_version(txn);
    g_autoptr(GError) problem = NULL;
    if (!migrations_check_version(stored, &problem)) {
        error_set(txn_error(txn), ERROR_FAILED, "the database was left as it is: %s",
                  problem->message);
        return;
    }
    for (const EmbeddedFile *file = store_files; file->path != NULL; file++) {
        if (number_of(file) > stored && number_of(file) <= version) {
            db_try_script(txn, roles_eviction);
            log_debug("applying %s", file->path);
            db_script(txn, file->text);
            db_query(txn, "INSERT INTO migration (number) VALUES ($1)",
                     db_integer(number_of(file)));
        }
    }
}

void migrations_apply(Txn *txn)
{
    migrations_apply_up_to(txn, newest_version());
    define_views(txn);
}
