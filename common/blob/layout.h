/* Where a store keeps its files, and how archives name theirs. Private to this library. */
#pragma once

#include "blob/store.h"

#include <sodium.h>

/* Stands as the owner's name of a large file with holes, for which the format has no other place.
 */
#define ENTRY_SPARSE "sparse"

void blob_tally_free(void *data);

struct BlobStore {
    char *folder;       /* whole blobs, each under its name */
    char *unfinished;   /* files being written or received */
    GMutex partials;    /* orders changes to the blobs being received */
    GPtrArray *tallies; /* partial.c's, oldest first; guarded likewise */
};

/* Ends the hash. */
char *blob_name_from_hash(crypto_generichash_state *hash);

/* A file opened for reading. A missing blob is ERROR_UNAVAILABLE. */
Fd blob_layout_open(const BlobStore *store, const char *name, char **path, GError **error);

/* A new empty file among the unfinished. */
Fd blob_layout_create(const BlobStore *store, char **path, GError **error);

/* Syncs the unfinished file at `path`, and makes it the blob `name`. */
bool blob_layout_commit(const BlobStore *store, int fd, const char *path, const char *name,
                        GError **error);

/* `path` without empty and "." parts, so "" for the top itself. NULL if it is absolute or has a
 * ".." part. */
char *entry_name_clean(const char *path);
