/* Makes a blob from content that comes in pieces. */
#pragma once

#include "blob/store.h"

typedef struct BlobWriter BlobWriter;

BlobWriter *blob_writer_new(BlobStore *store, GError **error);

/* Leaves nothing behind unless the blob was finished. */
void blob_writer_free(BlobWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobWriter, blob_writer_free)

bool blob_writer_add(BlobWriter *writer, const void *data, size_t length, GError **error);

/* Returns the blob's name. */
char *blob_writer_finish(BlobWriter *writer, GError **error);
