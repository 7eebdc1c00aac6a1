#include "blob/writer.h"

#include "blob/layout.h"

#include <sodium.h>
#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 1, /* keeps up with a disk; traces and sources gain little from more */
    BUFFER_BYTES = 128 * 1024,
};

struct BlobWriter {
    crypto_generichash_state hash;
    BlobStore *store;
    ZSTD_CCtx *compressor;
    char *path; /* NULL once finished */
    Fd fd;
    char buffer[BUFFER_BYTES];
};

BlobWriter *blob_writer_new(BlobStore *store, GError **error)
{
    g_autoptr(BlobWriter) writer = g_aligned_alloc0(1, sizeof(BlobWriter), _Alignof(BlobWriter));
    writer->store = store;
    writer->fd = blob_layout_create(store, &writer->path, error);
    if (writer->fd < 0) {
        return NULL;
    }
    crypto_generichash_init(&writer->hash, NULL, 0, BLOB_NAME_LENGTH / 2);
    writer->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    return g_steal_pointer(&writer);
}

void blob_writer_free(BlobWriter *writer)
{
    if (writer == NULL) {
        return;
    }
    if (writer->path != NULL) {
        unlink(writer->path);
    }
    fd_close(&writer->fd);
    ZSTD_freeCCtx(writer->compressor);
    g_free(writer->path);
    g_aligned_free(writer);
}

static bool compress(BlobWriter *writer, ZSTD_inBuffer input, ZSTD_EndDirective mode,
                     GError **error)
{
    size_t pending = 0;
    do {
        ZSTD_outBuffer output = {writer->buffer, sizeof writer->buffer, 0};
        pending = ZSTD_compressStream2(writer->compressor, &output, &input, mode);
        if (ZSTD_isError(pending)) {
            return error_set(error, ERROR_FAILED, "cannot compress a blob: %s",
                             ZSTD_getErrorName(pending));
        }
        if (!fd_write_all(writer->fd, writer->buffer, output.pos)) {
            return error_set_errno(error, "cannot write %s", writer->path);
        }
    } while (input.pos < input.size || (mode == ZSTD_e_end && pending > 0));
    return true;
}

bool blob_writer_add(BlobWriter *writer, const void *data, size_t length, GError **error)
{
    if (length == 0) {
        return true;
    }
    crypto_generichash_update(&writer->hash, data, length);
    return compress(writer, (ZSTD_inBuffer){data, length, 0}, ZSTD_e_continue, error);
}

char *blob_writer_finish(BlobWriter *writer, GError **error)
{
    g_autofree char *name = blob_name_from_hash(&writer->hash);
    if (!compress(writer, (ZSTD_inBuffer){"", 0, 0}, ZSTD_e_end, error) ||
        !blob_layout_commit(writer->store, writer->fd, writer->path, name, error)) {
        return NULL;
    }
    g_clear_pointer(&writer->path, g_free);
    return g_steal_pointer(&name);
}
