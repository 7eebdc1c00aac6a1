#include "blob/store.h"

#include "base/text/units.h"
#include "blob/layout.h"
#include "blob/reader.h"
#include "blob/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 * 1024,
};

void blob_store_touch(const BlobStore *store, const char *name)
{
    if (blob_name_is_valid(name)) {
        g_autofree char *path = g_build_filename(store->folder, name, NULL);
        utimensat(AT_FDCWD, path, NULL, 0);
    }
}

char *blob_store_put_bytes(BlobStore *store, const void *data, size_t length, GError **error)
{
    g_autoptr(BlobWriter) writer = blob_writer_new(store, error);
    if (writer == NULL || !blob_writer_add(writer, data, length, error)) {
        return NULL;
    }
    return blob_writer_finish(writer, error);
}

static bool add_file(BlobWriter *writer, const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    char piece[READ_BYTES];
    ssize_t length = -1;
    while (fd >= 0 && (length = TEMP_FAILURE_RETRY(read(fd, piece, sizeof piece))) > 0) {
        if (!blob_writer_add(writer, piece, (size_t)length, error)) {
            return false;
        }
    }
    return length == 0 || error_set_errno(error, "cannot read %s", path);
}

char *blob_store_put_file(BlobStore *store, const char *path, GError **error)
{
    g_autoptr(BlobWriter) writer = blob_writer_new(store, error);
    if (writer == NULL || !add_file(writer, path, error)) {
        return NULL;
    }
    return blob_writer_finish(writer, error);
}

GBytes *blob_store_get_bytes(BlobStore *store, const char *name, size_t limit, GError **error)
{
    g_autoptr(BlobReader) reader = blob_reader_open(store, name, error);
    if (reader == NULL) {
        return NULL;
    }
    g_autoptr(GString) content = g_string_new(NULL);
    const void *piece = NULL;
    ssize_t length = 0;
    while ((length = blob_reader_next(reader, &piece, error)) > 0) {
        if ((size_t)length > limit - content->len) {
            error_set(error, ERROR_FAILED, "blob %s is larger than the limit of %s", name,
                      units_bytes(limit).text);
            return NULL;
        }
        g_string_append_len(content, piece, length);
    }
    return length == 0 ? g_string_free_to_bytes(g_steal_pointer(&content)) : NULL;
}

static bool copy_out(BlobReader *reader, int fd, const char *path, GError **error)
{
    const void *piece = NULL;
    ssize_t length = 0;
    while ((length = blob_reader_next(reader, &piece, error)) > 0) {
        if (!fd_write_all(fd, piece, (size_t)length)) {
            return error_set_errno(error, "cannot write %s", path);
        }
    }
    return length == 0;
}

bool blob_store_get_file(BlobStore *store, const char *name, const char *path, GError **error)
{
    g_autoptr(BlobReader) reader = blob_reader_open(store, name, error);
    if (reader == NULL) {
        return false;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *draft = g_build_filename(folder, ".blob-XXXXXX", NULL);
    g_auto(Fd) fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0) {
        return error_set_errno(error, "cannot write %s", path);
    }
    if (copy_out(reader, fd, path, error) &&
        (rename(draft, path) == 0 || error_set_errno(error, "cannot write %s", path))) {
        return true;
    }
    unlink(draft);
    return false;
}

bool blob_store_check(BlobStore *store, const char *name, GError **error)
{
    g_autoptr(BlobReader) reader = blob_reader_open(store, name, error);
    return reader != NULL && blob_reader_drain(reader, error);
}
