/* Which blobs no result and no session needs any longer. Only four kinds ever qualify: builds, raw
 * recordings, sources and fixtures. A blob that anything else in the database names is kept, and so
 * is one that nothing names. */
#pragma once

#include "base/arena.h"
#include "proto/config.pb-c.h"
#include "store/store.h"

#include <stdint.h>

typedef struct {
    const char *blob;
    const char *kind;
    int64_t used_at; /* when the last work that names it ended, in seconds since the epoch */
} Garbage;

/* The ids of the sessions that are over for good once they have been at an end for so long:
 * comparisons and bisections, and with `optimizations` those too. */
GPtrArray *garbage_closable(Txn *txn, Arena *arena, uint64_t older_than_ns, bool optimizations);

/* From then on they cannot run again. */
void garbage_close(Txn *txn, const GPtrArray *sessions);

/* An array of Garbage, as if `closing` were closed too. It reads all rows, so it takes a connection
 * of its own. */
GArray *garbage_find(const char *url, Arena *arena, const GPtrArray *closing, GError **error);

/* Marks the artifacts of these blobs, ended by NULL, as freed. */
void garbage_note_freed(Txn *txn, const char *const *blobs);
