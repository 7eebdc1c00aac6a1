#include "workspace/run_folder.h"

#include "workspace/build_use.h"
#include "workspace/cache.h"
#include "workspace/folder_copy.h"
#include "workspace/launch.h"
#include "workspace/outputs.h"
#include "workspace/paths.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WHITE_SPACE " \t\n"
#define PERF_MAP_PREFIX "/tmp/perf-"

struct RunFolder {
    WorkFolder *work;
    const Pb__Config *config;
    const Pb__Program *program;
    Fd build_use; /* a watch, during the first run */
    RunPlace place;
    const char *pristine;
    const char *layout;   /* or NULL */
    GHashTable *replaced; /* the paths in `pristine` that it replaces, which need no copy */
    char *parked;         /* the stage's contents between runs */
    char *reset_stamp;    /* a file whose time is that of the last reset */
    Inventory *inventory; /* NULL before the first reset */
    bool staged;
};

static GStrv find_libraries(WorkFolder *work, const Pb__Program *program, GError **error)
{
    const char *outputs = cache_archive(work, program->outputs, error);
    if (outputs == NULL) {
        return NULL;
    }
    g_autoptr(GPtrArray) names = outputs_libraries(outputs);
    GStrv paths = arena_array(work->arena, char *, names->len + 1);
    for (unsigned i = 0; i < names->len; i++) {
        paths[i] = arena_path(work->arena, work->tree, names->pdata[i]);
    }
    return paths;
}

static GStrv put_libraries_first(GStrv env, char *const *libraries)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_null_terminated(0, g_free, true);
    for (; *libraries != NULL; libraries++) {
        g_autofree char *folder = g_path_get_dirname(*libraries);
        if (!g_ptr_array_find_with_equal_func(folders, folder, g_str_equal, NULL)) {
            g_ptr_array_add(folders, g_steal_pointer(&folder));
        }
    }
    if (folders->len == 0) {
        return env;
    }
    const char *others = g_environ_getenv(env, "LD_LIBRARY_PATH");
    if (others != NULL && *others != '\0') {
        g_ptr_array_add(folders, g_strdup(others));
    }
    g_autofree char *list = g_strjoinv(":", (char **)folders->pdata);
    return g_environ_setenv(env, "LD_LIBRARY_PATH", list, true);
}

static GStrv run_environment(const RunFolder *run, char *const *base)
{
    g_autofree char *tmp = g_build_filename(run->work->stage, "tmp", NULL);
    GStrv env = g_environ_setenv(g_strdupv((char **)base), "TMPDIR", tmp, true);
    const Pb__Benchmark *benchmark = run->config->benchmark;
    for (size_t i = 0; i < benchmark->n_env; i++) {
        env = g_environ_setenv(env, benchmark->env[i]->name, benchmark->env[i]->value, true);
    }
    return put_libraries_first(env, run->place.libraries);
}

RunFolder *run_folder_new(WorkFolder *work, const Pb__Config *config, const Pb__Program *program,
                          char *const *env, unsigned slot, GError **error)
{
    Arena *arena = work->arena;
    RunFolder *run = arena_value(
        arena, RunFolder, {.work = work, .config = config, .program = program, .build_use = -1});
    run->parked = arena_printf(arena, "%s/runs/%u", work->folder, slot);
    run->reset_stamp = arena_printf(arena, "%s.reset", run->parked);
    const char *typed = config->build->binary;
    g_autofree char *binary = *typed != '\0' ? config_path(config, typed, error) : g_strdup("");
    run->pristine = binary != NULL ? cache_program(work, config, program, error) : NULL;
    run->place.libraries = run->pristine != NULL ? find_libraries(work, program, error) : NULL;
    if (run->place.libraries == NULL) {
        return NULL;
    }
    run->place.binary = *typed != '\0' ? arena_path(arena, work->tree, binary) : "";
    run->place.folder = arena_path(arena, work->tree, config->folder);
    run->place.env = arena_keep(arena, run_environment(run, env), (GDestroyNotify)g_strfreev);
    g_auto(TuningSet) set = {0};
    if (!tuning_set_load(arena_path(arena, run->pristine, config->folder), &set, error)) {
        return NULL;
    }
    run->place.variables =
        arena_keep(arena, tuning_set_variables(&set, run->place.env), (GDestroyNotify)g_strfreev);
    return run;
}

