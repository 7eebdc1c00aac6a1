/* The verify task: `behavior.verify` in the measurement build's workspace. What it leaves there
 * is never saved, and the next build starts from a saved state. */
#include "tasks/builder.h"
#include "tasks/command_line.h"

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_source(blobs, task->verify->source);
    blobs_add_source(blobs, task->verify->parent);
}

static bool run(Attempt *attempt, GError **error)
{
    const Pb__VerifyTask *task = attempt->task->verify;
    const Pb__Config *config = attempt->config;
    if (config->behavior->verify == NULL) {
        return true;
    }
    g_autoptr(Builder) builder = builder_new(attempt, recipe_untouched(attempt), error);
    if (builder == NULL || !builder_restore(builder, task->source, task->parent, error)) {
        return false;
    }
    attempt_progress(attempt, "verifying %.8s", task->source->commit);
    g_autofree char *folder = g_build_filename(attempt->work->tree, config->folder, NULL);
    g_autofree char *binary = g_canonicalize_filename(config->build->binary, folder);
    g_autofree char *line = command_line_fill(config->behavior->verify, binary);
    Job job = {.line = line, .folder = folder, .env = attempt->env, .timeout_ns = task->timeout_ns};
    return attempt_require(attempt, "behavior.verify", job, error);
}

const TaskKind verify_task = {
    .kind = PB__TASK__KIND_VERIFY,
    .name = "verify",
    .list_inputs = list_inputs,
    .run = run,
};
