#include "tasks/build/bolt.h"

#include "run/process/shell_line.h"
#include "tasks/confinement.h"
#include "workspace/folder_copy.h"
#include "workspace/outputs.h"
#include "workspace/paths.h"

#include <stdlib.h>

enum {
    /* Earlier ones can break the computed gotos of a position-independent program. */
    OLDEST_VERSION = 21,
    NEWEST_NAME = 40,
    KEPT_PROGRAMS = 8,
};

/* By its real path, from which it finds its runtime library. */
static const char *find_named(const Attempt *attempt, const char *name)
{
    g_autofree char *found = shell_find_program(name, attempt->work->tmp, attempt->env);
    g_autofree char *real = found != NULL ? realpath(found, NULL) : NULL;
    g_autofree char *version =
        real != NULL ? training_ask(attempt, real, "--version", "LLVM version (\\d+)") : NULL;
    return g_ascii_strtoull(version ?: "0", NULL, 10) >= OLDEST_VERSION
               ? arena_text(attempt->arena, real)
               : NULL;
}

const char *bolt_find(const Attempt *attempt, GError **error)
{
    const char *tool = find_named(attempt, "llvm-bolt");
    for (int version = NEWEST_NAME; tool == NULL && version >= OLDEST_VERSION; version--) {
        tool = find_named(attempt, arena_printf(attempt->arena, "llvm-bolt-%d", version));
    }
    if (tool == NULL) {
        error_set(error, ERROR_INPUT,
                  "BOLT needs llvm-bolt %d or later on the build host (packages bolt-22 and "
                  "libbolt-22-dev)",
                  OLDEST_VERSION);
    }
    return tool;
}

bool bolt_is_ordered(const TunedOrder *order, const Tuned *tuned)
{
    return order->phase == TUNE_MEASURED && tuning_set_find(&tuned->set, TUNING_BOLT) != NULL;
}

static const char *quote(const Attempt *attempt, const char *word)
{
    return arena_keep(attempt->arena, g_shell_quote(word), g_free);
}

static bool run_in(const Attempt *attempt, const char *folder, const char *line, GError **error)
{
    const Job job = {.line = line,
                     .folder = folder,
                     .env = attempt->env,
                     .timeout_ns = attempt->config->build->timeout_ns};
    return confinement_enter(attempt->confinement, PB__ACTIVITY__BUILD, error) &&
           attempt_require(attempt, "llvm-bolt", job, error);
}

static bool replace(const char *path, const char *by, GError **error)
{
    return files_remove(path, error) && folder_copy(by, path, (CopyOptions){0}, error);
}

/* Makes `result` from `binary`, which is among the `outputs` and is left instrumented. */
static bool optimize(const Attempt *attempt, const TunedOrder *order, const char *outputs,
                     const char *binary, const char *result, GError **error)
{
    Arena *arena = attempt->arena;
    const char *found = bolt_find(attempt, error);
    if (found == NULL) {
        return false;
    }
    g_autofree char *tools = g_path_get_dirname(found);
    g_autofree char *counts = tune_training_folder(attempt->work);
    const char *folder = arena_path(arena, attempt->work->tmp, "bolt");
    const char *instrumenting =
        arena_printf(arena, "%s plain -o counting " BOLT_INSTRUMENTING "%s/bolt",
                     quote(attempt, found), quote(attempt, counts));
    const char *optimizing = arena_printf(
        arena, "%s %s/bolt* >counts && %s plain -o optimized " BOLT_OPTIMIZING "counts",
        quote(attempt, arena_path(arena, tools, "merge-fdata")), quote(attempt, counts),
        quote(attempt, found));
    return files_make_folder(folder, 0755, error) &&
           replace(arena_path(arena, folder, "plain"), binary, error) &&
           run_in(attempt, folder, instrumenting, error) &&
           replace(binary, arena_path(arena, folder, "counting"), error) &&
           training_run(attempt, order, outputs, error) &&
           run_in(attempt, folder, optimizing, error) &&
           work_folder_move(arena_path(arena, folder, "optimized"), result, error);
}

const char *bolt_rewrite(const Attempt *attempt, const TunedOrder *order, Tuned *tuned,
                         Built *built, GError **error)
{
    Arena *arena = attempt->arena;
    g_autofree char *name = config_path(attempt->config, attempt->config->build->binary, NULL);
    g_autofree char *named = g_build_filename(built->outputs, name, NULL);
    g_autofree char *binary = realpath(named, NULL);
    g_autofree char *top = realpath(built->outputs, NULL);
    g_autofree char *code = binary != NULL ? outputs_code_hash(binary) : NULL;
    if (code == NULL || !files_is_within(binary, top)) {
        error_set(error, ERROR_INPUT, "BOLT needs a build.binary that the build has compiled");
        return NULL;
    }
    /* So that the tests get the very program that is measured. */
    g_autoptr(GString) description = g_string_new(built->identity);
    g_string_append(description, training_describe(attempt));
    const char *kept = arena_path(arena, attempt->work->folder, "bolted");
    const char *result = arena_path(arena, kept, work_folder_key(attempt->work, description));
    g_clear_pointer(&tuned->builder, builder_free);
    *built = (Built){.outputs = built->outputs, .clean = built->clean};
    if ((!work_folder_touch(result) &&
         (!files_make_folder(kept, 0755, error) ||
          !optimize(attempt, order, built->outputs, binary, result, error))) ||
        !replace(binary, result, error)) {
        return NULL;
    }
    work_folder_prune(kept, KEPT_PROGRAMS);
    built->identity = arena_keep(arena, outputs_identity(built->outputs, error), g_free);
    return built->identity != NULL ? result : NULL;
}
