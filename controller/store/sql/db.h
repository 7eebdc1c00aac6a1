/* libpq, for the rest of store/. Values reach SQL only as parameters.
 *
 * A transaction remembers its first error: later statements do nothing and give no rows, and
 * txn_commit reports it. So a caller checks once, at the end. */
#pragma once

#include "base/arena.h"
#include "store/sql/connection.h"
#include "store/store.h"

#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

typedef enum {
    PARAM_END,
    PARAM_NULL,
    PARAM_TEXT,
    PARAM_TEXTS,
    PARAM_INTEGER,
    PARAM_REAL,
    PARAM_BYTES,
} ParamKind;

/* The value of a statement's parameter. */
typedef struct {
    ParamKind kind;
    const void *data;
    size_t length;
    int64_t integer;
    double real;
} Param;

Param db_text(const char *text);          /* NULL is null; invalid UTF-8 is replaced */
Param db_texts(const char *const *texts); /* ended by NULL */
Param db_integer(int64_t value);
Param db_integer_if(bool present, int64_t value);
Param db_real(double value); /* NaN and infinities are null */
Param db_bool(bool value);
Param db_bytes(const void *data, size_t length);
Param db_blob(GBytes *bytes); /* NULL is null */

/* A cursor: `for (Rows row = db_query(...); rows_next(&row);)`. The rows, and the strings read
 * from them, last as long as the transaction. */
typedef struct {
    const PGresult *result;
    int index;
    Arena *arena;
} Rows;

bool rows_next(Rows *rows);
const char *rows_text(const Rows *rows, const char *column); /* NULL for null */
int64_t rows_integer(const Rows *rows, const char *column);  /* 0 for null */
double rows_real(const Rows *rows, const char *column);      /* NaN for null */
bool rows_bool(const Rows *rows, const char *column);
GBytes *rows_bytes(const Rows *rows, const char *column); /* borrowed; NULL for null */

/* The enum that the column names, by a table of loop/names.h; 0 for null. Any other name gives 0
 * too, and sets `error` unless that is set already. */
int rows_name(const Rows *rows, const char *column, const char *const *names, GError **error);

/* A JSON array of strings, or null for none, ended by NULL. The arena owns it. */
const char *const *rows_json_texts(const Rows *rows, const char *column, Arena *arena);

/* NULL for null, or if it is damaged. The caller frees it with message_free. */
void *rows_message(const Rows *rows, const char *column, const ProtobufCMessageDescriptor *type);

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
