/* The build task: the measurement build or the trace build of one commit. */
#include "blob/archive.h"
#include "capture/profilers/hooks.h"
#include "profile/sources.h"
#include "run/toolchain.h"
#include "tasks/build/remarks.h"
#include "tasks/build/tuned.h"
#include "workspace/launch.h"
#include "workspace/outputs.h"
#include "workspace/paths.h"
#include "workspace/shims.h"

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_source(blobs, task->build->source);
    blobs_add_source(blobs, task->build->parent);
    tuned_list_inputs(task->config, task->build->training, blobs);
}

static const char *binary_in(const Attempt *attempt, const char *outputs)
{
    g_autofree char *name = config_path(attempt->config, attempt->config->build->binary, NULL);
    return arena_path(attempt->arena, outputs, name);
}

static char *find_obstacle(const Attempt *attempt, const char *outputs)
{
    const char *typed = attempt->config->build->binary;
    if (*typed == '\0') {
        return "no compiled program is named as build.binary";
    }
    const char *obstacle = hooks_obstacle(binary_in(attempt, outputs));
    return obstacle != NULL ? arena_printf(attempt->arena, "%s %s", typed, obstacle) : NULL;
}

static bool report(Attempt *attempt, const TuningSet *set, const Built *built, GError **error)
{
    Arena *arena = attempt->arena;
    Pb__BuildResult *result = arena_value(arena, Pb__BuildResult, PB__BUILD_RESULT__INIT);
    result->code = arena_keep(arena, outputs_code_identity(built->outputs), g_free);
    if (!launch_add_to_outputs(set, attempt->env, built->outputs, error)) {
        return false;
    }
    result->identity = launch_has_added(built->outputs)
                           ? arena_keep(arena, outputs_identity(built->outputs, error), g_free)
                           : arena_text(arena, built->identity);
    if (result->identity == NULL) {
        return false;
    }
    result->outputs =
        built->blob != NULL && !launch_has_added(built->outputs)
            ? arena_text(arena, built->blob)
            : arena_keep(arena, blob_pack_folder(attempt->work->blobs, built->outputs, error),
                         g_free);
    if (result->outputs == NULL) {
        return false;
    }
    result->clean = built->clean;
    result->toolchain = toolchain_fingerprint(attempt->env, arena);
    if (attempt->task->build->variant == PB__BUILD_TASK__VARIANT__TRACE) {
        result->untraceable = find_obstacle(attempt, built->outputs);
        result->remarks = remarks_store(attempt);
    } else if (*attempt->config->build->binary != '\0') {
        result->has_lacks_lines = result->lacks_lines =
            sources_are_unknown(binary_in(attempt, built->outputs));
    }
    if (attempt->task->build->parent == NULL) {
        result->survey = tuning_survey(attempt, built->outputs);
    }
    attempt->result->kind_case = PB__TASK_RESULT__KIND_BUILD;
    attempt->result->build = result;
    return true;
}

static bool build_with(Attempt *attempt, Recipe recipe, GError **error)
{
    const Pb__BuildTask *task = attempt->task->build;
    const TunedOrder order = {
        .recipe = recipe,
        .phase = task->variant == PB__BUILD_TASK__VARIANT__TRACE ? TUNE_TRACED : TUNE_MEASURED,
        .source = task->source,
        .parent = task->parent,
        .training = task->training,
    };
    g_auto(Tuned) tuned = {0};
    Built built;
    return tuned_open(attempt, order, &tuned, error) &&
           builder_build(tuned.builder, task->source, tuned.parent, &built, error) &&
           report(attempt, &tuned.set, &built, error);
}

static bool build_instrumented(Attempt *attempt, GError **error)
{
    g_auto(GStrv) env = instrument_environment(attempt->work, attempt->env, error);
    if (env == NULL) {
        return false;
    }
    Recipe recipe = recipe_untouched(attempt);
    recipe.env = env;
    g_autoptr(GError) failure = NULL;
    if (build_with(attempt, recipe, &failure)) {
        return true;
    }
    if (!g_error_matches(failure, TASK_FAILURE, PB__FAILURE__KIND__COMMAND)) {
        return error_pass_on(error, &failure);
    }
    attempt_log(attempt, "# the added flags may not suit this project; building without them, "
                         "for uftrace to patch in memory");
    return build_with(attempt, recipe_untouched(attempt), error);
}

/* Debug information changes no code. Without it there are only no lines, so a failure is no error.
 */
static bool build_with_lines(Attempt *attempt, GError **error)
{
    const Pb__BuildTask *task = attempt->task->build;
    if (!task->add_lines) {
        return true;
    }
    attempt_log(attempt, "# building with debug information, to find the lines of samples");
    g_autoptr(GError) failure = NULL;
    g_auto(GStrv) env = lines_environment(attempt->work, attempt->env, &failure);
    TunedOrder order = {recipe_untouched(attempt), TUNE_MEASURED, task->source, task->parent,
                        .training = task->training};
    order.recipe.env = env;
    g_auto(Tuned) tuned = {0};
    Built built;
    if (env != NULL && tuned_open(attempt, order, &tuned, &failure) &&
        builder_build(tuned.builder, task->source, tuned.parent, &built, &failure) &&
        launch_add_to_outputs(&tuned.set, attempt->env, built.outputs, &failure)) {
        attempt->result->build->outputs_with_lines =
            arena_keep(attempt->arena,
                       blob_pack_folder(attempt->work->blobs, built.outputs, &failure), g_free);
    }
    return failure == NULL || failure->domain == TASK_FAILURE || error_pass_on(error, &failure);
}

static bool run(Attempt *attempt, GError **error)
{
    const char *trace_command = attempt->config->build->trace_command;
    if (attempt->task->build->variant == PB__BUILD_TASK__VARIANT__MEASURE) {
        return build_with(attempt, recipe_untouched(attempt), error);
    }
    const Recipe own = {
        .what = "build.trace_command", .command = trace_command, .env = attempt->env};
    return (trace_command != NULL ? build_with(attempt, own, error)
                                  : build_instrumented(attempt, error)) &&
           build_with_lines(attempt, error);
}

static void list_outputs(const Pb__TaskResult *result, GPtrArray *blobs)
{
    blobs_add(blobs, result->build->outputs);
    blobs_add(blobs, result->build->outputs_with_lines);
    blobs_add(blobs, result->build->remarks);
}

const TaskKind build_task = {
    .kind = PB__TASK__KIND_BUILD,
    .name = "build",
    .list_inputs = list_inputs,
    .list_outputs = list_outputs,
    .run = run,
};
