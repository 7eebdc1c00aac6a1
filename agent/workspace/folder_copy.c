#include "workspace/folder_copy.h"

#include "base/error.h"
#include "base/text/units.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    COPY_STEP_BYTES = 1 << 30,
};

/* copy_file_range is the quicker, but does not cross file systems. */
static bool copy_range(int from, int to, off_t start, off_t end)
{
    ssize_t copied = lseek(to, start, SEEK_SET) < 0 ? -1 : 1;
    while (start < end && copied > 0) {
        const size_t step = (size_t)MIN(end - start, COPY_STEP_BYTES);
        copied = copy_file_range(from, &start, to, NULL, step, 0);
        if (copied < 0) {
            copied = sendfile(to, from, &start, step);
        }
    }
    return copied >= 0;
}

/* Shares the blocks where the file system can, and keeps the holes of a large file. */
static bool copy_content(int from, int to, off_t size)
{
    if (size < LARGE_FILE_BYTES) {
        return copy_range(from, to, 0, size);
    }
    if (ioctl(to, FICLONE, from) == 0) {
        return true;
    }
    for (off_t start = 0, end = 0; (start = lseek(from, end, SEEK_DATA)) >= 0;) {
        end = lseek(from, start, SEEK_HOLE);
        if (end < 0 || !copy_range(from, to, start, end)) {
            return false;
        }
    }
    return errno == ENXIO && ftruncate(to, size) == 0;
}

/* Copies one regular file in the kernel, with its mode, its modification time and its holes.
 * `status` is that of `from`, and `to` must not exist. `flush` writes a large copy to disk now. */
static bool file_copy(const char *from, const struct stat *status, const char *to, bool flush,
                      GError **error)
{
    g_auto(Fd) source = open(from, O_RDONLY | O_CLOEXEC);
    g_auto(Fd) copy = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const struct timespec times[] = {status->st_mtim, status->st_mtim};
    if (copy < 0 || !copy_content(source, copy, status->st_size) ||
        fchmod(copy, status->st_mode & ALLPERMS) != 0 || futimens(copy, times) != 0 ||
        (flush && status->st_size >= LARGE_FILE_BYTES && fdatasync(copy) != 0)) {
        return error_set_errno(error, "cannot copy %s to %s", from, to);
    }
    return true;
}

int64_t timespec_ns(struct timespec time)
{
    return time.tv_sec * (int64_t)NS_PER_SECOND + time.tv_nsec;
}

static bool looks_equal(const struct stat *a, const struct stat *b)
{
    return a->st_mode == b->st_mode && a->st_size == b->st_size &&
           timespec_ns(a->st_mtim) == timespec_ns(b->st_mtim);
}

static bool is_intact(const struct stat *original, const struct stat *copy, CopyOptions options)
{
    return looks_equal(original, copy) && (options.distrust_after_ns <= 0 ||
                                           timespec_ns(copy->st_ctim) <= options.distrust_after_ns);
}

static bool copy_file(const char *from, const struct stat *status, const char *to,
                      CopyOptions options, GError **error)
{
    struct stat other;
    if (lstat(to, &other) == 0) {
        if (is_intact(status, &other, options)) {
            return true;
        }
        if (!files_remove(to, error)) {
            return false;
        }
    }
    if (options.share != NULL && lstat(options.share, &other) == 0 && looks_equal(status, &other) &&
        link(options.share, to) == 0) {
        return true;
    }
    return file_copy(from, status, to, options.flush, error);
}

static bool copy_link(const char *from, const char *to, GError **error)
{
    g_autofree char *target = g_file_read_link(from, error);
    g_autofree char *present = g_file_read_link(to, NULL);
    if (target == NULL) {
        return false;
    }
    if (g_strcmp0(target, present) == 0) {
        return true;
    }
    return files_remove(to, error) &&
           (symlink(target, to) == 0 || error_set_errno(error, "cannot create %s", to));
}

/* `wanted` is sorted, as files_list gives it. */
static bool remove_extras(char *const *wanted, const char *folder, GError **error)
{
    g_auto(GStrv) names = files_list(folder, error);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        while (*wanted != NULL && strcmp(*wanted, *name) < 0) {
            wanted++;
        }
        g_autofree char *extra =
            g_strcmp0(*wanted, *name) != 0 ? g_build_filename(folder, *name, NULL) : NULL;
        if (extra != NULL && !files_remove(extra, error)) {
            return false;
        }
    }
    return names != NULL;
}

static bool open_folder(const char *path, mode_t mode, GError **error)
{
    struct stat present;
    if (lstat(path, &present) == 0 && S_ISDIR(present.st_mode)) {
        return (present.st_mode & ALLPERMS) == mode || chmod(path, mode) == 0 ||
               error_set_errno(error, "cannot open up %s", path);
    }
    return files_remove(path, error) && files_make_folder(path, mode, error);
}

/* Cargo and make look at the times of folders too. */
static bool date_folder(const char *path, const struct stat *original, GError **error)
{
    const struct timespec times[] = {original->st_mtim, original->st_mtim};
    return utimensat(AT_FDCWD, path, times, 0) == 0 ||
           error_set_errno(error, "cannot set the time of %s", path);
}

