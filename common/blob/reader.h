/* Reads a blob's content in pieces. Nothing read can be trusted until the end is reached. */
#pragma once

#include "blob/store.h"

typedef struct BlobReader BlobReader;

BlobReader *blob_reader_open(BlobStore *store, const char *name, GError **error);

void blob_reader_free(BlobReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobReader, blob_reader_free)

/* Points `*data` at the next piece, good until the next call, and returns its length:
 * 0 at an end where the hash matched, or -1 on failure. */
ssize_t blob_reader_next(BlobReader *reader, const void **data, GError **error);

/* Reads to the end. */
bool blob_reader_drain(BlobReader *reader, GError **error);

/* Reads the file `fd`, which it borrows, to check it as the blob `name`. Damage removes `path`. */
bool blob_file_check(int fd, const char *path, const char *name, GError **error);
