/* The build task: the measurement build or the trace build of one commit. */
#include "blob/archive.h"
#include "run/hooks.h"
#include "tasks/builder.h"
#include "workspace/instrument.h"
#include "workspace/paths.h"

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_source(blobs, task->build->source);
    blobs_add_source(blobs, task->build->parent);
}

static char *find_obstacle(const Attempt *attempt, const char *outputs)
{
    const char *typed = attempt->config->build->binary;
    g_autofree char *name = config_path(attempt->config, typed, NULL);
    g_autofree char *binary = g_build_filename(outputs, name, NULL);
    const char *obstacle = hooks_obstacle(binary);
    return obstacle != NULL ? arena_printf(attempt->arena, "%s %s", typed, obstacle) : NULL;
}

static bool build_with(Attempt *attempt, Recipe recipe, GError **error)
{
    const Pb__BuildTask *task = attempt->task->build;
    g_autoptr(Builder) builder = builder_new(attempt, recipe, error);
    Built built;
    if (builder == NULL || !builder_build(builder, task->source, task->parent, &built, error)) {
        return false;
    }
    char *outputs = blob_pack_folder(attempt->work->blobs, built.outputs, error);
    if (outputs == NULL) {
        return false;
    }
    Pb__BuildResult *result = arena_value(attempt->arena, Pb__BuildResult, PB__BUILD_RESULT__INIT);
    result->outputs = arena_keep(attempt->arena, outputs, g_free);
    result->identity = arena_text(attempt->arena, built.identity);
    result->clean = built.clean;
    if (task->variant == PB__BUILD_TASK__VARIANT__TRACE) {
        result->untraceable = find_obstacle(attempt, built.outputs);
    }
    attempt->result->kind_case = PB__TASK_RESULT__KIND_BUILD;
    attempt->result->build = result;
    return true;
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
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    attempt_log(attempt, "# the added flags may not suit this project; building without them, "
                         "for uftrace to patch in memory");
    return build_with(attempt, recipe_untouched(attempt), error);
}

static bool run(Attempt *attempt, GError **error)
{
    const char *trace_command = attempt->config->build->trace_command;
    switch (attempt->task->build->variant) {
    case PB__BUILD_TASK__VARIANT__MEASURE:
        return build_with(attempt, recipe_untouched(attempt), error);
    case PB__BUILD_TASK__VARIANT__TRACE:
        return trace_command != NULL
                   ? build_with(attempt,
                                (Recipe){"build.trace_command", trace_command, attempt->env}, error)
                   : build_instrumented(attempt, error);
    default:
        return error_set(error, ERROR_FAILED,
                         "this agent does not know that kind of build; upgrade perf-agent");
    }
}

const TaskKind build_task = {
    .kind = PB__TASK__KIND_BUILD,
    .name = "build",
    .list_inputs = list_inputs,
    .run = run,
};
