/* What `perfctl check-config --run` starts. Its folder holds `blobs` and a build `task`, and gets
 * the `result`: that of the benchmark's run, or of whatever failed. Progress goes to stdout. */
#include "agent/commands.h"
#include "tasks/task.h"
#include "wire/message.h"
#include "wire/workloads.h"

#include <fcntl.h>
#include <stdio.h>

static void announce(const char *text)
{
    puts(text);
    fflush(stdout);
}

static void run_once(const TaskContext *building, char *outputs, const char *workload,
                     Pb__TaskResult *result)
{
    Pb__Config config = workloads_select(building->task->config, workload);
    Pb__Program program = PB__PROGRAM__INIT;
    program.source = building->task->build->source;
    program.outputs = outputs;
    Pb__MeasureTask measure = PB__MEASURE_TASK__INIT;
    measure.n_sides = 1;
    measure.sides = (Pb__Program *[]){&program};
    measure.min_rounds = measure.max_rounds = 1;
    measure.timeout_ns = config.benchmark->timeout_ns;
    Pb__Task task = *building->task;
    task.config = &config;
    task.kind_case = PB__TASK__KIND_MEASURE;
    task.measure = &measure;
    TaskContext context = *building;
    context.task = &task;
    task_run(&context, result);
}

static void run_all(const TaskContext *context, char *outputs, Pb__TaskResult *result)
{
    const Pb__Config *config = context->task->config;
    announce("Running the benchmark once.");
    run_once(context, outputs, NULL, result);
    for (size_t i = 0; result->failure == NULL && i < config->n_workloads; i++) {
        const char *name = config->workloads[i]->workload;
        Pb__TaskResult own;
        announce(arena_printf(context->arena, "Running the workload `%s` once.", name));
        run_once(context, outputs, name, &own);
        if (own.failure != NULL) {
            const ProtobufCBinaryData *detail = &own.failure->detail;
            char *text = arena_printf(context->arena, "in the workload `%s`, %.*s", name,
                                      (int)detail->len, (const char *)detail->data);
            result->failure = arena_value(context->arena, Pb__Failure, PB__FAILURE__INIT);
            result->failure->kind = own.failure->kind;
            result->failure->detail = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
        }
    }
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
        run_all(&context, result.build->outputs, &result);
    }
    return message_save(&result.base, arena_printf(arena, "%s/result", folder), error);
}

const Command rehearse_command = {
    .name = "rehearse",
    .operands = "FOLDER",
    .examples = "",
    .run = run,
};
