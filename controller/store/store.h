/* The controller's way to PostgreSQL. Each transaction has a connection to itself.
 *
 *     g_autoptr(Txn) txn = store_begin(store);
 *     sessions_set_status(txn, ...);
 *     events_add(txn, ...);
 *     return txn_commit(txn, error);
 *
 * Functions that take a Txn report no error themselves: txn_commit gives the first one, and what
 * they returned counts only if it succeeds. After ERROR_UNAVAILABLE or ERROR_LOCKED, trying again
 * may work.
 *
 * Transactions run side by side. Whoever changes a session or anything of it first locks its row
 * (sessions_lock), and so sees what the one before has committed. Only a task's result is stored
 * without that. No wait for a lock is long, so none can use up the connections. */
#pragma once

#include "base/error.h"

typedef struct Store Store;
typedef struct Txn Txn;

/* Connects, takes the lock that keeps a second controller out, and migrates the schema. */
Store *store_open(const char *url, GError **error);

/* As store_open, but it connects with the first transaction, and migrates nothing. */
Store *store_open_as_it_is(const char *url);

void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* Each purpose has connections of its own, so that none waits for another. */
typedef enum {
    STORE_READ, /* only reads, and sees one moment of the database */
    STORE_REQUEST,
    STORE_STEP,
    STORE_SYNC,
    STORE_PURPOSES,
} StorePurpose;

/* Each waits for a free connection, so keep transactions short and never nest them. */
Txn *store_begin_for(Store *store, StorePurpose purpose);
#define store_begin(store) store_begin_for(store, STORE_REQUEST)
#define store_read(store) store_begin_for(store, STORE_READ)

/* While this is set, beginning a transaction aborts the process. */
void txn_forbid_on_this_thread(bool forbidden);

/* Around statements that can be left for later. If they meet a lock, they are undone, and the
 * transaction goes on. With `refusal`, so it does after an error that would never pass, which is
 * put there. True if they stand. Parts do not nest. */
void txn_begin_part(Txn *txn);
bool txn_end_part(Txn *txn, GError **refusal);

bool txn_commit(Txn *txn, GError **error);

/* Its first error so far, or NULL. */
const GError *txn_failure(Txn *txn);

/* Rolls back what was not committed. */
void txn_free(Txn *txn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Txn, txn_free)

/* Whether a server there is ready for connections. */
bool store_server_answers(const char *url);
