#include "store/store.h"

#include "store/migrations.h"
#include "store/roles.h"
#include "store/sql/db.h"
#include "store/sql/pool.h"

enum {
    /* A killed controller's backend may outlive it for a moment, and its lock with it. */
    LOCK_TRIES = 40,
    LOCK_RETRY_US = 50 * 1000,
};

/* Whoever meets a lock comes back later. A step waits longest, since it has work to repeat. */
static const PoolOptions POOLS[STORE_PURPOSES] = {
    [STORE_READ] = {.size = 8, .lock_wait_ms = 100, .only_reads = true},
    [STORE_REQUEST] = {.size = 4, .lock_wait_ms = 100},
    [STORE_STEP] = {.size = 4, .lock_wait_ms = 500},
    [STORE_SYNC] = {.size = 1, .lock_wait_ms = 50},
};

/* An advisory lock dies with its connection, so each one that writes holds a share of the
 * database's lock, and then one of this controller's own, $1. It may join others that hold $1. If
 * there is none, it must be able to get the database's lock alone, which keeps two controllers
 * apart. */
static const char TAKE_SHARE[] =
    "SELECT CASE WHEN NOT pg_try_advisory_lock_shared(db) THEN false"
    "            WHEN NOT pg_try_advisory_lock(own) THEN pg_try_advisory_lock_shared(own)"
    "            WHEN NOT pg_try_advisory_lock(db) THEN false"
    "            WHEN NOT pg_try_advisory_lock_shared(own) THEN false"
    "            ELSE pg_advisory_unlock(own) AND pg_advisory_unlock(db) END "
    "FROM (SELECT x'7065726663746c'::bigint AS db, $1::bigint AS own) locks";

struct Store {
    GMutex sharing; /* one connection at a time tries for its share */
    char *own_lock;
    Pool *pools[STORE_PURPOSES];
};

static PGresult *try_for_share(Store *store, PGconn *connection)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&store->sharing);
    PGresult *result = PQexecParams(connection, TAKE_SHARE, 1, NULL,
                                    (const char *[]){store->own_lock}, NULL, NULL, 0);
    if (PQresultStatus(result) != PGRES_TUPLES_OK || *PQgetvalue(result, 0, 0) != 't') {
        PQclear(PQexec(connection, "SELECT pg_advisory_unlock_all()"));
    }
    return result;
}

static bool take_share(void *store, PGconn *connection, GError **error)
{
    for (int attempt = 0; attempt < LOCK_TRIES; attempt++) {
        g_autoptr(PGresult) result = try_for_share(store, connection);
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

Txn *store_begin_for(Store *store, StorePurpose purpose)
{
    return pool_begin(store->pools[purpose]);
}

Store *store_open_as_it_is(const char *url)
{
    Store *store = g_new0(Store, 1);
    g_mutex_init(&store->sharing);
    store->own_lock = g_strdup_printf("-%u%09u", g_random_int() >> 3, g_random_int() >> 3);
    for (StorePurpose purpose = 0; purpose < STORE_PURPOSES; purpose++) {
        PoolOptions options = POOLS[purpose];
        options.admit = options.only_reads ? NULL : take_share;
        options.data = store;
        store->pools[purpose] = pool_new(url, &options);
    }
    return store;
}

Store *store_open(const char *url, GError **error)
{
    g_autoptr(Store) store = store_open_as_it_is(url);
    g_autoptr(Txn) txn = store_begin(store);
    db_script(txn, "SET LOCAL lock_timeout = 0");
    migrations_apply(txn);
    return txn_commit(txn, error) ? g_steal_pointer(&store) : NULL;
}

void store_free(Store *store)
{
    for (StorePurpose purpose = 0; purpose < STORE_PURPOSES; purpose++) {
        pool_free(store->pools[purpose]);
    }
    g_mutex_clear(&store->sharing);
    g_free(store->own_lock);
    g_free(store);
}

bool store_server_answers(const char *url)
{
    return PQping(url) == PQPING_OK;
}