void run_folder_free(RunFolder *run)
{
    run_folder_leave(run, NULL);
    port_clear(&run->place.port);
    fd_close(&run->build_use);
    g_clear_pointer(&run->inventory, inventory_free);
}

const RunPlace *run_folder_place(const RunFolder *run)
{
    return &run->place;
}

static bool clear_beside_tree(const WorkFolder *work, GError **error)
{
    g_auto(GStrv) names = files_list(work->stage, error);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(work->stage, *name, NULL);
        if (strcmp(path, work->tree) != 0 && !files_remove(path, error)) {
            return false;
        }
    }
    g_autofree char *tmp = g_build_filename(work->stage, "tmp", NULL);
    return names != NULL && files_make_folder(tmp, 0700, error);
}

/* Where a copy's pages happen to lie in memory makes it a little faster or slower for as long as
 * it exists. A new copy for each run turns that bias into noise. */
static bool recopy(const RunFolder *run, const char *copy, GError **error)
{
    struct stat status;
    if (lstat(copy, &status) != 0) {
        return true;
    }
    g_autofree char *original = g_strconcat(run->pristine, copy + strlen(run->work->tree), NULL);
    return files_remove(copy, error) &&
           folder_copy(original, copy, (CopyOptions){.except = run->replaced}, error);
}

static bool recopy_code(const RunFolder *run, GError **error)
{
    for (char **library = run->place.libraries; *library != NULL; library++) {
        if (!recopy(run, *library, error)) {
            return false;
        }
    }
    return recopy(run, run->place.binary, error);
}

