#include "workspace/cache.h"

#include "base/files.h"
#include "blob/archive.h"
#include "workspace/folder_copy.h"
#include "workspace/paths.h"

#include <fcntl.h>
#include <string.h>

/* A cache entry is a folder, whose time says when it was last used, around the "tree". */
typedef struct {
    char *folder;
    char *tree;
    char *draft; /* where the tree is assembled */
} Entry;

static void entry_clear(Entry *entry)
{
    g_free(entry->folder);
    g_free(entry->tree);
    g_free(entry->draft);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entry, entry_clear)

static bool entry_find(const WorkFolder *work, const char *key, Entry *entry)
{
    entry->folder = g_build_filename(work->folder, "cache", key, NULL);
    entry->tree = g_build_filename(entry->folder, "tree", NULL);
    entry->draft = g_build_filename(work->tmp, key, NULL);
    return work_folder_touch(entry->folder) && g_file_test(entry->tree, G_FILE_TEST_IS_DIR);
}

static char *entry_finish(Entry *entry, GError **error)
{
    return work_folder_move(entry->draft, entry->tree, error) ? g_steal_pointer(&entry->tree)
                                                              : NULL;
}

static bool stamp_files(const char *folder, GError **error)
{
    struct stat stamp;
    if (!work_folder_touch(folder) || stat(folder, &stamp) != 0) {
        return error_set_errno(error, "cannot set the time of %s", folder);
    }
    const struct timespec times[] = {stamp.st_mtim, stamp.st_mtim};
    g_autoptr(GPtrArray) files = tree_list(folder);
    for (unsigned i = 0; i < files->len; i++) {
        g_autofree char *path = g_build_filename(folder, files->pdata[i], NULL);
        if (utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) != 0) {
            return error_set_errno(error, "cannot set the time of %s", path);
        }
    }
    return true;
}

char *cache_archive(WorkFolder *work, const char *blob, GError **error)
{
    if (!blob_name_is_valid(blob)) {
        error_set(error, ERROR_FAILED, "the task names a malformed blob");
        return NULL;
    }
    g_auto(Entry) entry = {0};
    if (entry_find(work, blob, &entry)) {
        return g_steal_pointer(&entry.tree);
    }
    if (!blob_unpack_received(work->blobs, blob, entry.draft, error) ||
        !stamp_files(entry.draft, error)) {
        return NULL;
    }
    return entry_finish(&entry, error);
}

static bool lay_over(const char *layer, const char *folder, GError **error)
{
    return folder_copy(layer, folder, (CopyOptions){.overlay = true, .share = layer}, error);
}

static bool lay_archive_over(WorkFolder *work, const char *blob, const char *folder, GError **error)
{
    g_autofree char *layer = cache_archive(work, blob, error);
    return layer != NULL && lay_over(layer, folder, error);
}

static bool remove_deleted(const char *root, ProtobufCBinaryData deleted, GError **error)
{
    for (size_t at = 0; at < deleted.len;) {
        g_autofree char *name = g_strndup((const char *)deleted.data + at, deleted.len - at);
        g_autofree char *path = path_within(root, name, error);
        if (path == NULL || !files_remove(path, error)) {
            return false;
        }
        at += strlen(name) + 1;
    }
    return true;
}

char *source_key(const Pb__Source *source)
{
    g_autoptr(GString) description = g_string_new(NULL);
    g_string_printf(description, "source %s %s ", source->tree,
                    source->changes != NULL ? source->changes : "");
    g_string_append_len(description, (const char *)source->deleted.data, source->deleted.len);
    return work_folder_key(description);
}

char *cache_source(WorkFolder *work, const Pb__Source *source, GError **error)
{
    /* Asked for even on a hit, which keeps the base in the cache for as long as it is in use. */
    g_autofree char *base = cache_archive(work, source->tree, error);
    if (base == NULL || (source->changes == NULL && source->deleted.len == 0)) {
        return g_steal_pointer(&base);
    }
    g_autofree char *key = source_key(source);
    g_auto(Entry) entry = {0};
    if (entry_find(work, key, &entry)) {
        return g_steal_pointer(&entry.tree);
    }
    if (!lay_over(base, entry.draft, error) ||
        !remove_deleted(entry.draft, source->deleted, error) ||
        (source->changes != NULL && !lay_archive_over(work, source->changes, entry.draft, error))) {
        return NULL;
    }
    return entry_finish(&entry, error);
}

static bool place_fixture(WorkFolder *work, const Pb__Config *config, const Pb__Fixture *fixture,
                          const char *root, GError **error)
{
    g_autofree char *name = config_path(config, fixture->name, error);
    g_autofree char *place = name != NULL ? path_within(root, name, error) : NULL;
    g_autofree char *archive = place != NULL ? cache_archive(work, fixture->blob, error) : NULL;
    if (archive == NULL) {
        return error_prefix(error, "fixture %s: ", fixture->name);
    }
    g_autofree char *content = g_build_filename(archive, "fixture", NULL);
    g_autofree char *parent = g_path_get_dirname(place);
    return files_remove(place, error) && files_make_folder(parent, 0755, error) &&
           lay_over(content, place, error);
}

static char *program_key(const Pb__Config *config, const Pb__Program *program)
{
    g_autofree char *source = source_key(program->source);
    g_autoptr(GString) description = g_string_new(NULL);
    g_string_printf(description, "program %s %s %s", source, program->outputs, config->folder);
    for (size_t i = 0; i < config->benchmark->n_fixtures; i++) {
        const Pb__Fixture *fixture = config->benchmark->fixtures[i];
        g_string_append_printf(description, "\n%s %s", fixture->blob != NULL ? fixture->blob : "",
                               fixture->name);
    }
    return work_folder_key(description);
}

char *cache_program(WorkFolder *work, const Pb__Config *config, const Pb__Program *program,
                    GError **error)
{
    g_autofree char *key = program_key(config, program);
    g_auto(Entry) entry = {0};
    if (entry_find(work, key, &entry)) {
        return g_steal_pointer(&entry.tree);
    }
    g_autofree char *source = cache_source(work, program->source, error);
    g_autofree char *folder = g_build_filename(entry.draft, config->folder, NULL);
    if (source == NULL || !lay_over(source, entry.draft, error) ||
        !lay_archive_over(work, program->outputs, entry.draft, error) ||
        !files_make_folder(folder, 0755, error)) {
        return NULL;
    }
    for (size_t i = 0; i < config->benchmark->n_fixtures; i++) {
        if (!place_fixture(work, config, config->benchmark->fixtures[i], entry.draft, error)) {
            return NULL;
        }
    }
    return entry_finish(&entry, error);
}
