/* Runs one query of a user's within limits of time and size that the query cannot lift. */
#pragma once

#include "base/json.h"
#include "store/sql/db.h"

typedef struct {
    PGconn *connection; /* of no further use afterward */
    const char *sql;
    uint64_t timeout_ns;
    Store *watcher; /* if set, used to stop a query that takes advisory locks */
} Query;

/* Fills the "columns" and "rows" of `answer`. A faulty query is ERROR_INPUT. */
bool query_run(const Query *query, json_t *answer, GError **error);
