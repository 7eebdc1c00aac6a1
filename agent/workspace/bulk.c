/* A folder of packed bulk holds:
 *
 *     store/   a blob store with all the outputs
 *     blob     a link to their name in it
 *     places/  at each file's path from the tree's top, a link to its name in the outputs, with the
 *              file's time. Cargo, for one, gives a binary two paths. */
#include "workspace/bulk.h"

#include "blob/archive.h"
#include "workspace/folder_copy.h"
#include "workspace/paths.h"

#include <fcntl.h>
#include <unistd.h>

static bool is_large(const char *folder, const char *name, struct stat *status)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return lstat(path, status) == 0 && S_ISREG(status->st_mode) &&
           status->st_size >= LARGE_FILE_BYTES;
}

GPtrArray *bulk_list(const char *outputs)
{
    GPtrArray *names = tree_list(outputs);
    struct stat status;
    for (unsigned i = names->len; i-- > 0;) {
        if (!is_large(outputs, names->pdata[i], &status)) {
            g_ptr_array_remove_index_fast(names, i);
        }
    }
    return names;
}

static bool set_time(const char *path, struct timespec time, GError **error)
{
    return utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW) == 0 ||
           error_set_errno(error, "cannot set the time of %s", path);
}

static bool make_link(const char *text, const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return files_make_folder(parent, 0755, error) &&
           (symlink(text, path) == 0 || error_set_errno(error, "cannot create %s", path));
}

static const char *blob_name(const WorkFolder *work, const char *folder)
{
    return arena_keep(work->arena, g_file_read_link(arena_path(work->arena, folder, "blob"), NULL),
                      g_free);
}

static BlobStore *open_store(const WorkFolder *work, const char *folder, GError **error)
{
    return blob_store_open(arena_path(work->arena, folder, "store"), error);
}

/* The one of `bulk` that is a hard link to `path`, or NULL. */
static const char *find_output(const char *outputs, const GPtrArray *bulk, const char *path)
{
    for (unsigned i = 0; i < bulk->len; i++) {
        g_autofree char *output = g_build_filename(outputs, bulk->pdata[i], NULL);
        if (files_are_same(output, path)) {
            return bulk->pdata[i];
        }
    }
    return NULL;
}

bool bulk_pack(const WorkFolder *work, const char *outputs, const char *folder, GHashTable *packed,
               GError **error)
{
    g_autoptr(GPtrArray) bulk = bulk_list(outputs);
    if (bulk->len == 0) {
        return true;
    }
    g_autoptr(GPtrArray) names = bulk_list(work->tree);
    for (unsigned i = 0; i < names->len; i++) {
        char *path = arena_path(work->arena, work->tree, names->pdata[i]);
        g_autofree char *place = g_build_filename(folder, "places", names->pdata[i], NULL);
        const char *output = find_output(outputs, bulk, path);
        struct stat status;
        if (output == NULL || lstat(path, &status) != 0) {
            continue;
        }
        if (!make_link(output, place, error) || !set_time(place, status.st_mtim, error)) {
            return false;
        }
        g_hash_table_add(packed, path);
    }
    g_autoptr(BlobStore) store = open_store(work, folder, error);
    g_autofree char *blob = store != NULL ? blob_pack_folder(store, outputs, error) : NULL;
    return blob != NULL && make_link(blob, arena_path(work->arena, folder, "blob"), error);
}

/* Leaves the time of the file's folder as it is, since Cargo and make look at that too. */
static bool put_in_place(const char *unpacked, const char *place, const char *path, GError **error)
{
    g_autofree char *name = g_file_read_link(place, error);
    g_autofree char *file = g_build_filename(unpacked, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat of_place, of_parent;
    return name != NULL &&
           ((lstat(place, &of_place) == 0 && lstat(parent, &of_parent) == 0 &&
             link(file, path) == 0) ||
            error_set_errno(error, "cannot restore %s", path)) &&
           set_time(path, of_place.st_mtim, error) && set_time(parent, of_parent.st_mtim, error);
}

bool bulk_unpack(const WorkFolder *work, const char *folder, GHashTable *placed, GError **error)
{
    const char *blob = blob_name(work, folder);
    if (blob == NULL) {
        return true;
    }
    const char *unpacked = arena_path(work->arena, work->tmp, "bulk");
    const char *places = arena_path(work->arena, folder, "places");
    g_autoptr(BlobStore) store = open_store(work, folder, error);
    if (store == NULL || !blob_unpack(store, blob, unpacked, UINT64_MAX, error)) {
        return false;
    }
    g_autoptr(GPtrArray) names = tree_list(places);
    for (unsigned i = 0; i < names->len; i++) {
        char *path = arena_path(work->arena, work->tree, names->pdata[i]);
        if (!put_in_place(unpacked, arena_path(work->arena, places, names->pdata[i]), path,
                          error)) {
            return false;
        }
        g_hash_table_add(placed, path);
    }
    return files_remove(unpacked, error);
}

bool bulk_is_whole(const WorkFolder *work, const char *folder)
{
    const char *blob = blob_name(work, folder);
    g_autoptr(BlobStore) store = blob != NULL ? open_store(work, folder, NULL) : NULL;
    return blob == NULL || (store != NULL && blob_store_has(store, blob));
}

const char *bulk_share(const WorkFolder *work, const char *folder)
{
    const char *blob = blob_name(work, folder);
    g_autoptr(BlobStore) store = blob != NULL ? open_store(work, folder, NULL) : NULL;
    return store != NULL && blob_store_link(work->blobs, store, blob) ? blob : NULL;
}
