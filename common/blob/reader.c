#include "blob/reader.h"

#include "blob/layout.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

enum {
    BUFFER_BYTES = 128 * 1024,
};

struct BlobReader {
    crypto_generichash_state hash;
    ZSTD_DCtx *decompressor;
    char *path;
    char *name;
    Fd fd;
    bool in_frame; /* the decompressor expects more, or holds more */
    bool checked;
    ZSTD_inBuffer input;
    char stored[BUFFER_BYTES];
    char content[BUFFER_BYTES];
};

static BlobReader *reader_new(int fd, const char *path, const char *name)
{
    BlobReader *reader = g_aligned_alloc0(1, sizeof(BlobReader), _Alignof(BlobReader));
    crypto_generichash_init(&reader->hash, NULL, 0, BLOB_NAME_LENGTH / 2);
    reader->decompressor = ZSTD_createDCtx();
    reader->path = g_strdup(path);
    reader->name = g_strdup(name);
    reader->fd = fd;
    reader->in_frame = true;
    reader->input.src = reader->stored;
    return reader;
}

BlobReader *blob_reader_open(BlobStore *store, const char *name, GError **error)
{
    g_autofree char *path = NULL;
    const Fd fd = blob_layout_open(store, name, &path, error);
    return fd >= 0 ? reader_new(fd, path, name) : NULL;
}

void blob_reader_free(BlobReader *reader)
{
    if (reader != NULL) {
        fd_close(&reader->fd);
        ZSTD_freeDCtx(reader->decompressor);
        g_free(reader->name);
        g_free(reader->path);
        g_aligned_free(reader);
    }
}

static ssize_t drop_damaged(const BlobReader *reader, const char *cause, GError **error)
{
    unlink(reader->path);
    error_set(error, ERROR_UNAVAILABLE, "blob %s was damaged (%s), and has been dropped",
              reader->name, cause);
    return -1;
}

static ssize_t check_end(BlobReader *reader, GError **error)
{
    if (reader->in_frame) {
        return drop_damaged(reader, "it is cut short", error);
    }
    g_autofree char *found = blob_name_from_hash(&reader->hash);
    reader->checked = g_str_equal(found, reader->name);
    return reader->checked ? 0 : drop_damaged(reader, "its hash differs", error);
}

/* As blob_reader_next, but 0 only means that more input is needed. */
static ssize_t decompress(BlobReader *reader, GError **error)
{
    ZSTD_outBuffer output = {reader->content, sizeof reader->content, 0};
    while (output.pos == 0 && reader->input.pos < reader->input.size) {
        /* zstd leaves a frame's last byte unread until it has given out all of the content. */
        const size_t hint = ZSTD_decompressStream(reader->decompressor, &output, &reader->input);
        if (ZSTD_isError(hint)) {
            return drop_damaged(reader, ZSTD_getErrorName(hint), error);
        }
        reader->in_frame = hint != 0;
    }
    crypto_generichash_update(&reader->hash, output.dst, output.pos);
    return (ssize_t)output.pos;
}

ssize_t blob_reader_next(BlobReader *reader, const void **data, GError **error)
{
    *data = reader->content;
    while (!reader->checked) {
        const ssize_t length = decompress(reader, error);
        if (length != 0) {
            return length;
        }
        const ssize_t got =
            TEMP_FAILURE_RETRY(read(reader->fd, reader->stored, sizeof reader->stored));
        if (got < 0) {
            error_set_errno(error, "cannot read %s", reader->path);
            return -1;
        }
        if (got == 0) {
            return check_end(reader, error);
        }
        reader->input = (ZSTD_inBuffer){reader->stored, (size_t)got, 0};
    }
    return 0;
}

bool blob_reader_drain(BlobReader *reader, GError **error)
{
    const void *data = NULL;
    ssize_t length = 0;
    do {
        length = blob_reader_next(reader, &data, error);
    } while (length > 0);
    return length == 0;
}

bool blob_file_check(int fd, const char *path, const char *name, GError **error)
{
    g_autoptr(BlobReader) reader = reader_new(fd, path, name);
    const bool is_sound = blob_reader_drain(reader, error);
    reader->fd = -1;
    return is_sound;
}
