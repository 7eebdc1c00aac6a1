#include "tasks/attempt.h"

#include "base/text/units.h"
#include "run/benchmark/seed.h"
#include "run/process/environment.h"
#include "run/process/shell_line.h"
#include "run/server/service.h"
#include "tasks/confinement.h"

/* A run's time-out is derived from the run alone, and a set-up may take much longer. */
#define LEAST_PREPARE_TIMEOUT_NS (600 * NS_PER_SECOND)

G_DEFINE_QUARK(perfctl task failure, task_failure)

void blobs_add(GPtrArray *blobs, const char *blob)
{
    if (blob != NULL && !g_ptr_array_find_with_equal_func(blobs, blob, g_str_equal, NULL)) {
        g_ptr_array_add(blobs, (char *)blob);
    }
}

void blobs_add_source(GPtrArray *blobs, const Pb__Source *source)
{
    if (source != NULL) {
        blobs_add(blobs, source->tree);
        blobs_add(blobs, source->changes);
    }
}

void blobs_add_program(GPtrArray *blobs, const Pb__Config *config, const Pb__Program *program)
{
    if (program == NULL) {
        return;
    }
    blobs_add_source(blobs, program->source);
    blobs_add(blobs, program->outputs);
    for (size_t i = 0; i < config->benchmark->n_fixtures; i++) {
        blobs_add(blobs, config->benchmark->fixtures[i]->blob);
    }
}

void attempt_log(const Attempt *attempt, const char *format, ...)
{
    g_autoptr(GString) line = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(line, format, arguments);
    va_end(arguments);
    g_string_append_c(line, '\n');
    /* A log with a gap is no reason to lose the task's result. */
    fd_write_all(attempt->context->log_fd, line->str, line->len);
}

void attempt_progress(const Attempt *attempt, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    attempt_log(attempt, "# %s", text);
    if (attempt->context->progress != NULL) {
        attempt->context->progress(text, attempt->context->progress_data);
    }
}

const Sandbox *attempt_sandbox(const Attempt *attempt)
{
    return confinement_sandbox(attempt->confinement);
}

const char *attempt_seen_path(const Attempt *attempt, const char *path)
{
    const Pb__Sandbox *settings = attempt->config->sandbox;
    const FolderMove move = {settings != NULL && settings->off ? NULL : attempt->work->folder,
                             WORK_SEEN_AS};
    return folder_move_apply(attempt->arena, move, path);
}

static const char *fill_line(const Attempt *attempt, const char *line, const char *program)
{
    if (line == NULL) {
        return NULL;
    }
    g_autofree char *with_seed = seed_fill(attempt->seed, line);
    return arena_keep(attempt->arena,
                      command_line_fill(with_seed, attempt_seen_path(attempt, program)), g_free);
}

static GStrv fill_environment(const Attempt *attempt, GStrv env)
{
    return attempt->seed == 0
               ? env
               : arena_keep(attempt->arena, seed_fill_environment(attempt->seed, env),
                            (GDestroyNotify)g_strfreev);
}

bool attempt_name_seed(uint32_t seed, GError **error)
{
    if (seed != 0 && (*error)->domain == TASK_FAILURE) {
        g_prefix_error(error, "with seed %u, ", seed);
    }
    return false;
}

Job attempt_workload(const Attempt *attempt, const RunFolder *run, const char *line,
                     const char *program)
{
    const RunPlace *place = run_folder_place(run);
    const Pb__Service *given = attempt->config->benchmark->service;
    program = arena_keep(attempt->arena,
                         run_folder_launcher(run, attempt_seen_path(attempt, program)), g_free);
    GStrv env = fill_environment(attempt, place->env);
    Job job = {.line = fill_line(attempt, line, given != NULL ? place->binary : program),
               .folder = place->folder,
               .env = env};
    if (given != NULL) {
        Service *service = arena_array(attempt->arena, Service, 1);
        *service = (Service){.command = fill_line(attempt, given->command, program),
                             .env = env,
                             .variables = place->variables,
                             .binary = place->binary,
                             .port = &place->port,
                             .ready = given->ready,
                             .stop = fill_line(attempt, given->stop, place->binary),
                             .timeout_ns = given->timeout_ns};
        job.service = service;
    } else {
        job.env = arena_keep(attempt->arena, environment_overlay(env, place->variables),
                             (GDestroyNotify)g_strfreev);
    }
    return job;
}

