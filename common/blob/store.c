#include "blob/store.h"

#include "base/text/units.h"
#include "blob/layout.h"
#include "blob/reader.h"
#include "blob/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    AGED_STAY_SECONDS = 600, /* agents may share a store, and one may be about to send it */
    READ_BYTES = 64 * 1024,
    ABANDONED_AFTER_SECONDS = 24 * 60 * 60,
};

static void sweep_abandoned(const BlobStore *store)
{
    g_auto(GStrv) names = files_list(store->unfinished, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(store->unfinished, *name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS) {
            unlink(path);
        }
    }
}

BlobStore *blob_store_open(const char *folder, GError **error)
{
    if (sodium_init() < 0) {
        error_set(error, ERROR_FAILED, "cannot start libsodium");
        return NULL;
    }
    g_autoptr(BlobStore) store = g_new0(BlobStore, 1);
    store->folder = g_canonicalize_filename(folder, NULL);
    store->unfinished = g_build_filename(store->folder, "unfinished", NULL);
    g_mutex_init(&store->partials);
    store->tallies = g_ptr_array_new_with_free_func(blob_tally_free);
    if (!files_make_folder(store->unfinished, 0700, error)) {
        return NULL;
    }
    sweep_abandoned(store);
    return g_steal_pointer(&store);
}

void blob_store_free(BlobStore *store)
{
    if (store != NULL) {
        g_ptr_array_unref(store->tallies);
        g_mutex_clear(&store->partials);
        g_free(store->unfinished);
        g_free(store->folder);
        g_free(store);
    }
}

bool blob_name_is_valid(const char *name)
{
    return name != NULL && strspn(name, "0123456789abcdef") == BLOB_NAME_LENGTH &&
           name[BLOB_NAME_LENGTH] == '\0';
}

bool blob_name_check(const char *name, GError **error)
{
    return blob_name_is_valid(name) ||
           error_set(error, ERROR_INPUT, "'%.80s' is not a blob's name", name != NULL ? name : "");
}

char *blob_name_from_hash(crypto_generichash_state *hash)
{
    unsigned char digest[BLOB_NAME_LENGTH / 2];
    crypto_generichash_final(hash, digest, sizeof digest);
    return sodium_bin2hex(g_malloc(BLOB_NAME_LENGTH + 1), BLOB_NAME_LENGTH + 1, digest,
                          sizeof digest);
}

bool blob_store_has(const BlobStore *store, const char *name)
{
    if (!blob_name_is_valid(name)) {
        return false;
    }
    g_autofree char *path = g_build_filename(store->folder, name, NULL);
    return access(path, F_OK) == 0;
}

Fd blob_layout_open(const BlobStore *store, const char *name, char **path, GError **error)
{
    if (!blob_name_check(name, error)) {
        return -1;
    }
    *path = g_build_filename(store->folder, name, NULL);
    const Fd fd = open(*path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        error_set(error, ERROR_UNAVAILABLE, "blob %s is missing from %s", name, store->folder);
    } else if (fd < 0) {
        error_set_errno(error, "cannot read %s", *path);
    }
    return fd;
}

Fd blob_layout_create(const BlobStore *store, char **path, GError **error)
{
    g_autofree char *pattern = g_build_filename(store->unfinished, "new-XXXXXX", NULL);
    const Fd fd = mkostemp(pattern, O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, "cannot create a file in %s", store->unfinished);
        return -1;
    }
    *path = g_steal_pointer(&pattern);
    return fd;
}

/* An existing copy is replaced, which heals it if it was damaged. */
bool blob_layout_commit(const BlobStore *store, int fd, const char *path, const char *name,
                        GError **error)
{
    g_autofree char *target = g_build_filename(store->folder, name, NULL);
    g_auto(Fd) folder = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (folder >= 0 && fdatasync(fd) == 0 && rename(path, target) == 0 && fsync(folder) == 0) ||
           error_set_errno(error, "cannot store %s", target);
}

char *entry_name_clean(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    if (*path == '/' || g_strv_contains((const char *const *)parts, "..")) {
        return NULL;
    }
    GString *name = g_string_new(NULL);
    for (char **part = parts; *part != NULL; part++) {
        if (**part != '\0' && !g_str_equal(*part, ".")) {
            g_string_append(name, name->len > 0 ? "/" : "");
            g_string_append(name, *part);
        }
    }
    return g_string_free(name, FALSE);
}

void blob_store_touch(const BlobStore *store, const char *name)
{
    if (blob_name_is_valid(name)) {
        g_autofree char *path = g_build_filename(store->folder, name, NULL);
        utimensat(AT_FDCWD, path, NULL, 0);
    }
}

void blob_store_age(const BlobStore *store, const char *name)
{
    if (blob_name_is_valid(name)) {
        g_autofree char *path = g_build_filename(store->folder, name, NULL);
        const struct timespec then = {.tv_sec = time(NULL) - BLOB_KEPT_SECONDS + AGED_STAY_SECONDS};
        utimensat(AT_FDCWD, path, (const struct timespec[]){then, then}, 0);
    }
}

void blob_store_remove(const BlobStore *store, const char *name)
{
    if (blob_name_is_valid(name)) {
        g_autofree char *path = g_build_filename(store->folder, name, NULL);
        unlink(path);
    }
}

bool blob_store_link(BlobStore *store, const BlobStore *from, const char *name)
{
    g_autofree char *path = NULL;
    g_auto(Fd) fd = blob_layout_open(from, name, &path, NULL);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *draft = g_build_filename(store->unfinished, unique, NULL);
    const bool linked = fd >= 0 && futimens(fd, NULL) == 0 && link(path, draft) == 0 &&
                        blob_layout_commit(store, fd, draft, name, NULL);
    unlink(draft); /* a rename onto another link to the same file leaves both */
    return linked;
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
