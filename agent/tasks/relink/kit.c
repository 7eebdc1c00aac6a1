/* In a kit's folder, hashes/NAME holds each file's hash, and links/HASH/ is what link.sh left of
 * the link that made it. Going by the hash finds a file that the build has copied or stripped. */
#include "tasks/relink/kit.h"

#include "tasks/build/tuned.h"
#include "tasks/confinement.h"
#include "tasks/relink/shift.h"
#include "workspace/cache.h"
#include "workspace/changes.h"
#include "workspace/folder_copy.h"
#include "workspace/outputs.h"
#include "workspace/paths.h"
#include "workspace/shims.h"

#include <limits.h>

enum {
    KEPT_KITS = 2, /* the best commit's serves the next trial */
};

/* One build being repeated. */
typedef struct {
    const Attempt *attempt;
    const char *files; /* the commit's */
    const char *links; /* on the stage */
    const char *outputs;
    Job job;
} Recording;

static bool collect_outputs(const Recording *recording, GError **error)
{
    const Attempt *attempt = recording->attempt;
    return confinement_ensure(attempt->confinement, error) &&
           outputs_collect(attempt->work, attempt_sandbox(attempt), attempt->config,
                           recording->files, recording->outputs, error);
}

/* Removes the linked outputs and their copies, so that the build has only to link them. */
static bool remove_linked(const Recording *recording, GError **error)
{
    const WorkFolder *work = recording->attempt->work;
    g_autoptr(GHashTable) outputs = outputs_code(recording->outputs);
    g_autoptr(GHashTable) all = outputs_code(work->tree);
    g_autoptr(GList) hashes = g_hash_table_get_values(outputs);
    GHashTableIter each;
    g_hash_table_iter_init(&each, all);
    for (void *name, *hash; g_hash_table_iter_next(&each, &name, &hash);) {
        if (g_list_find_custom(hashes, hash, (GCompareFunc)g_strcmp0) != NULL &&
            !changes_entry_is_same(recording->files, work->tree, name, 0) &&
            !files_remove(arena_path(work->arena, work->tree, name), error)) {
            return false;
        }
    }
    return true;
}

/* Leaves the commit's files on the stage, and the profile that they were built with. */
static bool check_out(const Recording *recording, GError **error)
{
    const WorkFolder *work = recording->attempt->work;
    const char *profile = arena_path(work->arena, work->tree, TUNE_PROFILE_FOLDER);
    const char *aside = arena_path(work->arena, work->tmp, TUNE_PROFILE_FOLDER);
    const bool has_profile = g_file_test(profile, G_FILE_TEST_EXISTS);
    return (!has_profile || work_folder_move(profile, aside, error)) &&
           files_remove(work->tree, error) && files_remove(recording->links, error) &&
           folder_copy(recording->files, work->tree, (CopyOptions){0}, error) &&
           (!has_profile || work_folder_move(aside, profile, error));
}

static bool run_build(const Recording *recording, GError **error)
{
    const Attempt *attempt = recording->attempt;
    return files_make_folder(recording->links, 0755, error) &&
           confinement_enter(attempt->confinement, PB__ACTIVITY__BUILD, error) &&
           attempt_require(attempt, "build.command", recording->job, error) &&
           collect_outputs(recording, error);
}

/* A command that starts with `mkdir build` cannot go on from its own state. */
static bool repeat_build(const Recording *recording, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!collect_outputs(recording, error) || !remove_linked(recording, error)) {
        return false;
    }
    if (run_build(recording, &failure)) {
        return true;
    }
    if (error_kind(failure) != ERROR_INPUT &&
        !g_error_matches(failure, TASK_FAILURE, PB__FAILURE__KIND__COMMAND)) {
        return error_pass_on(error, &failure);
    }
    attempt_log(recording->attempt, "# that needs a clean build");
    return check_out(recording, error) && run_build(recording, error);
}

/* What a link made, as a path below `root`. NULL if that was not on the stage. */
static const char *output_of(Arena *arena, const char *link, const char *root)
{
    g_autoptr(GBytes) note = files_read(arena_path(arena, link, "output"), PATH_MAX, NULL);
    char *name = note != NULL ? arena_text(arena, g_bytes_get_data(note, NULL)) : NULL;
    return name != NULL ? arena_keep(arena, path_within(root, g_strchomp(name), NULL), g_free)
                        : NULL;
}

/* As a true copy, since later builds may write to the files that link.sh has hard-linked. */
static bool keep_link(Arena *arena, const char *link, GList *wanted, const char *draft,
                      GError **error)
{
    const char *output = output_of(arena, link, arena_path(arena, link, "files"));
    g_autofree char *hash = output != NULL ? outputs_code_hash(output) : NULL;
    return g_list_find_custom(wanted, hash, (GCompareFunc)g_strcmp0) == NULL ||
           (files_remove(output, error) &&
            folder_copy(link, arena_printf(arena, "%s/links/%s", draft, hash), (CopyOptions){0},
                        error));
}

static bool assemble(const Recording *recording, const char *draft, GError **error)
{
    Arena *arena = recording->attempt->arena;
    g_autoptr(GHashTable) code = outputs_code(recording->outputs);
    g_autoptr(GList) wanted = g_hash_table_get_values(code);
    g_auto(GStrv) links = files_list(recording->links, error);
    bool done = links != NULL && files_make_folder(draft, 0755, error);
    for (char **link = links; done && *link != NULL; link++) {
        done = keep_link(arena, arena_path(arena, recording->links, *link), wanted, draft, error);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, code);
    for (void *name, *hash; done && g_hash_table_iter_next(&each, &name, &hash);) {
        const char *path = arena_printf(arena, "%s/hashes/%s", draft, (const char *)name);
        g_autofree char *parent = g_path_get_dirname(path);
        done = files_make_folder(parent, 0755, error) &&
               g_file_set_contents_full(path, hash, -1, G_FILE_SET_CONTENTS_NONE, 0644, error);
    }
    return done;
}

