/* The verify task: `behavior.verify` in the measurement build's workspace. What it leaves there
 * is never saved, and the next build starts from a saved state. */
#include "run/benchmark/seed.h"
#include "run/process/shell_line.h"
#include "tasks/build/tuned.h"
#include "tasks/confinement.h"
#include "workspace/launch.h"

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_source(blobs, task->verify->source);
    blobs_add_source(blobs, task->verify->parent);
    tuned_list_inputs(task->config, task->verify->training, blobs);
}

/* What {binary} stands for: the program, or a launcher that starts it with its tunings. */
static char *find_program(const Attempt *attempt, const TuningSet *set, const char *folder,
                          GError **error)
{
    g_autofree char *binary = g_canonicalize_filename(attempt->config->build->binary, folder);
    g_autofree char *extras = g_build_filename(attempt->work->tmp, "extras", NULL);
    if (!launch_add_to_outputs(set, attempt->env, extras, error)) {
        return NULL;
    }
    return launch_is_tuned(extras) ? launch_write(attempt->work, extras, binary, error)
                                   : g_steal_pointer(&binary);
}

static bool run(Attempt *attempt, GError **error)
{
    const Pb__VerifyTask *task = attempt->task->verify;
    const Pb__Config *config = attempt->config;
    if (config->behavior->verify == NULL) {
        return true;
    }
    const TunedOrder order = {.recipe = recipe_untouched(attempt),
                              .source = task->source,
                              .parent = task->parent,
                              .training = task->training,
                              .may_restore = true};
    g_auto(Tuned) tuned = {0};
    if (!tuned_open(attempt, order, &tuned, error) ||
        !builder_restore(tuned.builder, task->source, tuned.parent, error) ||
        !confinement_enter(attempt->confinement, PB__ACTIVITY__VERIFY, error)) {
        return false;
    }
    attempt_progress(attempt, "verifying %.8s", task->source->commit);
    g_autofree char *folder = g_build_filename(attempt->work->tree, config->folder, NULL);
    g_autofree char *program = find_program(attempt, &tuned.set, folder, error);
    if (program == NULL) {
        return false;
    }
    const uint32_t seed = attempt->seed != 0 ? seed_draw() : 0;
    g_autofree char *with_seed = seed_fill(seed, config->behavior->verify);
    g_autofree char *line = command_line_fill(with_seed, attempt_seen_path(attempt, program));
    g_auto(GStrv) env = seed_fill_environment(seed, tuned.env);
    Job job = {.line = line, .folder = folder, .env = env, .timeout_ns = task->timeout_ns};
    return attempt_require(attempt, "behavior.verify", job, error) ||
           attempt_name_seed(seed, error);
}

const TaskKind verify_task = {
    .kind = PB__TASK__KIND_VERIFY,
    .name = "verify",
    .list_inputs = list_inputs,
    .run = run,
};