void run_folder_set_layout(RunFolder *run, const char *folder)
{
    run->layout = folder;
    Arena *arena = run->work->arena;
    run->replaced = arena_table(arena, g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (guint i = 0; i < names->len; i++) {
        g_hash_table_add(run->replaced, arena_path(arena, run->pristine, names->pdata[i]));
    }
}

static bool place_layout(const RunFolder *run, GError **error)
{
    const CopyOptions options = {.overlay = true, .distrust_after_ns = 1};
    return run->layout == NULL || folder_copy(run->layout, run->work->tree, options, error);
}

/* A run may be meant to update a fixture in place. */
static bool is_fixture(const Pb__Config *config, const char *name)
{
    for (size_t i = 0; i < config->benchmark->n_fixtures; i++) {
        g_autofree char *fixture = config_path(config, config->benchmark->fixtures[i]->name, NULL);
        if (fixture != NULL && g_str_has_prefix(name, fixture) &&
            (name[strlen(fixture)] == '\0' || name[strlen(fixture)] == '/')) {
            return true;
        }
    }
    return false;
}

static bool remove_behavior_files(const RunFolder *run, GError **error)
{
    const Pb__Behavior *behavior = run->config->behavior;
    for (size_t i = 0; i < behavior->n_files; i++) {
        g_autofree char *name = config_path(run->config, behavior->files[i], error);
        g_autofree char *path = name != NULL ? path_within(run->work->tree, name, error) : NULL;
        if (path == NULL) {
            return error_prefix(error, "behavior.files: ");
        }
        if (!is_fixture(run->config, name) && !files_remove(path, error)) {
            return false;
        }
    }
    return true;
}

static bool reset_tree(RunFolder *run, GError **error)
{
    const char *tree = run->work->tree;
    struct stat stamp;
    const CopyOptions options = {
        .flush = true,
        .except = run->replaced,
        .distrust_after_ns = stat(run->reset_stamp, &stamp) == 0 ? timespec_ns(stamp.st_mtim) : 1,
    };
    g_autoptr(Inventory) inventory = g_steal_pointer(&run->inventory);
    if (inventory == NULL) {
        inventory =
            folder_copy(run->pristine, tree, options, error) ? inventory_take(tree, error) : NULL;
    } else if (!inventory_restore(inventory, run->pristine, tree, options, error)) {
        return false;
    }
    run->inventory = g_steal_pointer(&inventory);
    return run->inventory != NULL;
}

bool run_folder_return(RunFolder *run, GError **error)
{
    run->staged = work_folder_move(run->parked, run->work->stage, error);
    return run->staged;
}

bool run_folder_enter(RunFolder *run, GError **error)
{
    if (!run_folder_leave(run, error) || !files_make_folder(run->parked, 0755, error) ||
        !run_folder_return(run, error)) {
        return false;
    }
    const bool is_first = run->inventory == NULL;
    if (!clear_beside_tree(run->work, error) || !reset_tree(run, error) ||
        !recopy_code(run, error) || !place_layout(run, error) ||
        !remove_behavior_files(run, error) ||
        (run->config->benchmark->service != NULL && !port_renew(&run->place.port, error))) {
        return false;
    }
    if (is_first && !launch_prove(run->pristine, run->place.binary, run->place.env, error)) {
        return false;
    }
    fd_close(&run->build_use);
    run->build_use = is_first ? build_use_watch(run->work, run->config, run->program) : -1;
    return work_folder_touch(run->reset_stamp) || files_write(run->reset_stamp, "", 0, 0644, error);
}

bool run_folder_leave(RunFolder *run, GError **error)
{
    if (!run->staged) {
        return true;
    }
    run->staged = false;
    return g_file_test(run->work->stage, G_FILE_TEST_IS_SYMLINK)
               ? files_remove(run->work->stage, error)
               : work_folder_move(run->work->stage, run->parked, error);
}

char *run_folder_launcher(const RunFolder *run, const char *program)
{
    /* If it cannot be written, run_folder_check_launch finds that it was not used. */
    char *launcher = launch_is_tuned(run->pristine)
                         ? launch_write(run->work, run->work->tree, program, NULL)
                         : NULL;
    return launcher != NULL ? launcher : g_strdup(program);
}

bool run_folder_check_launch(RunFolder *run, GError **error)
{
    if (!build_use_check(&run->build_use, run->config, error)) {
        return false;
    }
    return !launch_is_tuned(run->pristine) || launch_was_used(run->work) ||
           error_set(error, ERROR_INPUT,
                     "the run never started {binary}, so the preload and variables of " TUNING_FILE
                     " did not load; start the program as {binary}");
}

/* Renames each step with white space from the stage to `path`, and leaves a link in its place. */
static bool rename_steps(const RunFolder *run, const char *path, GError **error)
{
    g_autofree char *stage = realpath(run->work->stage, NULL);
    while (true) {
        g_autofree char *step = realpath(path, NULL);
        char *space = step != NULL && stage != NULL && files_is_within(step, stage)
                          ? strpbrk(step + strlen(stage), WHITE_SPACE)
                          : NULL;
        if (space == NULL) {
            return true;
        }
        *strchrnul(space, '/') = '\0';
        g_autoptr(GString) renamed = g_string_new(step);
        g_strdelimit(renamed->str + (space - step), WHITE_SPACE, '_');
        while (g_file_test(renamed->str, G_FILE_TEST_EXISTS)) {
            g_string_append_c(renamed, '_');
        }
        if (rename(step, renamed->str) != 0 || symlink(strrchr(renamed->str, '/') + 1, step) != 0) {
            return error_set_errno(error, "cannot rename %s", step);
        }
    }
}

bool run_folder_suit_profilers(RunFolder *run, const Sandbox *sandbox, GError **error)
{
    g_autofree char *stage = sandbox_translate(sandbox, run->work->stage);
    if ((strpbrk(stage, WHITE_SPACE) != NULL || g_str_has_prefix(stage, PERF_MAP_PREFIX)) &&
        !work_folder_relocate_stage(run->work, run->parked, error)) {
        return false;
    }
    for (char **library = run->place.libraries; *library != NULL; library++) {
        if (!rename_steps(run, *library, error)) {
            return false;
        }
    }
    return rename_steps(run, run->place.binary, error);
}
