#include "project/proposer/workbench.h"

#include "blob/archive.h"
#include "project/git/checkout.h"

#include <string.h>

static const char *inside(const Workbench *workbench, const char *name)
{
    return arena_printf(workbench->arena, "%s/%s", workbench->folder, name);
}

/* A client that was killed leaves its workbench, with whatever was built in it. */
static void remove_abandoned(const char *parent)
{
    g_auto(GStrv) names = files_list(parent, NULL);
    for (char **name = names; names != NULL && *name != NULL; name++) {
        g_autofree char *folder = g_build_filename(parent, *name, NULL);
        if (scratch_is_abandoned(folder)) {
            files_remove(folder, NULL);
        }
    }
}

static bool make_mirror(Workbench *workbench, const WorkbenchOptions *options, GError **error)
{
    const char *folder = inside(workbench, "mirror.git");
    const char *pack_path = inside(workbench, "baseline.pack");
    if (!checkout_export_pack(options->repository, options->baseline, pack_path, error)) {
        return false;
    }
    g_autofree char *pack = blob_store_put_file(options->blobs, pack_path, error);
    if (pack == NULL || !files_remove(pack_path, error) ||
        !mirror_create(folder, options->baseline, options->blobs, pack, error)) {
        return false;
    }
    workbench->mirror = arena_keep(workbench->arena, mirror_open(folder, options->baseline, error),
                                   (GDestroyNotify)mirror_free);
    return workbench->mirror != NULL &&
           mirror_import(workbench->mirror, options->blobs, options->pack, error);
}

/* As an agent gets them: the baseline's, with submodule and LFS contents, under the changes. */
static bool write_files(const Workbench *workbench, const WorkbenchOptions *options, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GBytes) deleted = NULL;
    g_autofree char *changes =
        mirror_export_changes(workbench->mirror, options->commit, options->blobs, &deleted, error);
    if (changes == NULL || !checkout_export_files(options->repository, options->baseline,
                                                  workbench->top, warnings, error)) {
        return false;
    }
    gsize length = 0;
    const char *paths = g_bytes_get_data(deleted, &length);
    for (gsize at = 0; at < length; at += strlen(paths + at) + 1) {
        if (!files_remove(arena_printf(workbench->arena, "%s/%s", workbench->top, paths + at),
                          error)) {
            return false;
        }
    }
    return blob_unpack_received(options->blobs, changes, workbench->top, error);
}

/* A submodule's files count as plain ones here, so that an edit to them is seen, and refused by
 * name. */
static bool note_files(Workbench *workbench, const char *commit, GError **error)
{
    Git *observer =
        arena_keep(workbench->arena, git_with_index(workbench->mirror->git, workbench->folder),
                   (GDestroyNotify)git_free);
    git_set_work_tree(observer, workbench->top);
    workbench->observer = observer;
    g_autoptr(GArray) entries = git_list_tree(observer, commit, error);
    if (entries == NULL || !git_run(observer, ARGV("read-tree", commit), NULL, error)) {
        return false;
    }
    for (guint i = 0; i < entries->len; i++) {
        const GitEntry *entry = &g_array_index(entries, GitEntry, i);
        if (entry->mode == GIT_MODE_SUBMODULE &&
            !git_run(observer, ARGV("update-index", "--force-remove", "--", entry->path), NULL,
                     error)) {
            return false;
        }
    }
    if (git_run(observer, ARGV("-c", "core.fsync=none", "add", "--all", "--force"), NULL, error)) {
        workbench->before = arena_keep(workbench->arena,
                                       git_text(observer, ARGV("write-tree"), NULL, error), g_free);
    }
    return workbench->before != NULL;
}

/* Coding agents expect a repository, and some commit. It borrows the mirror's objects. */
static bool make_repository(const Workbench *workbench, const WorkbenchOptions *options,
                            GError **error)
{
    Arena *arena = workbench->arena;
    const char *folder = arena_printf(arena, "%s/.git", workbench->top);
    const char *objects = arena_printf(arena, "%s/objects\n", workbench->mirror->folder);
    const char *shallow = arena_printf(arena, "%s\n", options->baseline);
    g_autofree char *format =
        git_text(workbench->mirror->git, ARGV("rev-parse", "--show-object-format"), NULL, error);
    g_autoptr(Git) git = git_open_isolated(folder);
    git_set_work_tree(git, workbench->top);
    return format != NULL &&
           git_run(git,
                   ARGV("init", "--quiet", "--template=", "--initial-branch=proposal",
                        "--object-format", format),
                   NULL, error) &&
           files_write(arena_printf(arena, "%s/objects/info/alternates", folder), objects,
                       strlen(objects), 0644, error) &&
           files_write(arena_printf(arena, "%s/shallow", folder), shallow, strlen(shallow), 0644,
                       error) &&
           git_run(git, ARGV("config", "user.name", "Proposer"), NULL, error) &&
           git_run(git, ARGV("config", "user.email", "proposer@localhost"), NULL, error) &&
           git_run(git, ARGV("reset", options->commit, "--"), NULL, error);
}

Workbench *workbench_new(const WorkbenchOptions *options, GError **error)
{
    remove_abandoned(options->parent);
    Arena *arena = arena_new();
    g_autoptr(Workbench) workbench = arena_value(arena, Workbench, {.arena = arena});
    workbench->folder =
        arena_keep(arena, scratch_new(options->parent, error), (GDestroyNotify)scratch_free);
    if (workbench->folder == NULL) {
        return NULL;
    }
    g_autofree char *name = g_path_get_basename(options->repository);
    workbench->top = arena_printf(workbench->arena, "%s/copy/%s", workbench->folder, name);
    return make_mirror(workbench, options, error) && write_files(workbench, options, error) &&
                   note_files(workbench, options->commit, error) &&
                   make_repository(workbench, options, error)
               ? g_steal_pointer(&workbench)
               : NULL;
}

void workbench_free(Workbench *workbench)
{
    arena_free(workbench->arena);
}
