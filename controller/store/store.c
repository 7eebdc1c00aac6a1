#include "store/store.h"

#include "store/migrations.h"
#include "store/roles.h"
#include "store/sql/db.h"

enum {
    /* A killed controller's backend may outlive it for a moment, and its lock with it. */
    LOCK_TRIES = 40,
    LOCK_RETRY_US = 50 * 1000,
};

struct Store {
    GMutex mutex;
    char *url;
    PGconn *connection;
};

static bool take_controller_lock(PGconn *connection, GError **error)
{
    for (int attempt = 0; attempt < LOCK_TRIES; attempt++) {
        g_autoptr(PGresult) result =
            PQexec(connection, "SELECT pg_try_advisory_lock(x'7065726663746c'::bigint)");
        if (PQresultStatus(result) != PGRES_TUPLES_OK) {
            return connection_explain(connection, result, error);
        }
        if (*PQgetvalue(result, 0, 0) == 't') {
            return true;
        }
        PQclear(PQexec(connection, roles_eviction));
        g_usleep(LOCK_RETRY_US);
    }
    return error_set(error, ERROR_UNAVAILABLE,
                     "another perfctl controller is using the database %s; stop it with `perfctl "
                     "shutdown`, or give this one a database of its own",
                     PQdb(connection));
}

/* The lock dies with its connection, so all writing goes through the one that holds it. */
static bool stay_connected(Store *store, GError **error)
{
    if (connection_is_alive(store->connection)) {
        return true;
    }
    g_clear_pointer(&store->connection, PQfinish);
    g_autoptr(PGconn) connection =
        connection_open_own(store->url, "SET tcp_user_timeout = '60s'", error);
    if (connection == NULL || !take_controller_lock(connection, error)) {
        return false;
    }
    store->connection = g_steal_pointer(&connection);
    return true;
}

Txn *store_begin(Store *store)
{
    g_mutex_lock(&store->mutex);
    GError *problem = NULL;
    stay_connected(store, &problem);
    return txn_new(store->connection, &store->mutex, problem);
}

static bool migrate(Store *store, GError **error)
{
    g_autoptr(Txn) txn = store_begin(store);
    migrations_apply(txn);
    return txn_commit(txn, error);
}

Store *store_open_as_it_is(const char *url)
{
    Store *store = g_new0(Store, 1);
    g_mutex_init(&store->mutex);
    store->url = g_strdup(url);
    return store;
}

Store *store_open(const char *url, GError **error)
{
    g_autoptr(Store) store = store_open_as_it_is(url);
    return migrate(store, error) ? g_steal_pointer(&store) : NULL;
}

void store_free(Store *store)
{
    PQfinish(store->connection);
    g_mutex_clear(&store->mutex);
    g_free(store->url);
    g_free(store);
}

bool store_server_answers(const char *url)
{
    return PQping(url) == PQPING_OK;
}
