#include "tasks/build/builder.h"

#include "base/text/units.h"
#include "tasks/confinement.h"
#include "workspace/cache.h"
#include "workspace/changes.h"
#include "workspace/folder_copy.h"
#include "workspace/outputs.h"
#include "workspace/tune.h"
#include "workspace/workspace.h"

struct Builder {
    const Attempt *attempt;
    Recipe recipe;
    Workspace *workspace;
    char *folder; /* where the command runs */
    char *outputs;
    char *identity;
};

Recipe recipe_untouched(const Attempt *attempt)
{
    return (Recipe){
        .what = "build.command", .command = attempt->config->build->command, .env = attempt->env};
}

Builder *builder_new(const Attempt *attempt, Recipe recipe, GError **error)
{
    g_autofree char *kind = g_strjoin("\n", recipe.command, recipe.trained_on, NULL);
    Workspace *workspace = workspace_open(attempt->work, attempt->config, kind, recipe.env, error);
    if (workspace == NULL) {
        return NULL;
    }
    Arena *arena = attempt->arena;
    char *folder = g_build_filename(attempt->work->tree, attempt->config->folder, NULL);
    return arena_value(arena, Builder,
                       {attempt, recipe, workspace, .folder = arena_keep(arena, folder, g_free),
                        .outputs = arena_printf(arena, "%s/outputs", attempt->work->tmp)});
}

void builder_free(Builder *builder)
{
    workspace_close(builder->workspace);
    g_free(builder->identity);
}

static bool take_outputs(Builder *builder, const Pb__Source *source, GError **error)
{
    const Attempt *attempt = builder->attempt;
    const char *files = cache_source(attempt->work, source, error);
    if (files == NULL || !confinement_ensure(attempt->confinement, error) ||
        !outputs_collect(attempt->work, attempt_sandbox(attempt), attempt->config, files,
                         builder->outputs, error)) {
        return false;
    }
    g_free(builder->identity);
    builder->identity = outputs_identity(builder->outputs, error);
    return builder->identity != NULL;
}

static bool save(const Builder *builder, const Pb__Source *source, GError **error)
{
    return workspace_save(builder->workspace, source, builder->outputs, builder->identity, error);
}

/* Runs the command on the tree as it stands, and takes its outputs. */
static bool run_command(Builder *builder, const Pb__Source *source, GError **error)
{
    const Attempt *attempt = builder->attempt;
    Job job = {
        .line = builder->recipe.command,
        .folder = builder->folder,
        .env = builder->recipe.env,
        .timeout_ns = attempt->config->build->timeout_ns,
    };
    const uint64_t started_ns = units_now_ns();
    const bool built = files_make_folder(builder->folder, 0755, error) &&
                       confinement_enter(attempt->confinement, PB__ACTIVITY__BUILD, error) &&
                       attempt_require(attempt, builder->recipe.what, job, error);
    workspace_note_duration(builder->workspace, units_now_ns() - started_ns);
    return built && take_outputs(builder, source, error);
}

static bool place_profile(const Builder *builder, GError **error)
{
    g_autofree char *place =
        g_build_filename(builder->attempt->work->tree, TUNE_PROFILE_FOLDER, NULL);
    return builder->recipe.profile == NULL ||
           folder_copy(builder->recipe.profile, place, (CopyOptions){0}, error);
}

static bool build_clean(Builder *builder, const Pb__Source *source, GError **error)
{
    attempt_progress(builder->attempt, "building %.8s from scratch", source->commit);
    return workspace_check_out(builder->workspace, source, error) &&
           place_profile(builder, error) && run_command(builder, source, error) &&
           save(builder, source, error);
}

bool builder_has_state(const Builder *builder, const Pb__Source *source, const Pb__Source *saved)
{
    const char *identity = workspace_saved_identity(builder->workspace, saved);
    const char *before = cache_source(builder->attempt->work, saved, NULL);
    const char *after = cache_source(builder->attempt->work, source, NULL);
    return identity != NULL && before != NULL && after != NULL &&
           changes_are_none(changes_find(builder->attempt->arena, before, after));
}

bool builder_restore(Builder *builder, const Pb__Source *source, const Pb__Source *parent,
                     GError **error)
{
    const char *identity = workspace_saved_identity(builder->workspace, source);
    Built built;
    return (identity != NULL || builder_build(builder, source, parent, &built, error)) &&
           workspace_restore(builder->workspace, source, error);
}

/* Whether a failure could be due to the saved state, as with a command that starts `mkdir build`,
 * so that a clean build might succeed. */
static bool may_be_the_state(const GError *failure, const Changes *changes)
{
    return error_kind(failure) == ERROR_INPUT ||
           (g_error_matches(failure, TASK_FAILURE, PB__FAILURE__KIND__COMMAND) &&
            !changes_are_blamed(changes, failure->message));
}

/* Either builds on the parent's state, or sets `doubt` to why only a clean build will do. */
static bool build_on(Builder *builder, const Pb__Source *source, const Pb__Source *parent,
                     char **doubt, GError **error)
{
    WorkFolder *work = builder->attempt->work;
    const char *before = cache_source(work, parent, error);
    const char *after = before != NULL ? cache_source(work, source, error) : NULL;
    if (after == NULL || !builder_restore(builder, parent, NULL, error)) {
        return false;
    }
    const Changes *changes = changes_find(work->arena, before, after);
    if (changes_are_none(changes)) {
        attempt_log(builder->attempt, "# the build of %.8s serves as it is", parent->commit);
        return take_outputs(builder, source, error) && save(builder, source, error);
    }
    *doubt = changes_doubt(changes, work->tree);
    if (*doubt != NULL) {
        return true;
    }
    attempt_progress(builder->attempt, "building %.8s on top of %.8s", source->commit,
                     parent->commit);
    g_autoptr(GError) failure = NULL;
    if (!changes_apply(changes, work->tree, &failure) || !run_command(builder, source, &failure)) {
        if (may_be_the_state(failure, changes)) {
            *doubt = g_strdup("the incremental build failed");
            return true;
        }
        return error_pass_on(error, &failure);
    }
    const char *unchanged = workspace_saved_identity(builder->workspace, parent);
    *doubt = g_strcmp0(unchanged, builder->identity) == 0
                 ? g_strdup("the outputs stayed the same, so the build may have missed a change")
                 : changes_find_missed(changes, work->tree);
    return *doubt != NULL || save(builder, source, error);
}

bool builder_build(Builder *builder, const Pb__Source *source, const Pb__Source *parent,
                   Built *built, GError **error)
{
    g_autofree char *doubt = NULL;
    if (parent != NULL && !build_on(builder, source, parent, &doubt, error)) {
        return false;
    }
    if (doubt != NULL) {
        attempt_log(builder->attempt, "# a clean build is needed: %s", doubt);
    }
    bool clean = parent == NULL || doubt != NULL;
    if (clean && !build_clean(builder, source, error)) {
        return false;
    }
    *built = (Built){builder->outputs, builder->identity, clean,
                     workspace_saved_outputs(builder->workspace, source)};
    return true;
}
