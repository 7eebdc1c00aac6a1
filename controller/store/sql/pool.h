/* Read-only connections for the dashboard, so that no page waits for the controller's writing
 * connection or holds it up. They are made when first needed. Safe from any thread. */
#pragma once

#include "store/store.h"

typedef struct Pool Pool;

Pool *pool_new(const char *url);
void pool_free(Pool *pool);

/* As store_begin. The transaction sees one moment of the database, and a statement that takes over
 * ten seconds fails it with ERROR_UNAVAILABLE. */
Txn *pool_begin(Pool *pool);
