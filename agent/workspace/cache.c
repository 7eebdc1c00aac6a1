#include "workspace/cache.h"

#include "base/files.h"
#include "blob/archive.h"
#include "workspace/bulk.h"
#include "workspace/folder_copy.h"
#include "workspace/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Beside a tree that holds the bulk of a build: a link to the name of those outputs' blob. */
#define BULK_MARK "bulk"

/* A cache entry is a folder, whose time says when it was last used, around the "tree". */
typedef struct {
    const char *tree;
    const char *draft; /* where the tree is assembled */
} Entry;

static bool entry_find(const WorkFolder *work, const char *key, Entry *entry)
{
    const char *folder = arena_printf(work->arena, "%s/cache/%s", work->folder, key);
    *entry =
        (Entry){arena_path(work->arena, folder, "tree"), arena_path(work->arena, work->tmp, key)};
    return work_folder_touch(folder) && g_file_test(entry->tree, G_FILE_TEST_IS_DIR);
}

static const char *entry_finish(const Entry *entry, GError **error)
{
    return work_folder_move(entry->draft, entry->tree, error) ? entry->tree : NULL;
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

const char *cache_archive(WorkFolder *work, const char *blob, GError **error)
{
    if (!blob_name_is_valid(blob)) {
        error_set(error, ERROR_FAILED, "the task names a malformed blob");
        return NULL;
    }
    Entry entry;
    if (entry_find(work, blob, &entry)) {
        return entry.tree;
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
    const char *layer = cache_archive(work, blob, error);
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

const char *source_key(const WorkFolder *work, const Pb__Source *source)
{
    g_autoptr(GString) description = g_string_new(NULL);
    g_string_printf(description, "source %s %s ", source->tree, source->changes ?: "");
    g_string_append_len(description, (const char *)source->deleted.data, source->deleted.len);
    return work_folder_key(work, description);
}

const char *cache_source(WorkFolder *work, const Pb__Source *source, GError **error)
{
    /* Asked for even on a hit, which keeps the base in the cache for as long as it is in use. */
    const char *base = cache_archive(work, source->tree, error);
    if (base == NULL || (source->changes == NULL && source->deleted.len == 0)) {
        return base;
    }
    Entry entry;
    if (entry_find(work, source_key(work, source), &entry)) {
        return entry.tree;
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
    const char *archive = place != NULL ? cache_archive(work, fixture->blob, error) : NULL;
    if (archive == NULL) {
        return error_prefix(error, "fixture %s: ", fixture->name);
    }
    g_autofree char *parent = g_path_get_dirname(place);
    return files_remove(place, error) && files_make_folder(parent, 0755, error) &&
           lay_over(arena_path(work->arena, archive, "fixture"), place, error);
}

static const char *program_key(const WorkFolder *work, const Pb__Config *config,
                               const Pb__Program *program)
{
    const char *source = source_key(work, program->source);
    g_autoptr(GString) description = g_string_new(NULL);
    g_string_printf(description, "program %s %s %s", source, program->outputs, config->folder);
    for (size_t i = 0; i < config->benchmark->n_fixtures; i++) {
        const Pb__Fixture *fixture = config->benchmark->fixtures[i];
        g_string_append_printf(description, "\n%s %s", fixture->blob ?: "", fixture->name);
    }
    return work_folder_key(work, description);
}

static const char *assemble_program(WorkFolder *work, const Pb__Config *config,
                                    const Pb__Program *program, GError **error)
{
    Entry entry;
    if (entry_find(work, program_key(work, config, program), &entry)) {
        return entry.tree;
    }
    const char *source = cache_source(work, program->source, error);
    if (source == NULL || !lay_over(source, entry.draft, error) ||
        !lay_archive_over(work, program->outputs, entry.draft, error) ||
        !files_make_folder(arena_path(work->arena, entry.draft, config->folder), 0755, error)) {
        return NULL;
    }
    for (size_t i = 0; i < config->benchmark->n_fixtures; i++) {
        if (!place_fixture(work, config, config->benchmark->fixtures[i], entry.draft, error)) {
            return NULL;
        }
    }
    return entry_finish(&entry, error);
}

static bool mark_bulk(const char *tree, const char *blob, GError **error)
{
    g_autofree char *mark = g_canonicalize_filename("../" BULK_MARK, tree);
    return symlink(blob, mark) == 0 || errno == EEXIST ||
           error_set_errno(error, "cannot create %s", mark);
}

/* Passes on `tree`, which holds the outputs, after marking it if they are large. */
static const char *marked(const char *tree, const char *outputs, const char *blob, GError **error)
{
    g_autoptr(GPtrArray) bulk = tree != NULL ? bulk_list(outputs) : NULL;
    return bulk == NULL || bulk->len == 0 || mark_bulk(tree, blob, error) ? tree : NULL;
}

const char *cache_outputs(WorkFolder *work, const Pb__Program *program, GError **error)
{
    const char *outputs = cache_archive(work, program->outputs, error);
    return marked(outputs, outputs, program->outputs, error);
}

const char *cache_program(WorkFolder *work, const Pb__Config *config, const Pb__Program *program,
                          GError **error)
{
    const char *outputs = cache_outputs(work, program, error);
    const char *tree = outputs != NULL ? assemble_program(work, config, program, error) : NULL;
    return marked(tree, outputs, program->outputs, error);
}

/* Run folders get back what they lack when they are next used. */
static void remove_from_runs(const WorkFolder *work, const char *outputs)
{
    const char *runs = arena_path(work->arena, work->folder, "runs");
    g_auto(GStrv) slots = files_list(runs, NULL);
    g_autoptr(GPtrArray) bulk = bulk_list(outputs);
    for (char **slot = slots; slot != NULL && *slot != NULL; slot++) {
        for (unsigned i = 0; i < bulk->len; i++) {
            g_autofree char *name = g_build_filename(*slot, "tree", bulk->pdata[i], NULL);
            g_autofree char *path = path_within(runs, name, NULL);
            if (path != NULL) {
                files_remove(path, NULL);
            }
        }
    }
}

void cache_shed(const WorkFolder *work, GPtrArray *needed)
{
    const char *cache = arena_path(work->arena, work->folder, "cache");
    const char *doomed = arena_path(work->arena, work->tmp, "doomed");
    g_auto(GStrv) keys = files_list(cache, NULL);
    for (char **key = keys; key != NULL && *key != NULL; key++) {
        const char *entry = arena_path(work->arena, cache, *key);
        g_autofree char *blob = g_file_read_link(arena_path(work->arena, entry, BULK_MARK), NULL);
        if (blob == NULL || g_ptr_array_find_with_equal_func(needed, blob, g_str_equal, NULL)) {
            continue;
        }
        if (g_str_equal(*key, blob)) {
            remove_from_runs(work, arena_path(work->arena, entry, "tree"));
        }
        if (work_folder_move(entry, doomed, NULL)) {
            files_remove(doomed, NULL);
        }
    }
}
