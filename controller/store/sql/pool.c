#include "store/sql/pool.h"

#include "store/sql/db.h"

static const char FOR_READING[] =
    "SET max_parallel_workers_per_gather = 0; SET default_transaction_read_only = on;"
    "SET default_transaction_isolation = 'repeatable read'";

typedef struct {
    Pool *pool;
    PGconn *connection;
} Slot;

struct Pool {
    PoolOptions options;
    char *url, *settings;
    GAsyncQueue *free_slots;
};

static void slot_free(void *data)
{
    g_autofree Slot *slot = data;
    PQfinish(slot->connection);
}

/* To the front, so that a quiet controller makes do with one connection. */
static void give_back(void *slot)
{
    g_async_queue_push_front(((Slot *)slot)->pool->free_slots, slot);
}

Pool *pool_new(const char *url, const PoolOptions *options)
{
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){*options, g_strdup(url),
                   g_strdup_printf("SET tcp_user_timeout = '60s'; SET lock_timeout = %u;"
                                   "SET statement_timeout = %u; %s",
                                   options->lock_wait_ms, options->time_limit_ms,
                                   options->only_reads ? FOR_READING : ""),
                   g_async_queue_new_full(slot_free)};
    for (unsigned i = 0; i < options->size; i++) {
        give_back(g_memdup2(&(Slot){pool, NULL}, sizeof(Slot)));
    }
    return pool;
}

void pool_free(Pool *pool)
{
    g_async_queue_unref(pool->free_slots);
    g_free(pool->settings);
    g_free(pool->url);
    g_free(pool);
}

static PGconn *open_connection(const Pool *pool, GError **error)
{
    const PoolOptions *options = &pool->options;
    g_autoptr(PGconn) connection = connection_open_own(pool->url, pool->settings, error);
    return connection != NULL &&
                   (options->admit == NULL || options->admit(options->data, connection, error))
               ? g_steal_pointer(&connection)
               : NULL;
}

Txn *pool_begin(Pool *pool)
{
    Slot *slot = g_async_queue_pop(pool->free_slots);
    GError *problem = NULL;
    if (!connection_is_alive(slot->connection)) {
        PQfinish(slot->connection);
        slot->connection = open_connection(pool, &problem);
    }
    return txn_new(slot->connection, problem, give_back, slot);
}
