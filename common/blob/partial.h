/* Blobs as they are stored, compressed, for moving between stores. A blob that is being received
 * is a partial: it survives restarts, and is not seen until it is finished. */
#pragma once

#include "blob/store.h"

/* A run of a blob's stored bytes. */
typedef struct {
    uint64_t offset;
    uint64_t size; /* of the whole */
    uint8_t *data;
    size_t length;
} BlobPiece;

/* Fills `piece->data` from `piece->offset`, and sets `size`. `length` shrinks at the blob's end. */
bool blob_read_piece(BlobStore *store, const char *name, BlobPiece *piece, GError **error);

/* How many bytes have been received. */
uint64_t blob_partial_length(BlobStore *store, const char *name);

/* Keeps the piece unless it would leave a gap. Either way `*length` says where to go on. */
bool blob_partial_add(BlobStore *store, const char *name, const BlobPiece *piece, uint64_t *length,
                      GError **error);

/* Checks a partial of `size` bytes against its name, and makes it a blob. If it is damaged, which
 * drops it, or is no longer whole, that is ERROR_UNAVAILABLE: go on from blob_partial_length. */
bool blob_partial_finish(BlobStore *store, const char *name, uint64_t size, GError **error);
