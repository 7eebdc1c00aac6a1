#include "store/roles.h"

#include "store/sql/db.h"

const char roles_eviction[] =
    "SELECT pg_terminate_backend(a.pid) FROM pg_stat_activity a "
    "WHERE a.datname = current_database() AND a.usename ~ '^perfctl_(query|reader)_'"
    "  AND pg_has_role(a.usesysid, 'USAGE') AND EXISTS (SELECT FROM pg_locks l WHERE l.pid = "
    "a.pid)";

/* The settings are only defaults, which suit psql and Grafana. Privileges do the enforcing. */
static const char ROLE_SCRIPT[] =
    "SELECT format(CASE WHEN to_regrole($1) IS NULL THEN 'CREATE' ELSE 'ALTER' END ||"
    "    ' ROLE %1$I LOGIN CONNECTION LIMIT 20 PASSWORD %2$L;"
    "    ALTER ROLE %1$I RESET ALL;"
    "    ALTER ROLE %1$I SET search_path = perfctl;"
    "    ALTER ROLE %1$I SET default_transaction_read_only = on;"
    "    ALTER ROLE %1$I SET statement_timeout = ''1min'';"
    "    ALTER ROLE %1$I SET idle_in_transaction_session_timeout = ''1min'';"
    "    ALTER ROLE %1$I SET jit = off;"
    "    GRANT CONNECT ON DATABASE %3$I TO %1$I;"
    "    GRANT USAGE ON SCHEMA perfctl TO %1$I;"
    "    GRANT SELECT ON ALL TABLES IN SCHEMA perfctl TO %1$I;"
    "    ALTER DEFAULT PRIVILEGES IN SCHEMA perfctl GRANT SELECT ON TABLES TO %1$I;' ||"
    /* A member may end the role's connections. */
    "    CASE WHEN current_setting('is_superuser')::boolean"
    "         THEN 'ALTER ROLE %1$I SET temp_file_limit = ''1GB'''"
    "         ELSE 'GRANT %1$I TO CURRENT_USER' END,"
    "    $1::text, $2::text, current_database()) AS script";

char *role_name(Role role, const char *database)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_MD5, database, -1);
    return g_strdup_printf("perfctl_%s_%.8s", role == ROLE_QUERY ? "query" : "reader", hash);
}

char *role_set_up(Txn *txn, Role role, const char *password)
{
    if (txn_failure(txn) != NULL) {
        return NULL;
    }
    g_autofree char *name = role_name(role, PQdb(txn_connection(txn)));
    /* So that the password itself is in no statement that the server might log. */
    char *verifier = PQencryptPasswordConn(txn_connection(txn), password, name, "scram-sha-256");
    Rows row = db_query(txn, ROLE_SCRIPT, db_text(name), db_text(verifier));
    PQfreemem(verifier);
    return rows_next(&row) && db_try_script(txn, rows_text(&row, "script")) ? g_steal_pointer(&name)
                                                                            : NULL;
}

void roles_confine(Txn *txn)
{
    Rows row = db_query(
        txn,
        "SELECT format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC;"
        "               REVOKE TEMPORARY ON DATABASE %I FROM PUBLIC',"
        "              string_agg(oid::regprocedure::text, ','), current_database()) AS script "
        "FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND proacl IS NULL"
        "  AND proname ~ '^(pg_(try_)?advisory_|lo_|lowrite$|pg_logical_emit_message$|"
        "pg_notify$|pg_(terminate|cancel)_backend$)' "
        "HAVING count(*) > 0");
    if (rows_next(&row)) {
        db_script(txn, rows_text(&row, "script"));
    }
}

bool roles_have_guests(Txn *txn)
{
    Rows row = db_query(txn,
                        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND "
                        "(usename ~ '^perfctl_reader_' OR application_name = $1)",
                        db_text(BACKUP_APPLICATION));
    return rows_next(&row);
}
