/* libpq, for the rest of store/. Values reach SQL only as parameters.
 *
 * A transaction remembers its first error: later statements do nothing and give no rows, and
 * txn_commit reports it. So a caller checks once, at the end. */
#pragma once

#include "store/sql/connection.h"
#include "store/sql/params.h"
#include "store/sql/rows.h"
#include "store/store.h"

#define db_query(txn, sql, ...)                                                                    \
    db_query_params(txn, sql, (const Param[]){__VA_ARGS__ __VA_OPT__(, ){.kind = PARAM_END}})
Rows db_query_params(Txn *txn, const char *sql, const Param *params);

/* As db_query, for a statement that runs for every task: the connection keeps it prepared. Its
 * plan should not depend on its parameters. */
#define db_query_often(txn, sql, ...)                                                              \
    db_query_prepared(txn, sql, (const Param[]){__VA_ARGS__ __VA_OPT__(, ){.kind = PARAM_END}})
Rows db_query_prepared(Txn *txn, const char *sql, const Param *params);

/* As db_query_often, for one whose rows are not wanted. It travels with the next statement. */
#define db_post_often(txn, sql, ...)                                                               \
    db_post_prepared(txn, sql, (const Param[]){__VA_ARGS__ __VA_OPT__(, ){.kind = PARAM_END}})
void db_post_prepared(Txn *txn, const char *sql, const Param *params);

/* Runs statements that take no parameters. */
void db_script(Txn *txn, const char *sql);

/* Runs a script that may fail without failing the transaction. */
bool db_try_script(Txn *txn, const char *sql);

/* Where a transaction's own error goes: NULL once it has one. */
GError **txn_error(Txn *txn);

/* For what a statement cannot do, such as COPY. NULL if there was none to begin on. */
PGconn *txn_connection(Txn *txn);

/* Starts a transaction on a new connection, which ends with it. */
Txn *txn_open(const char *url);

/* Starts a transaction on `connection`, and calls `release` with `data` when it is freed.
 * With a `problem`, which it takes, the transaction has failed from the start. */
Txn *txn_new(PGconn *connection, GError *problem, GDestroyNotify release, void *data);