static bool record(const Attempt *attempt, const Pb__Source *source, const Pb__Training *training,
                   const char *folder, GError **error)
{
    WorkFolder *work = attempt->work;
    Arena *arena = attempt->arena;
    const TunedOrder order = {.recipe = recipe_untouched(attempt),
                              .source = source,
                              .training = training,
                              .may_restore = true};
    g_auto(Tuned) tuned = {0};
    if (!tuned_open(attempt, order, &tuned, error) ||
        !builder_restore(tuned.builder, source, NULL, error)) {
        return false;
    }
    attempt_progress(attempt, "noting how %.8s is linked", source->commit);
    const char *links = arena_path(arena, work->stage, "links");
    const char *draft = arena_path(arena, work->tmp, "kit");
    g_auto(GStrv) env = link_environment(work, links, tuned.env);
    const Recording recording = {
        attempt, cache_source(work, source, error), links, arena_path(arena, work->tmp, "linked"),
        (Job){.line = order.recipe.command,
              .folder = arena_path(arena, work->tree, attempt->config->folder),
              .env = env,
              .timeout_ns = attempt->config->build->timeout_ns}};
    const bool done = recording.files != NULL && repeat_build(&recording, error) &&
                      assemble(&recording, draft, error) && work_folder_move(draft, folder, error);
    confinement_leave(attempt->confinement);
    files_remove(links, NULL);
    return done;
}

static bool fail_unlinked(const char *name, GError **error)
{
    return error_set(error, ERROR_INPUT,
                     "%s is not linked through gcc, clang or rustc, or is changed afterward", name);
}

const Kit *kit_open(const Attempt *attempt, const Pb__Program *program,
                    const Pb__Training *training, GError **error)
{
    const WorkFolder *work = attempt->work;
    Arena *arena = attempt->arena;
    g_autoptr(GString) description = g_string_new(program->outputs);
    g_string_append(description, source_key(work, program->source));
    const char *all = arena_path(arena, work->folder, "kits");
    const char *folder = arena_path(arena, all, work_folder_key(work, description));
    if (!work_folder_touch(folder) && !record(attempt, program->source, training, folder, error)) {
        return NULL;
    }
    work_folder_touch(folder);
    work_folder_prune(all, KEPT_KITS);
    const char *hashes = arena_path(arena, folder, "hashes");
    const Kit *kit = arena_value(
        arena, Kit,
        {folder, arena_keep(arena, tree_list(hashes), (GDestroyNotify)g_ptr_array_unref),
         arena_table(arena, g_str_hash, g_str_equal)});
    for (guint i = 0; i < kit->names->len; i++) {
        char *hash = NULL;
        if (!g_file_get_contents(arena_path(arena, hashes, kit->names->pdata[i]), &hash, NULL,
                                 error)) {
            return NULL;
        }
        g_hash_table_insert(kit->hashes, kit->names->pdata[i], arena_keep(arena, hash, g_free));
    }
    const bool has_links = g_file_test(arena_path(arena, folder, "links"), G_FILE_TEST_EXISTS);
    return has_links || kit->names->len == 0 || fail_unlinked(kit->names->pdata[0], error) ? kit
                                                                                           : NULL;
}

/* Replaces the file, which is a hard link into the kit. */
static bool shift_in_place(const char *path, uint64_t seed, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
        return true;
    }
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    g_autoptr(GBytes) plain = file != NULL ? g_mapped_file_get_bytes(file) : NULL;
    g_autoptr(GBytes) shifted = plain != NULL ? shift_file(plain, seed) : NULL;
    if (shifted == NULL) {
        return file != NULL;
    }
    return files_remove(path, error) &&
           g_file_set_contents_full(path, g_bytes_get_data(shifted, NULL),
                                    (gssize)g_bytes_get_size(shifted), G_FILE_SET_CONTENTS_NONE,
                                    0644, error);
}

static bool set_stage(const WorkFolder *work, const char *files, uint64_t seed, GError **error)
{
    if (!folder_copy(files, work->stage, (CopyOptions){.share = files}, error)) {
        return false;
    }
    g_autoptr(GPtrArray) names = tree_list(work->stage);
    for (guint i = 0; seed != 0 && i < names->len; i++) {
        g_autofree char *path = g_build_filename(work->stage, names->pdata[i], NULL);
        if (!shift_in_place(path, seed, error)) {
            return false;
        }
    }
    return true;
}

const char *kit_link(const Attempt *attempt, const Kit *kit, const char *name, uint64_t seed,
                     GError **error)
{
    const WorkFolder *work = attempt->work;
    Arena *arena = attempt->arena;
    const char *link = arena_printf(arena, "%s/links/%s", kit->folder,
                                    (const char *)g_hash_table_lookup(kit->hashes, name));
    if (!g_file_test(link, G_FILE_TEST_IS_DIR)) {
        fail_unlinked(name, error);
        return NULL;
    }
    const Job job = {.argv = (const char *[]){"sh", "relink.sh", NULL},
                     .folder = work->stage,
                     .env = attempt->env,
                     .timeout_ns = attempt->config->build->timeout_ns};
    if (!set_stage(work, arena_path(arena, link, "files"), seed, error) ||
        !attempt_require(attempt, arena_printf(arena, "the link of %s", name), job, error)) {
        return NULL;
    }
    const char *output = output_of(arena, link, work->stage);
    return output != NULL || fail_unlinked(name, error) ? output : NULL;
}