static bool copy_folder(const char *from, const struct stat *status, const char *to,
                        CopyOptions options, GError **error)
{
    g_auto(GStrv) names = files_list(from, error);
    if (names == NULL || !open_folder(to, (status->st_mode & ALLPERMS) | S_IRWXU, error) ||
        (!options.overlay && !remove_extras(names, to, error))) {
        return false;
    }
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *original = g_build_filename(from, *name, NULL);
        g_autofree char *copy = g_build_filename(to, *name, NULL);
        g_autofree char *shared =
            options.share != NULL ? g_build_filename(options.share, *name, NULL) : NULL;
        CopyOptions inner = options;
        inner.share = shared;
        if (!folder_copy(original, copy, inner, error)) {
            return false;
        }
    }
    return date_folder(to, status, error);
}

bool folder_copy(const char *from, const char *to, CopyOptions options, GError **error)
{
    if (options.except != NULL && g_hash_table_contains(options.except, from)) {
        return true;
    }
    struct stat status;
    if (lstat(from, &status) != 0) {
        return error_set_errno(error, "cannot copy %s", from);
    }
    switch (status.st_mode & S_IFMT) {
    case S_IFDIR:
        return copy_folder(from, &status, to, options, error);
    case S_IFREG:
        return copy_file(from, &status, to, options, error);
    case S_IFLNK:
        return copy_link(from, to, error);
    default:
        return true;
    }
}

/* A file or folder, as copying left it. */
struct Inventory {
    struct stat status;
    GStrv names; /* of a folder's entries */
    GPtrArray *entries;
};

static void inventory_clear(Inventory *inventory)
{
    g_clear_pointer(&inventory->names, g_strfreev);
    g_clear_pointer(&inventory->entries, g_ptr_array_unref);
}

void inventory_free(Inventory *inventory)
{
    inventory_clear(inventory);
    g_free(inventory);
}

static bool inventory_fill(Inventory *inventory, const char *path, GError **error)
{
    inventory_clear(inventory);
    if (lstat(path, &inventory->status) != 0) {
        return error_set_errno(error, "cannot examine %s", path);
    }
    if (!S_ISDIR(inventory->status.st_mode)) {
        return true;
    }
    inventory->names = files_list(path, error);
    inventory->entries = g_ptr_array_new_with_free_func((GDestroyNotify)inventory_free);
    for (char **name = inventory->names; name != NULL && *name != NULL; name++) {
        g_autofree char *inner = g_strconcat(path, "/", *name, NULL);
        Inventory *entry = g_new0(Inventory, 1);
        g_ptr_array_add(inventory->entries, entry);
        if (!inventory_fill(entry, inner, error)) {
            return false;
        }
    }
    return inventory->names != NULL;
}

Inventory *inventory_take(const char *copy, GError **error)
{
    g_autoptr(Inventory) inventory = g_new0(Inventory, 1);
    return inventory_fill(inventory, copy, error) ? g_steal_pointer(&inventory) : NULL;
}

/* Only a folder whose own times show a change can have gained an entry. */
static bool restore_folder(Inventory *inventory, const char *from, const char *to, bool changed,
                           CopyOptions options, GError **error)
{
    if (changed && (!open_folder(to, inventory->status.st_mode & ALLPERMS, error) ||
                    !remove_extras(inventory->names, to, error))) {
        return false;
    }
    g_auto(Fd) folder = open(to, O_PATH | O_CLOEXEC);
    for (unsigned i = 0; i < inventory->entries->len; i++) {
        Inventory *entry = inventory->entries->pdata[i];
        const char *name = inventory->names[i];
        struct stat present;
        if (S_ISREG(entry->status.st_mode) &&
            fstatat(folder, name, &present, AT_SYMLINK_NOFOLLOW) == 0 &&
            is_intact(&entry->status, &present, options)) {
            continue;
        }
        g_autofree char *original = g_strconcat(from, "/", name, NULL);
        g_autofree char *copy = g_strconcat(to, "/", name, NULL);
        if (!inventory_restore(entry, original, copy, options, error)) {
            return false;
        }
        changed = changed || S_ISREG(entry->status.st_mode);
    }
    return !changed || date_folder(to, &inventory->status, error);
}

bool inventory_restore(Inventory *inventory, const char *from, const char *to, CopyOptions options,
                       GError **error)
{
    if (!S_ISDIR(inventory->status.st_mode)) {
        return folder_copy(from, to, options, error);
    }
    struct stat present;
    if (lstat(to, &present) == 0 && S_ISDIR(present.st_mode) &&
        present.st_ino == inventory->status.st_ino) {
        return restore_folder(inventory, from, to,
                              !is_intact(&inventory->status, &present, options), options, error);
    }
    /* Another folder has taken its place, with files that may only look right. */
    return files_remove(to, error) && folder_copy(from, to, options, error) &&
           inventory_fill(inventory, to, error);
}
