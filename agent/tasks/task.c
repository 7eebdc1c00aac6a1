#include "tasks/task.h"

#include "base/disk.h"
#include "base/text/units.h"
#include "run/benchmark/seed.h"
#include "run/process/shell_line.h"
#include "tasks/confinement.h"
#include "wire/masking.h"
#include "wire/message.h"
#include "workspace/cache.h"

#include <string.h>

enum {
    MOST_TRIES = 5
};

static GStrv split_environment(ProtobufCBinaryData entries)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    for (size_t at = 0; at < entries.len;) {
        g_autofree char *entry = g_strndup((const char *)entries.data + at, entries.len - at);
        g_strv_builder_add(env, entry);
        at += strlen(entry) + 1;
    }
    return g_strv_builder_end(env);
}

/* The task's environment (or else the agent's), confined to the stage. */
static GStrv command_environment(const Pb__Task *task, const WorkFolder *work)
{
    GStrv env = task->has_environment ? split_environment(task->environment) : g_get_environ();
    g_autofree char *folder = g_build_filename(work->tree, task->config->folder, NULL);
    return g_environ_setenv(command_environment_confine(env, work->stage), "PWD", folder, true);
}

extern const TaskKind sanitize_task, review_task, build_task, verify_task, measure_task,
    profile_task, watch_task, relink_task;
static const TaskKind *const kinds[] = {&sanitize_task, &review_task,  &build_task, &verify_task,
                                        &measure_task,  &profile_task, &watch_task, &relink_task};

static const TaskKind *find_kind(const Pb__Task *task)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i]->kind == task->kind_case) {
            return kinds[i];
        }
    }
    return NULL;
}

const char *task_kind_name(const Pb__Task *task)
{
    const TaskKind *kind = find_kind(task);
    return kind != NULL ? kind->name : "nothing";
}

GPtrArray *task_inputs(const Pb__Task *task)
{
    GPtrArray *blobs = g_ptr_array_new();
    const TaskKind *kind = find_kind(task);
    if (kind != NULL) {
        kind->list_inputs(task, blobs);
    }
    return blobs;
}

bool task_owns_host(const Pb__Task *task)
{
    const TaskKind *kind = find_kind(task);
    return kind != NULL && kind->owns_host;
}

static bool run_confined(Attempt *attempt, const TaskKind *kind, GError **error)
{
    g_autoptr(Confinement) confinement = confinement_new(attempt);
    attempt->confinement = confinement;
    const Attempt fresh = *attempt;
    const Pb__TaskResult blank = *attempt->result;
    bool done = kind->run(attempt, error);
    for (unsigned tries = 1; (done || error_kind(*error) != ERROR_CANCELED) && tries < MOST_TRIES &&
                             confinement_widen(confinement);
         tries++) {
        attempt_log(attempt, "# again, in a sandbox that lets it write where it tried to");
        g_clear_error(error);
        *attempt = fresh;
        *attempt->result = blank;
        done = kind->run(attempt, error);
    }
    confinement_report(confinement, *error);
    return done;
}

