#include "blob/bundle.h"

#include "blob/layout.h"
#include "blob/reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* It bears its hash, as the blobs do. */
#define MANIFEST_PREFIX "manifest-"

enum {
    PIECE_BYTES = 128 * 1024,
    LARGEST_MANIFEST = 256 << 20,
};

struct BundleWriter {
    struct archive *archive;
    const char *shown;
};

struct BundleReader {
    struct archive *archive;
    char *manifest;
};

static char *manifest_name(const char *manifest)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, manifest, -1);
    return g_strconcat(MANIFEST_PREFIX, hash, ".json", NULL);
}

static bool check_written(const BundleWriter *writer, bool written, GError **error)
{
    return written || error_set(error, ERROR_FAILED, "cannot write %s: %s", writer->shown,
                                g_strerror(archive_errno(writer->archive)));
}

static bool write_header(const BundleWriter *writer, const char *name, off_t size, GError **error)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, S_IFREG | 0600);
    archive_entry_set_size(entry, size);
    const bool written = archive_write_header(writer->archive, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    return check_written(writer, written, error);
}

static bool write_data(const BundleWriter *writer, const void *data, size_t length, GError **error)
{
    return check_written(
        writer, archive_write_data(writer->archive, data, length) == (ssize_t)length, error);
}

BundleWriter *bundle_writer_new(int fd, const char *shown, const char *manifest, GError **error)
{
    g_autoptr(BundleWriter) writer = g_new(BundleWriter, 1);
    *writer = (BundleWriter){archive_write_new(), shown};
    archive_write_set_format_gnutar(writer->archive);
    archive_write_set_bytes_per_block(writer->archive, 0);
    g_autofree char *name = manifest_name(manifest);
    const bool begun =
        check_written(writer, archive_write_open_fd(writer->archive, fd) == ARCHIVE_OK, error) &&
        write_header(writer, name, (off_t)strlen(manifest), error) &&
        write_data(writer, manifest, strlen(manifest), error);
    return begun ? g_steal_pointer(&writer) : NULL;
}

void bundle_writer_free(BundleWriter *writer)
{
    archive_write_free(writer->archive);
    g_free(writer);
}

bool bundle_writer_add(BundleWriter *writer, BlobStore *store, const char *blob, GError **error)
{
    g_autofree char *path = NULL;
    g_auto(Fd) fd = blob_layout_open(store, blob, &path, error);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) != 0 && !error_set_errno(error, "cannot read %s", path)) ||
        !write_header(writer, blob, status.st_size, error)) {
        return false;
    }
    char piece[PIECE_BYTES];
    ssize_t length = 0;
    while ((length = TEMP_FAILURE_RETRY(read(fd, piece, sizeof piece))) > 0) {
        if (!write_data(writer, piece, (size_t)length, error)) {
            return false;
        }
    }
    return length == 0 || error_set_errno(error, "cannot read %s", path);
}

bool bundle_writer_finish(BundleWriter *writer, GError **error)
{
    return check_written(writer, archive_write_close(writer->archive) == ARCHIVE_OK, error);
}

BundleReader *bundle_reader_open(const char *path, GError **error)
{
    g_autoptr(BundleReader) reader = g_new(BundleReader, 1);
    *reader = (BundleReader){.archive = archive_read_new()};
    archive_read_support_format_tar(reader->archive);
    struct archive_entry *entry = NULL;
    if (access(path, R_OK) != 0) {
        error_set(error, ERROR_INPUT, "it cannot be read: %s", g_strerror(errno));
        return NULL;
    }
    if (archive_read_open_filename(reader->archive, path, PIECE_BYTES) != ARCHIVE_OK ||
        archive_read_next_header(reader->archive, &entry) != ARCHIVE_OK ||
        !g_str_has_prefix(archive_entry_pathname(entry) ?: "", MANIFEST_PREFIX) ||
        (uint64_t)archive_entry_size(entry) > LARGEST_MANIFEST) {
        error_set(error, ERROR_INPUT, "it is no file that `perfctl db backup` wrote");
        return NULL;
    }
    const size_t size = (size_t)archive_entry_size(entry);
    reader->manifest = g_malloc0(size + 1);
    archive_read_data(reader->archive, reader->manifest, size);
    g_autofree char *name = manifest_name(reader->manifest);
    if (!g_str_equal(name, archive_entry_pathname(entry))) {
        error_set(error, ERROR_INPUT, "it is damaged or cut short, in its manifest");
        return NULL;
    }
    return g_steal_pointer(&reader);
}

void bundle_reader_free(BundleReader *reader)
{
    archive_read_free(reader->archive);
    g_free(reader->manifest);
    g_free(reader);
}

const char *bundle_reader_manifest(const BundleReader *reader)
{
    return reader->manifest;
}

static bool receive(BundleReader *reader, int fd, const char *path, const char *blob,
                    GError **error)
{
    char piece[PIECE_BYTES];
    for (ssize_t length; (length = archive_read_data(reader->archive, piece, sizeof piece)) > 0;) {
        if (!fd_write_all(fd, piece, (size_t)length)) {
            return error_set_errno(error, "cannot write %s", path);
        }
    }
    lseek(fd, 0, SEEK_SET);
    return blob_file_check(fd, path, blob, NULL) ||
           error_set(error, ERROR_INPUT, "it is damaged or cut short, in the blob %.12s", blob);
}

bool bundle_reader_take(BundleReader *reader, BlobStore *store, GError **error)
{
    struct archive_entry *entry = NULL;
    if (archive_read_next_header(reader->archive, &entry) != ARCHIVE_OK ||
        !blob_name_is_valid(archive_entry_pathname(entry))) {
        return error_set(error, ERROR_INPUT, "it is damaged or cut short");
    }
    const char *blob = archive_entry_pathname(entry);
    g_autofree char *path = NULL;
    g_auto(Fd) fd = blob_layout_create(store, &path, error);
    if (fd < 0) {
        return false;
    }
    const bool taken =
        receive(reader, fd, path, blob, error) && blob_layout_commit(store, fd, path, blob, error);
    unlink(path);
    return taken;
}
