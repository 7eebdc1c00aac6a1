/* Entries are written here rather than by archive_write_disk, which changes the whole process's
 * umask and current folder while it works. */
#include "blob/archive.h"

#include "base/text/units.h"
#include "blob/layout.h"
#include "blob/reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_LIMIT (UINT64_C(100) * 1000 * 1000 * 1000)

enum {
    WRITE_BYTES = 64 * 1024,
};

typedef struct {
    const char *blob;
    const char *folder;
    uint64_t max_bytes;
    uint64_t bytes;
    BlobReader *reader;
    struct archive *archive;
    GError *read_error;
    char *parent; /* the last entry's, known to be real folders all the way down */
} Unpacker;

static void unpacker_clear(Unpacker *unpacker)
{
    archive_read_free(unpacker->archive);
    blob_reader_free(unpacker->reader);
    g_clear_error(&unpacker->read_error);
    g_free(unpacker->parent);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unpacker, unpacker_clear)

static la_ssize_t read_block(struct archive *archive G_GNUC_UNUSED, void *data, const void **block)
{
    Unpacker *unpacker = data;
    return unpacker->read_error == NULL
               ? blob_reader_next(unpacker->reader, block, &unpacker->read_error)
               : -1;
}

/* Reads to the blob's end, where its hash is checked. */
static bool is_intact(Unpacker *unpacker, GError **error)
{
    if (unpacker->read_error != NULL) {
        return error_pass_on(error, &unpacker->read_error);
    }
    return blob_reader_drain(unpacker->reader, error);
}

/* Damage is the likelier cause of nonsense, so it is looked for first. */
static bool refuse(Unpacker *unpacker, const char *cause, GError **error)
{
    return is_intact(unpacker, error) &&
           error_set(error, ERROR_FAILED, "cannot unpack blob %s: %s", unpacker->blob,
                     cause != NULL ? cause : "it is no archive");
}

static bool make_real_folder(const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        unlink(path);
        return mkdir(path, ACCESSPERMS) == 0 || error_set_errno(error, "cannot create %s", path);
    }
    return (status.st_mode & S_IRWXU) == S_IRWXU || chmod(path, status.st_mode | S_IRWXU) == 0 ||
           error_set_errno(error, "cannot write to %s", path);
}

/* An entry never replaces one of its own parents, so the last ones need no second look. */
static bool make_parents(Unpacker *unpacker, const char *name, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(name);
    if (g_strcmp0(parent, unpacker->parent) == 0) {
        return true;
    }
    for (const char *end = name; (end = strchr(end, '/')) != NULL; end++) {
        g_autofree char *path =
            g_strdup_printf("%s/%.*s", unpacker->folder, (int)(end - name), name);
        if (!make_real_folder(path, error)) {
            return false;
        }
    }
    g_free(unpacker->parent);
    unpacker->parent = g_steal_pointer(&parent);
    return true;
}

/* Leaves a hole in place of a piece of zeros. */
static bool write_sparsely(int fd, const char *piece, size_t length)
{
    if (piece[0] != '\0' || memcmp(piece, piece + 1, length - 1) != 0) {
        return fd_write_all(fd, piece, length);
    }
    const off_t end = lseek(fd, (off_t)length, SEEK_CUR);
    return end >= 0 && ftruncate(fd, end) == 0;
}

static bool write_content(Unpacker *unpacker, int fd, const char *path, bool sparse, GError **error)
{
    char piece[WRITE_BYTES];
    la_ssize_t length = 0;
    while ((length = archive_read_data(unpacker->archive, piece, sizeof piece)) > 0) {
        if ((uint64_t)length > unpacker->max_bytes - unpacker->bytes) {
            return error_set(
                error, ERROR_FAILED,
                "blob %s unpacks to more than the limit of %s; PERFCTL_MAX_UNPACKED raises it",
                unpacker->blob, units_bytes(unpacker->max_bytes).text);
        }
        unpacker->bytes += (uint64_t)length;
        if (!(sparse ? write_sparsely(fd, piece, (size_t)length)
                     : fd_write_all(fd, piece, (size_t)length))) {
            return error_set_errno(error, "cannot write %s", path);
        }
    }
    return length == 0 || refuse(unpacker, archive_error_string(unpacker->archive), error);
}

