/* Puts the entries of PostgreSQL's log together into calls of queries. Private to this folder. */
#pragma once

#include "logs/log_summary.h"

typedef enum {
    STEP_SIMPLE, /* a whole statement */
    STEP_EXECUTE,
    STEP_PARSE,
    STEP_BIND,
    STEP_FETCH, /* more rows of a query that was executed before */
    STEP_PLAN,  /* from auto_explain */
} PostgresStep;

/* It has a query, a duration, or both. */
typedef struct {
    uint32_t pid; /* 0 if the log does not say */
    PostgresStep step;
    LogGroup *query; /* or NULL */
    double ns;       /* or NaN */
} PostgresEntry;

typedef struct PostgresCalls PostgresCalls;

PostgresCalls *postgres_calls_new(Arena *arena, LogSummary *summary);

void postgres_calls_add(PostgresCalls *calls, const PostgresEntry *entry);

/* The process's statement ended in an error, so no duration will follow. */
void postgres_calls_fail(PostgresCalls *calls, uint32_t pid);

/* Counts what is still waiting for its execute. */
void postgres_calls_finish(PostgresCalls *calls);
