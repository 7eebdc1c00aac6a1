/* A folder of blobs. A blob is named by the hash of its content (BLAKE2b-256, in hex), is kept
 * compressed, and is synced before it can be seen. Threads and processes may share a store.
 *
 * Reading checks the hash. A damaged blob is dropped, and is then ERROR_UNAVAILABLE like a missing
 * one. A malformed name is ERROR_INPUT. Returned names are the caller's. */
#pragma once

#include "base/files.h"

#include <stdint.h>

enum {
    BLOB_NAME_LENGTH = 64,
    BLOB_KEPT_SECONDS = 7 * 24 * 3600, /* by an agent, since it was last needed */
};

typedef struct BlobStore BlobStore;

/* Creates the folder if it is missing, and sweeps out what crashes left there long ago. */
BlobStore *blob_store_open(const char *folder, GError **error);
void blob_store_free(BlobStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobStore, blob_store_free)

/* False for NULL. */
bool blob_name_is_valid(const char *name);
bool blob_name_check(const char *name, GError **error);

/* False for a malformed name. */
bool blob_store_has(const BlobStore *store, const char *name);

/* Notes that someone is about to rely on a blob, which keeps `gc` from it for a while. */
void blob_store_touch(const BlobStore *store, const char *name);

/* Makes a blob look long unused, so that agents drop it within minutes unless a task needs it. */
void blob_store_age(const BlobStore *store, const char *name);

/* For a blob that nothing can need again. */
void blob_store_remove(const BlobStore *store, const char *name);

/* Gives `store` a blob of another store by a hard link, in place of any copy. False if that cannot
 * be done, as across file systems. */
bool blob_store_link(BlobStore *store, const BlobStore *from, const char *name);

char *blob_store_put_bytes(BlobStore *store, const void *data, size_t length, GError **error);
char *blob_store_put_file(BlobStore *store, const char *path, GError **error);

/* A NUL follows the data. Content past `limit` bytes is an error. */
GBytes *blob_store_get_bytes(BlobStore *store, const char *name, size_t limit, GError **error);

/* Replaces `path` atomically. */
bool blob_store_get_file(BlobStore *store, const char *name, const char *path, GError **error);

/* Reads a blob only to check it. */
bool blob_store_check(BlobStore *store, const char *name, GError **error);
