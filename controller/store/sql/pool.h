/* A few connections, each lent to one transaction at a time. They are made when first needed, and
 * again if the server was lost. Safe from any thread. */
#pragma once

#include "store/sql/connection.h"
#include "store/store.h"

typedef struct Pool Pool;

typedef struct {
    unsigned size;
    bool only_reads;        /* then a transaction sees one moment of the database */
    unsigned lock_wait_ms;  /* a longer wait is ERROR_LOCKED; 0 for no limit */
    unsigned time_limit_ms; /* a longer statement is ERROR_UNAVAILABLE; likewise */
    bool (*admit)(void *data, PGconn *connection, GError **error); /* each new one; may be NULL */
    void *data;
} PoolOptions;

Pool *pool_new(const char *url, const PoolOptions *options);
void pool_free(Pool *pool);

/* Waits until a connection is free. */
Txn *pool_begin(Pool *pool);
