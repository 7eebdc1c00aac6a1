/* The JSON that commands print, made by PostgreSQL from the public views, so that the two name
 * everything alike. */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "proto/client.pb-c.h"
#include "store/store.h"

/* JSON text. Fails the transaction with ERROR_INPUT if there is no such thing. */
const char *documents_show(Txn *txn, Arena *arena, const Pb__Show *request);

/* What a brief is made of, for hypothesis `number` or for 0 the best open lead. */
const char *documents_brief(Txn *txn, Arena *arena, const char *session, uint64_t number,
                            uint32_t assignment);

/* The documents behind the dashboard's pages. Each is one file in documents/, which names its
 * parameters. Every one reads a bounded number of rows, or only counts. */

typedef enum {
    PAGE_VISIT,
    PAGE_SESSIONS,
    PAGE_SESSION,
    PAGE_HYPOTHESIS,
    PAGE_SOURCE,
    PAGE_FLEET,
    PAGE_HISTORY,
    PAGE_PROFILES,
    PAGE_METRICS,
} PageDocument;

/* `pages_load(txn, arena, PAGE_SESSION, id)`. Parameters are strings, or NULL for null. The arena
 * owns the document, which is NULL if the transaction has failed. */
#define pages_load(txn, arena, document, ...)                                                      \
    pages_load_with(txn, arena, document, (const char *const[]){NULL, __VA_ARGS__} + 1,            \
                    sizeof((const char *const[]){NULL, __VA_ARGS__}) / sizeof(char *) - 1)
json_t *pages_load_with(Txn *txn, Arena *arena, PageDocument document, const char *const *values,
                        size_t count);
