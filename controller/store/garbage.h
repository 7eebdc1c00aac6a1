/* Which blobs no result and no session needs any longer: builds, raw recordings, sources, fixtures,
 * and on request continuous profiles. A blob that anything else in the database names is kept. */
#pragma once

#include "base/arena.h"
#include "proto/config.pb-c.h"
#include "store/store.h"

#include <stdint.h>

#define GARBAGE_INTERVALS "continuous profiles"

typedef struct {
    const char *blob;
    const char *kind;
    int64_t used_at; /* when the last work that names it ended, in seconds since the epoch */
} Garbage;

/* The ids of the sessions that are over for good once they have been at an end for so long:
 * comparisons, bisections, series that a later one has replaced, and with `optimizations` those
 * too. */
GPtrArray *garbage_closable(Txn *txn, Arena *arena, uint64_t older_than_ns, bool optimizations);

/* From then on they cannot run again. */
void garbage_close(Txn *txn, const GPtrArray *sessions);

/* An array of Garbage, as if `closing` were closed too, and the continuous profiles deleted that
 * had ended by that time (in seconds since the epoch; negative for none). It reads all rows, so it
 * takes a connection of its own. */
GArray *garbage_find(const char *url, Arena *arena, const GPtrArray *closing,
                     int64_t intervals_ended_by, GError **error);

/* Leaves in a set of blobs those that no row names. It too takes a connection of its own. */
bool garbage_remove_named(const char *url, GHashTable *blobs, GError **error);

/* Gives how many there were. */
uint64_t garbage_delete_intervals(Txn *txn, int64_t ended_by);

/* Marks the artifacts of these blobs, ended by NULL, as freed. */
void garbage_note_freed(Txn *txn, const char *const *blobs);
