/* GNU tar format, because it alone stores names of any length without converting their bytes. */
#include "blob/archive.h"

#include "blob/layout.h"
#include "blob/writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 * 1024,
    LARGE_FILE_BYTES = 8 << 20,
};

typedef struct {
    BlobWriter *writer;
    struct archive *archive;
    struct archive_entry *entry;
    GError *write_error;
} Packer;

static void packer_clear(Packer *packer)
{
    archive_write_free(packer->archive);
    archive_entry_free(packer->entry);
    blob_writer_free(packer->writer);
    g_clear_error(&packer->write_error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packer, packer_clear)

/* Reports a failure later, since libarchive leaks its buffers when told of one. */
static la_ssize_t write_block(struct archive *archive G_GNUC_UNUSED, void *data, const void *block,
                              size_t length)
{
    Packer *packer = data;
    if (packer->write_error == NULL) {
        blob_writer_add(packer->writer, block, length, &packer->write_error);
    }
    return (la_ssize_t)length;
}

static bool packer_check(Packer *packer, bool accepted, const char *path, GError **error)
{
    if (packer->write_error != NULL) {
        g_propagate_error(error, g_error_copy(packer->write_error));
        return false;
    }
    return accepted || error_set(error, ERROR_FAILED, "cannot archive %s: %s", path,
                                 archive_error_string(packer->archive));
}

static bool packer_open(Packer *packer, BlobStore *store, const char *path, GError **error)
{
    packer->writer = blob_writer_new(store, error);
    if (packer->writer == NULL) {
        return false;
    }
    packer->entry = archive_entry_new();
    packer->archive = archive_write_new();
    archive_write_set_format_gnutar(packer->archive);
    archive_write_set_bytes_per_block(packer->archive, 0);
    const int status = archive_write_open(packer->archive, packer, NULL, write_block, NULL);
    return packer_check(packer, status == ARCHIVE_OK, path, error);
}

static char *packer_finish(Packer *packer, const char *path, GError **error)
{
    return packer_check(packer, archive_write_close(packer->archive) == ARCHIVE_OK, path, error)
               ? blob_writer_finish(packer->writer, error)
               : NULL;
}

static bool is_large_and_sparse(const char *path, const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_size < LARGE_FILE_BYTES ||
        status->st_blocks * S_BLKSIZE >= status->st_size) {
        return false;
    }
    /* A file system that compresses takes fewer blocks too. */
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    const off_t hole = lseek(fd, 0, SEEK_HOLE);
    return hole >= 0 && hole < status->st_size;
}

static bool add_header(Packer *packer, const char *path, const char *name,
                       const struct stat *status, GError **error)
{
    struct archive_entry *entry = archive_entry_clear(packer->entry);
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, status->st_mode & (S_IFMT | ACCESSPERMS));
    archive_entry_set_size(entry, S_ISREG(status->st_mode) ? status->st_size : 0);
    if (is_large_and_sparse(path, status)) {
        archive_entry_set_uname(entry, ENTRY_SPARSE);
    }
    if (S_ISLNK(status->st_mode)) {
        g_autofree char *target = g_file_read_link(path, error);
        if (target == NULL) {
            return false;
        }
        archive_entry_copy_symlink(entry, target);
    }
    return packer_check(packer, archive_write_header(packer->archive, entry) == ARCHIVE_OK, path,
                        error);
}

static bool add_content(Packer *packer, const char *path, off_t size, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    char piece[READ_BYTES];
    for (off_t left = size; left > 0;) {
        const ssize_t length =
            fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, piece, (size_t)MIN(left, READ_BYTES)));
        if (length < 0) {
            return error_set_errno(error, "cannot read %s", path);
        }
        if (length == 0) {
            return error_set(error, ERROR_FAILED, "%s shrank while it was being archived", path);
        }
        const la_ssize_t taken = archive_write_data(packer->archive, piece, (size_t)length);
        if (!packer_check(packer, taken == length, path, error)) {
            return false;
        }
        left -= length;
    }
    return true;
}

