/* One request, as the code that loads its document sees it. */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "blob/store.h"
#include "store/sql/pool.h"
#include "wire/server.h"

typedef struct {
    Arena *arena; /* owns all that is loaded */
    Pool *pool;
    BlobStore *blobs;
    const char *const *operands; /* the parts of the path that its route leaves open */
    GPtrArray *query;            /* names and values in turn, all valid UTF-8; may be NULL */
    WireCounts refused;          /* by the controller's socket */
    bool is_malformed; /* an ERROR_INPUT is the query's fault, rather than a missing thing */
} Visit;

/* The value of a query parameter; NULL if it is missing or empty. */
const char *visit_text(const Visit *visit, const char *name);

/* All of its values. */
const GPtrArray *visit_texts(const Visit *visit, const char *name);

/* Leaves `*value` alone if the parameter is missing. */
bool visit_number(Visit *visit, const char *name, uint64_t least, uint64_t most, uint64_t *value,
                  GError **error);

/* Fails with what a parameter should have been. */
bool visit_refuse(Visit *visit, const char *name, const char *expected, GError **error);