static bool write_file(Unpacker *unpacker, const char *path, mode_t mode, bool sparse,
                       GError **error)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    g_auto(Fd) fd = open(path, flags, mode);
    if (fd < 0 && errno == EEXIST) {
        if (!files_remove(path, error)) {
            return false;
        }
        fd = open(path, flags, mode);
    }
    if (fd < 0 || fchmod(fd, mode) != 0) {
        return error_set_errno(error, "cannot write %s", path);
    }
    return write_content(unpacker, fd, path, sparse, error);
}

static bool write_entry(Unpacker *unpacker, struct archive_entry *entry, GError **error)
{
    const char *stored_name = archive_entry_pathname(entry);
    g_autofree char *name = stored_name != NULL ? entry_name_clean(stored_name) : NULL;
    if (name == NULL) {
        return refuse(unpacker, "an entry's path leaves the folder", error);
    }
    if (*name == '\0') {
        return true;
    }
    if (!make_parents(unpacker, name, error)) {
        return false;
    }
    g_autofree char *path = g_build_filename(unpacker->folder, name, NULL);
    const mode_t mode = archive_entry_perm(entry) & ACCESSPERMS;
    const mode_t type = archive_entry_hardlink(entry) == NULL ? archive_entry_filetype(entry) : 0;
    if (type == AE_IFREG) {
        const bool sparse = g_strcmp0(archive_entry_uname(entry), ENTRY_SPARSE) == 0;
        return write_file(unpacker, path, mode, sparse, error);
    }
    if (type == AE_IFDIR) {
        return make_real_folder(path, error) && (chmod(path, mode | S_IRWXU) == 0 ||
                                                 error_set_errno(error, "cannot write %s", path));
    }
    if (type == AE_IFLNK && archive_entry_symlink(entry) != NULL) {
        return files_remove(path, error) && (symlink(archive_entry_symlink(entry), path) == 0 ||
                                             error_set_errno(error, "cannot create %s", path));
    }
    return refuse(unpacker, "an entry is not a file, a folder or a symbolic link", error);
}

bool blob_unpack(BlobStore *store, const char *name, const char *folder, uint64_t max_bytes,
                 GError **error)
{
    g_auto(Unpacker) unpacker = {.blob = name, .folder = folder, .max_bytes = max_bytes};
    unpacker.reader = blob_reader_open(store, name, error);
    if (unpacker.reader == NULL || !files_make_folder(folder, ACCESSPERMS, error)) {
        return false;
    }
    unpacker.archive = archive_read_new();
    archive_read_support_format_tar(unpacker.archive);
    int status = archive_read_open(unpacker.archive, &unpacker, NULL, read_block, NULL);
    struct archive_entry *entry = NULL;
    while (status == ARCHIVE_OK &&
           (status = archive_read_next_header(unpacker.archive, &entry)) == ARCHIVE_OK) {
        if (!write_entry(&unpacker, entry, error)) {
            return false;
        }
    }
    return status == ARCHIVE_EOF ? is_intact(&unpacker, error)
                                 : refuse(&unpacker, archive_error_string(unpacker.archive), error);
}

bool blob_unpack_received(BlobStore *store, const char *name, const char *folder, GError **error)
{
    const char *setting = g_getenv("PERFCTL_MAX_UNPACKED");
    uint64_t limit = USUAL_LIMIT;
    if (setting != NULL && !units_parse_bytes(setting, &limit, error)) {
        return error_prefix(error, "PERFCTL_MAX_UNPACKED: ");
    }
    return blob_unpack(store, name, folder, limit, error);
}
