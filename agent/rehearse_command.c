/* What `perfctl check-config --run` starts. Its folder holds `blobs` and a build `task`, and gets
 * the `result`: that of one run, or of a build that failed. Progress goes to stdout. */
#include "agent/commands.h"
#include "tasks/task.h"
#include "wire/message.h"

#include <fcntl.h>
#include <stdio.h>

static void announce(const char *text)
{
    puts(text);
    fflush(stdout);
}

static void run_once(const TaskContext *building, char *outputs, Pb__TaskResult *result)
{
    Pb__Program program = PB__PROGRAM__INIT;
    program.source = building->task->build->source;
    program.outputs = outputs;
    Pb__MeasureTask measure = PB__MEASURE_TASK__INIT;
    measure.n_sides = 1;
    measure.sides = (Pb__Program *[]){&program};
    measure.min_rounds = measure.max_rounds = 1;
    measure.timeout_ns = building->task->config->benchmark->timeout_ns;
    Pb__Task task = *building->task;
    task.kind_case = PB__TASK__KIND_MEASURE;
    task.measure = &measure;
    TaskContext context = *building;
    context.task = &task;
    task_run(&context, result);
}

static const Pb__Task *read_task(Arena *arena, const char *folder, GError **error)
{
    const char *path = arena_printf(arena, "%s/task", folder);
    g_autoptr(GBytes) packed = files_read(path, WIRE_MAX_MESSAGE, error);
    if (packed == NULL) {
        return NULL;
    }
    const Pb__Task *task =
        arena_keep(arena, message_of_bytes(&pb__task__descriptor, packed), message_free);
    if (task == NULL || task->kind_case != PB__TASK__KIND_BUILD) {
        error_set(error, ERROR_INPUT, "%s is no build task", path);
        return NULL;
    }
    return task;
}

static bool run(Invocation *invocation, GError **error)
{
    if (!command_parse(invocation, NULL, 1, 1, error)) {
        return false;
    }
    const char *folder = invocation->arguments[0];
    Arena *arena = invocation->arena;
    const Pb__Task *task = read_task(arena, folder, error);
    g_autoptr(BlobStore) blobs =
        task != NULL ? blob_store_open(arena_printf(arena, "%s/blobs", folder), error) : NULL;
    if (blobs == NULL) {
        return false;
    }
    g_auto(Fd) log = open("/dev/null", O_WRONLY | O_CLOEXEC);
    const TaskContext context = {.task = task,
                                 .blobs = blobs,
                                 .state_folder = folder,
                                 .arena = arena,
                                 .log_fd = log,
                                 .cancel_fd = -1};
    Pb__TaskResult result;
    announce(arena_printf(arena, "Building %.12s.", task->build->source->commit));
    task_run(&context, &result);
    if (result.failure == NULL) {
        announce("Running the benchmark once.");
        run_once(&context, result.build->outputs, &result);
    }
    return message_save(&result.base, arena_printf(arena, "%s/result", folder), error);
}

const Command rehearse_command = {
    .name = "rehearse",
    .operands = "FOLDER",
    .examples = "",
    .run = run,
};
