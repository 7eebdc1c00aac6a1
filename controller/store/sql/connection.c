#include "store/sql/connection.h"

#include "base/log.h"

#include <libpq-events.h>
#include <poll.h>
#include <string.h>

enum {
    OLDEST_MAJOR_VERSION = 15
};

/* An administrator's time limits would cut a migration or a backup short, or drop the lock that
 * keeps a second controller out. Without the keepalives, a controller whose host has died would
 * hold that lock for two hours. */
static const char OWN_SETTINGS[] =
    "SET statement_timeout = 0; SET lock_timeout = 0; SET idle_session_timeout = 0;"
    "SET idle_in_transaction_session_timeout = 0;"
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;"
    "SET search_path = perfctl_data; SET jit = off; SET synchronous_commit = on;"
    "SET default_transaction_isolation = 'read committed'; SET standard_conforming_strings = on;"
    "SET extra_float_digits = 1; SET TimeZone = 'UTC'; SET DateStyle = ISO;"
    "SET IntervalStyle = postgres;";

#define STATE_LOCK_TIMEOUT "55P03"
#define STATES_OF_CONFLICT "40" /* a deadlock, for one */

/* Beginnings of SQLSTATE codes. */
static const char *const PASSING_TROUBLES[] = {
    "08",    /* the connection */
    "25006", /* read-only, as after a failover or on a full disk at many providers */
    "53",    /* out of disk, memory or connections */
    "57",    /* a shutdown, or an administrator's cancellation */
    "58",    /* I/O */
};

static void log_notice(void *unused G_GNUC_UNUSED, const char *message)
{
    log_debug("PostgreSQL: %s", message);
}

/* libpq's own complaint would quote the URL, password and all. It takes text with no "=" for a
 * database's name, and quotes that too. */
static bool check_url(const char *url, GError **error)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    const bool is_sound = options != NULL || strpbrk(url, "=:@") == NULL;
    PQconninfoFree(options);
    return is_sound ||
           error_set(error, ERROR_INPUT,
                     "the database's URL is malformed; write it as "
                     "postgresql://USER:PASSWORD@HOST/NAME, with %%40 for an @ and so on");
}

/* A connection's data is the names of its prepared statements, by their text. */
static int on_connection_event(PGEventId event, void *details, void *unused G_GNUC_UNUSED)
{
    if (event == PGEVT_REGISTER) {
        PQsetInstanceData(((PGEventRegister *)details)->conn, on_connection_event,
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free));
    } else if (event == PGEVT_CONNDESTROY) {
        g_hash_table_unref(
            PQinstanceData(((PGEventConnDestroy *)details)->conn, on_connection_event));
    }
    return true;
}

static bool check_server(const PGconn *connection, GError **error)
{
    const int major = PQserverVersion(connection) / 10000;
    if (major < OLDEST_MAJOR_VERSION) {
        return error_set(error, ERROR_INPUT,
                         "the server is PostgreSQL %d, and perfctl needs %d or later", major,
                         OLDEST_MAJOR_VERSION);
    }
    /* Any other would refuse a title or a compiler's message, and with it a result. */
    const char *encoding = PQparameterStatus(connection, "server_encoding") ?: "UTF8";
    return g_str_equal(encoding, "UTF8") || g_str_equal(encoding, "SQL_ASCII") ||
           error_set(error, ERROR_INPUT,
                     "the database %s has the encoding %s, which cannot hold all text; make one "
                     "with `createdb --encoding=UTF8 --locale=C --template=template0`",
                     PQdb(connection), encoding);
}

static PGconn *dial(const char *url, const char *user, const char *password)
{
    /* Later ones win, so the URL may change those before it. By default, libpq waits a quarter of
     * an hour or more for a server that has fallen silent. */
    const char *const parameters[][2] = {
        {"connect_timeout", "10"},
        {"keepalives_idle", "30"},
        {"keepalives_interval", "10"},
        {"keepalives_count", "3"},
        {"tcp_user_timeout", "60000"},
        {"dbname", url},
        {"user", user},
        {"password", password},
        {"client_encoding", "UTF8"},
        {"application_name", "perfctl"},
    };
    const char *keys[G_N_ELEMENTS(parameters) + 1] = {0};
    const char *values[G_N_ELEMENTS(parameters) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++) {
        keys[i] = parameters[i][0];
        values[i] = parameters[i][1];
    }
    return PQconnectdbParams(keys, values, true);
}

static bool run_script(PGconn *connection, const char *script, GError **error)
{
    g_autoptr(PGresult) result = PQexec(connection, script);
    return PQresultStatus(result) == PGRES_COMMAND_OK ||
           connection_explain(connection, result, error);
}

PGconn *connection_open(const char *url, const char *user, const char *password, GError **error)
{
    if (!check_url(url, error)) {
        return NULL;
    }
    g_autoptr(PGconn) connection = dial(url, user, password);
    if (PQstatus(connection) != CONNECTION_OK) {
        g_autofree char *cause = g_strchomp(g_strdup(PQerrorMessage(connection)));
        error_set(error, ERROR_UNAVAILABLE, "cannot connect to PostgreSQL: %s", cause);
        return NULL;
    }
    PQsetNoticeProcessor(connection, log_notice, NULL);
    PQregisterEventProc(connection, on_connection_event, "statements", NULL);
    /* This limit would also override the one that a query asks for. */
    const bool is_ready = check_server(connection, error) &&
                          (PQserverVersion(connection) < 170000 ||
                           run_script(connection, "SET transaction_timeout = 0", error));
    return is_ready ? g_steal_pointer(&connection) : NULL;
}

PGconn *connection_open_own(const char *url, const char *settings, GError **error)
{
    g_autoptr(PGconn) connection = connection_open(url, NULL, NULL, error);
    g_autofree char *script = g_strconcat(OWN_SETTINGS, settings, NULL);
    const bool is_ready = connection != NULL && run_script(connection, script, error);
    return is_ready ? g_steal_pointer(&connection) : NULL;
}

/* Between transactions the server speaks only to say that it is going away. */
bool connection_is_alive(PGconn *connection)
{
    struct pollfd socket = {.fd = PQsocket(connection), .events = POLLIN};
    return PQstatus(connection) == CONNECTION_OK && poll(&socket, 1, 0) == 0;
}

GHashTable *connection_statements(const PGconn *connection)
{
    return PQinstanceData(connection, on_connection_event);
}

static bool may_pass(const PGconn *connection, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    bool passes = PQstatus(connection) != CONNECTION_OK || state == NULL;
    for (size_t i = 0; !passes && i < G_N_ELEMENTS(PASSING_TROUBLES); i++) {
        passes = g_str_has_prefix(state, PASSING_TROUBLES[i]);
    }
    return passes;
}

bool connection_explain(const PGconn *connection, const PGresult *result, GError **error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE) ?: "";
    if (g_str_equal(state, STATE_LOCK_TIMEOUT) || g_str_has_prefix(state, STATES_OF_CONFLICT)) {
        return error_set(error, ERROR_LOCKED, "another transaction holds a lock in PostgreSQL");
    }
    const char *own = PQresultErrorMessage(result);
    g_autofree char *cause = g_strchomp(g_strdup(*own != '\0' ? own : PQerrorMessage(connection)));
    return error_set(error, may_pass(connection, result) ? ERROR_UNAVAILABLE : ERROR_FAILED,
                     "PostgreSQL: %s", cause);
}