void attempt_log_job(const Attempt *attempt, const Job *job)
{
    g_autofree char *line = job->argv != NULL      ? g_strjoinv(" ", (char **)job->argv)
                            : job->service != NULL ? port_fill(job->service->port, job->line)
                                                   : g_strdup(job->line);
    attempt_log(attempt, "$ %s", line);
}

bool attempt_run(const Attempt *attempt, Job job, JobResult *result, GError **error)
{
    attempt_log_job(attempt, &job);
    job.log_fd = attempt->context->log_fd;
    job.cancel_fd = job.cancel_fd > 0 ? job.cancel_fd : attempt->context->cancel_fd;
    if (!confinement_ensure(attempt->confinement, error) ||
        !service_run(confinement_runner(attempt->confinement), &job, result, error)) {
        return false;
    }
    attempt_log(attempt, "# %s (%s)", result->ending, units_duration(result->usage.wall_ns).text);
    return true;
}

bool attempt_blame(const char *what, const JobResult *result, GError **error)
{
    g_set_error(error, TASK_FAILURE,
                result->end == JOB_TIMED_OUT ? PB__FAILURE__KIND__TIMEOUT
                                             : PB__FAILURE__KIND__COMMAND,
                "%s %s%s%s", what, result->ending, *result->tail != '\0' ? "\n" : "", result->tail);
    return false;
}

bool attempt_require(const Attempt *attempt, const char *what, Job job, GError **error)
{
    g_auto(JobResult) result = {0};
    return attempt_run(attempt, job, &result, error) &&
           (job_succeeded(&result) || attempt_blame(what, &result, error));
}

Job attempt_prepare_job(const Attempt *attempt, const RunFolder *run, uint64_t timeout_ns)
{
    const char *prepare = attempt->config->benchmark->prepare;
    if (prepare == NULL) {
        return (Job){0};
    }
    const RunPlace *place = run_folder_place(run);
    g_autofree char *with_port = port_fill(&place->port, prepare);
    if (timeout_ns > 0 && !attempt->config->benchmark->has_timeout_ns) {
        timeout_ns = MAX(timeout_ns, LEAST_PREPARE_TIMEOUT_NS);
    }
    return (Job){.line = fill_line(attempt, with_port, place->binary),
                 .folder = place->folder,
                 .env =
                     arena_keep(attempt->arena,
                                port_fill_each(&place->port, fill_environment(attempt, place->env)),
                                (GDestroyNotify)g_strfreev),
                 .timeout_ns = timeout_ns};
}

bool attempt_begin_run(const Attempt *attempt, RunFolder *run, GError **error)
{
    confinement_leave(attempt->confinement);
    return run_folder_enter(run, error) &&
           confinement_enter(attempt->confinement, PB__ACTIVITY__RUN, error);
}

bool attempt_prepare_run(const Attempt *attempt, RunFolder *run, uint64_t timeout_ns,
                         GError **error)
{
    return attempt_prepare_timed(attempt, run, timeout_ns, &(uint64_t){0}, error);
}

bool attempt_prepare_timed(const Attempt *attempt, RunFolder *run, uint64_t timeout_ns,
                           uint64_t *took_ns, GError **error)
{
    if (!attempt_begin_run(attempt, run, error)) {
        return false;
    }
    const Job job = attempt_prepare_job(attempt, run, timeout_ns);
    g_auto(JobResult) result = {0};
    const bool prepared =
        job.line == NULL ||
        (attempt_run(attempt, job, &result, error) &&
         (job_succeeded(&result) || attempt_blame("benchmark.prepare", &result, error)));
    *took_ns = result.usage.wall_ns;
    return prepared;
}