static bool run_kind(Attempt *attempt, GError **error)
{
    const TaskContext *context = attempt->context;
    const TaskKind *kind = find_kind(attempt->task);
    if (kind == NULL) {
        return error_set(error, ERROR_FAILED, "the task does not say what to do");
    }
    g_auto(GStrv) lost = config_marks(attempt->config);
    if (*lost != NULL) {
        return error_set(error, ERROR_FAILED,
                         "the controller has lost the secret %s of this session's config; "
                         "`perfctl resume %s` in the project's folder gives it again",
                         *lost, attempt->task->session);
    }
    g_autoptr(WorkFolder) work =
        work_folder_open(context->state_folder, context->blobs, context->cancel_fd, error);
    if (work == NULL) {
        return false;
    }
    g_autoptr(GPtrArray) inputs = task_inputs(attempt->task);
    cache_shed(work, inputs);
    g_autoptr(Runner) runner = runner_new();
    g_auto(GStrv) env = command_environment(attempt->task, work);
    attempt->work = work;
    attempt->runner = runner;
    attempt->env = env;
    attempt->seed = attempt->config->benchmark->has_seeds ? SEED_STEADY : 0;
    g_autoptr(DiskWatch) disk = disk_watch_new(work->folder);
    g_autoptr(DiskWatch) temporary = disk_watch_new(g_environ_getenv(env, "TMPDIR") ?: "/tmp");
    uint64_t started_ns = units_now_ns();
    const bool done = run_confined(attempt, kind, error);
    attempt->result->busy_ns = units_now_ns() - started_ns;
    if (done || error_kind(*error) == ERROR_CANCELED) {
        return done;
    }
    if (disk_watch_blame(disk, error)) {
        work_folder_discard(work);
    } else if (!kind->owns_host) { /* a run has its own TMPDIR, in the work folder */
        disk_watch_blame(temporary, error);
    }
    return false;
}

static Pb__Failure__Kind failure_kind(const GError *error)
{
    if (error->domain == TASK_FAILURE) {
        return (Pb__Failure__Kind)error->code;
    }
    return error_kind(error) == ERROR_INPUT ? PB__FAILURE__KIND__COMMAND : PB__FAILURE__KIND__AGENT;
}

static Pb__Failure *describe_failure(const Attempt *attempt, const GError *error)
{
    Pb__Failure *failure = arena_value(attempt->arena, Pb__Failure, PB__FAILURE__INIT);
    failure->kind = failure_kind(error);
    failure->detail.data = (uint8_t *)arena_text(attempt->arena, error->message);
    failure->detail.len = strlen(error->message);
    failure->has_may_pass = failure->may_pass = error_may_pass(error);
    failure->has_side = attempt->side >= 0;
    failure->side = (uint32_t)MAX(attempt->side, 0);
    return failure;
}

/* Puts the task's secrets in force, and gives the task with their values in its config. */
static const Pb__Task *with_secrets(const Pb__Task *given, Arena *arena)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add_packed(secrets, given->secrets.data, given->secrets.len);
    Pb__Task *task = arena_keep(arena, g_memdup2(given, sizeof *given), g_free);
    task->config = arena_keep(arena, config_unmask(given->config, secrets), message_free);
    config_add_secrets(task->config, secrets);
    g_auto(GStrv) env = split_environment(task->environment);
    secrets_add_environment(secrets, env);
    secrets_enforce(secrets);
    return task;
}

void task_run(const TaskContext *context, Pb__TaskResult *result)
{
    const Pb__Task *task = with_secrets(context->task, context->arena);
    pb__task_result__init(result);
    result->id = context->task->id;
    result->attempt = context->task->attempt;
    Attempt attempt = {
        .context = context,
        .task = task,
        .config = task->config,
        .arena = context->arena,
        .result = result,
        .side = -1,
    };
    g_autoptr(GError) error = NULL;
    if (!run_kind(&attempt, &error)) {
        result->canceled = error_kind(error) == ERROR_CANCELED;
        result->failure = result->canceled ? NULL : describe_failure(&attempt, error);
        attempt_log(&attempt, "# %s: %s", result->canceled ? "stopped" : "failed", error->message);
    }
    g_autoptr(Secrets) secrets = secrets_in_force();
    *result = *(Pb__TaskResult *)arena_keep(context->arena, message_mask(&result->base, secrets),
                                            message_free);
}

GPtrArray *task_outputs(const Pb__TaskResult *result)
{
    GPtrArray *blobs = g_ptr_array_new();
    blobs_add(blobs, result->log);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if ((int)kinds[i]->kind == (int)result->kind_case && kinds[i]->list_outputs != NULL) {
            kinds[i]->list_outputs(result, blobs);
        }
    }
    return blobs;
}
