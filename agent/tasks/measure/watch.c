/* The watch task: one untimed run, for all that it reaches outside its folder. */
#include "base/text/text.h"
#include "run/benchmark/benchmark.h"
#include "run/benchmark/seed.h"
#include "run/server/service.h"
#include "tasks/confinement.h"

#include <string.h>

enum {
    CANDIDATE_SLOT = 1, /* so that the other side's files lie where they did in the comparison */
    SERVER_PATIENCE = 5,
};

typedef struct {
    const Attempt *attempt;
    const RunFolder *folder;
    char *unfinished;
    double tps;
} Watch;

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_program(blobs, task->config, task->watch->program);
}

static void give_up(Watch *watch, const char *what, const char *cause)
{
    g_autofree char *first_line = g_strndup(cause, strcspn(cause, "\n"));
    g_autofree char *printable = text_one_line(first_line);
    watch->unfinished = arena_printf(watch->attempt->arena, "%s %s", what, printable);
}

/* The program's own failure is no error, since what it did until then may still tell. */
static bool run_prepare(Watch *watch, GError **error)
{
    const Attempt *attempt = watch->attempt;
    const Job job = attempt_prepare_job(attempt, watch->folder, attempt->task->watch->timeout_ns);
    g_auto(JobResult) result = {0};
    if (job.line == NULL) {
        return true;
    }
    if (!attempt_run(attempt, job, &result, error)) {
        return false;
    }
    if (!job_succeeded(&result)) {
        give_up(watch, "benchmark.prepare", result.ending);
    }
    return true;
}

static bool run_benchmark(Watch *watch, GError **error)
{
    const Attempt *attempt = watch->attempt;
    const Pb__Benchmark *given = attempt->config->benchmark;
    const BenchmarkSpec spec = benchmark_spec_of(given, NULL);
    g_autoptr(Benchmark) benchmark = benchmark_new(attempt->runner, &spec, error);
    Job job = attempt_workload(attempt, watch->folder, given->run,
                               run_folder_place(watch->folder)->binary);
    Service patient;
    if (job.service != NULL) {
        patient = *job.service;
        patient.timeout_ns =
            MIN(patient.timeout_ns, G_MAXINT64 / SERVER_PATIENCE) * SERVER_PATIENCE;
        job.service = &patient;
    }
    job.timeout_ns = attempt->task->watch->timeout_ns;
    job.cpus = attempt->context->cpus;
    job.cancel_fd = attempt->context->cancel_fd;
    job.log_fd = attempt->context->log_fd;
    attempt_log_job(attempt, &job);
    g_auto(Measurement) measurement = {0};
    if (benchmark == NULL || !benchmark_run(benchmark, &job, 0, &measurement, error)) {
        return false;
    }
    if (measurement.outcome != RUN_MEASURED) {
        give_up(watch, "the benchmark", measurement.failure);
    }
    watch->tps = measurement.reading.value;
    return true;
}

/* The same for a session's watched runs, so that they compare. The steady one would tell a patch
 * that its run is not a measured one. */
static uint32_t watch_seed(const Attempt *attempt)
{
    if (attempt->config->benchmark->seeds != PB__BENCHMARK__SEEDS__FRESH_INPUTS) {
        return 0;
    }
    return seed_derive((uint64_t)attempt->task->watch->since_us);
}

/* Without a sandbox, a run can spoil the agent's copies of other programs. */
static bool reaches_work(const Pb__Footprint *footprint, const WorkFolder *work)
{
    for (size_t i = 0; i < footprint->n_things; i++) {
        if (files_is_within(footprint->things[i]->name, work->folder)) {
            return true;
        }
    }
    return false;
}

static bool run(Attempt *attempt, GError **error)
{
    attempt->seed = watch_seed(attempt);
    attempt_progress(attempt, "watching %.8s", attempt->task->watch->program->source->commit);
    g_autoptr(RunFolder) folder =
        run_folder_new(attempt->work, attempt->config, attempt->task->watch->program, attempt->env,
                       CANDIDATE_SLOT, error);
    Watch watch = {attempt, .folder = folder};
    if (folder == NULL || !attempt_begin_run(attempt, folder, error) ||
        !run_prepare(&watch, error) ||
        (watch.unfinished == NULL && !run_benchmark(&watch, error))) {
        return false;
    }
    const bool was_confined = attempt_sandbox(attempt) != NULL;
    Pb__Footprint *footprint = confinement_footprint(attempt->confinement);
    footprint->unfinished = watch.unfinished ?: footprint->unfinished;
    footprint->tps = watch.tps;
    attempt->result->kind_case = PB__TASK_RESULT__KIND_WATCH;
    attempt->result->watch = footprint;
    if (!was_confined && reaches_work(footprint, attempt->work)) {
        g_clear_pointer(&folder, run_folder_free);
        work_folder_discard(attempt->work);
    }
    return true;
}

const TaskKind watch_task = {
    .kind = PB__TASK__KIND_WATCH,
    .name = "watch",
    .owns_host = true,
    .list_inputs = list_inputs,
    .run = run,
};
