#include "store/sql/pool.h"

#include "store/sql/db.h"

enum {
    POOL_SIZE = 4
};

static const char SETTINGS[] =
    "SET statement_timeout = '10s'; SET max_parallel_workers_per_gather = 0;"
    "SET default_transaction_read_only = on; SET default_transaction_isolation = 'repeatable read'";

typedef struct {
    GMutex mutex;
    PGconn *connection;
} Slot;

struct Pool {
    char *url;
    Slot slots[POOL_SIZE];
};

Pool *pool_new(const char *url)
{
    Pool *pool = g_new0(Pool, 1);
    pool->url = g_strdup(url);
    for (size_t i = 0; i < POOL_SIZE; i++) {
        g_mutex_init(&pool->slots[i].mutex);
    }
    return pool;
}

void pool_free(Pool *pool)
{
    for (size_t i = 0; i < POOL_SIZE; i++) {
        PQfinish(pool->slots[i].connection);
        g_mutex_clear(&pool->slots[i].mutex);
    }
    g_free(pool->url);
    g_free(pool);
}

static Slot *lock_a_slot(Pool *pool)
{
    for (size_t i = 0; i < POOL_SIZE; i++) {
        if (g_mutex_trylock(&pool->slots[i].mutex)) {
            return &pool->slots[i];
        }
    }
    Slot *slot = &pool->slots[g_random_int_range(0, POOL_SIZE)];
    g_mutex_lock(&slot->mutex);
    return slot;
}

Txn *pool_begin(Pool *pool)
{
    Slot *slot = lock_a_slot(pool);
    GError *problem = NULL;
    if (!connection_is_alive(slot->connection)) {
        PQfinish(slot->connection);
        slot->connection = connection_open_own(pool->url, SETTINGS, &problem);
    }
    return txn_new(slot->connection, &slot->mutex, problem);
}