static bool add_path(Packer *packer, const char *path, const char *name, int flags, GError **error);

static bool add_children(Packer *packer, const char *folder, const char *name, GError **error)
{
    g_auto(GStrv) children = files_list(folder, error);
    for (char **child = children; child != NULL && *child != NULL; child++) {
        g_autofree char *path = g_build_filename(folder, *child, NULL);
        g_autofree char *child_name = g_build_filename(name, *child, NULL);
        if (!add_path(packer, path, child_name, AT_SYMLINK_NOFOLLOW, error)) {
            return false;
        }
    }
    return children != NULL;
}

/* The name "" stands for the archive's top, which has no entry of its own. */
static bool add_path(Packer *packer, const char *path, const char *name, int flags, GError **error)
{
    if (*name == '\0') {
        return add_children(packer, path, name, error);
    }
    struct stat status;
    if (fstatat(AT_FDCWD, path, &status, flags) != 0) {
        return error_set_errno(error, "cannot read %s", path);
    }
    switch (status.st_mode & S_IFMT) {
    case S_IFDIR:
        return add_header(packer, path, name, &status, error) &&
               add_children(packer, path, name, error);
    case S_IFREG:
        return add_header(packer, path, name, &status, error) &&
               add_content(packer, path, status.st_size, error);
    case S_IFLNK:
        return add_header(packer, path, name, &status, error);
    default:
        return true;
    }
}

static char *checked_name(const char *path, GError **error)
{
    char *name = entry_name_clean(path);
    if (name == NULL) {
        error_set(error, ERROR_INPUT, "cannot archive %s: the path leaves its folder", path);
    }
    return name;
}

/* Byte order, but with a folder's contents right after the folder, as a walk gives them. */
static int compare_in_walk_order(const void *first, const void *second)
{
    const unsigned char *a = *(const unsigned char *const *)first;
    const unsigned char *b = *(const unsigned char *const *)second;
    for (; *a == *b && *a != '\0'; a++, b++) {
    }
    const int rank_a = *a == '/' ? 1 : *a * 2;
    const int rank_b = *b == '/' ? 1 : *b * 2;
    return rank_a - rank_b;
}

static bool add_listed(Packer *packer, const char *folder, const GPtrArray *names, GError **error)
{
    const char *last = NULL;
    for (unsigned i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(folder, name, NULL);
        /* A link that the next path goes through, or repeats, is left to that path. */
        const bool leads_on = *name != '\0' && i + 1 < names->len &&
                              files_is_within(names->pdata[i + 1], name) &&
                              g_file_test(path, G_FILE_TEST_IS_SYMLINK);
        if (leads_on || (last != NULL && files_is_within(name, last))) {
            continue;
        }
        if (!add_path(packer, path, name, AT_SYMLINK_NOFOLLOW, error)) {
            return false;
        }
        last = name;
    }
    return true;
}

char *blob_pack_paths(BlobStore *store, const char *folder, const char *const *paths,
                      GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; *paths != NULL; paths++) {
        char *name = checked_name(*paths, error);
        if (name == NULL) {
            return NULL;
        }
        g_ptr_array_add(names, name);
    }
    g_ptr_array_sort(names, compare_in_walk_order);
    g_auto(Packer) packer = {0};
    if (!packer_open(&packer, store, folder, error) || !add_listed(&packer, folder, names, error)) {
        return NULL;
    }
    return packer_finish(&packer, folder, error);
}

char *blob_pack_as(BlobStore *store, const char *path, const char *entry, GError **error)
{
    g_autofree char *name = checked_name(entry, error);
    g_auto(Packer) packer = {0};
    if (name == NULL || !packer_open(&packer, store, path, error) ||
        !add_path(&packer, path, name, 0, error)) {
        return NULL;
    }
    return packer_finish(&packer, path, error);
}

char *blob_pack_folder(BlobStore *store, const char *folder, GError **error)
{
    return blob_pack_as(store, folder, "", error);
}
