/* The watch task: one untimed run under strace, for what it reaches outside its folder. */
#include "base/text/text.h"
#include "capture/profilers/strace.h"
#include "footprint/calls.h"
#include "footprint/summary.h"
#include "run/benchmark/benchmark.h"
#include "run/benchmark/seed.h"
#include "run/process/shell_line.h"
#include "run/server/service.h"
#include "tasks/attempt.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

enum {
    CANDIDATE_SLOT = 1, /* so that the other side's files lie where they did in the comparison */
    SERVER_PATIENCE = 5,
};

typedef struct {
    Attempt *attempt;
    const char *strace;
    const char *calls;
    GPtrArray *logs;
    Pb__Footprint *footprint;
} Watch;

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_program(blobs, task->config, task->watch->program);
}

static const char *watched(const Watch *watch, const char *line)
{
    Arena *arena = watch->attempt->arena;
    char *log = arena_printf(arena, "%s/calls-%u", watch->attempt->work->tmp, watch->logs->len);
    /* So that only the run can be the cause of a missing one. */
    g_auto(Fd) made = open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (made >= 0) {
        g_ptr_array_add(watch->logs, log);
    }
    return arena_keep(arena, strace_line(watch->strace, watch->calls, log, line), g_free);
}

static const Service *watched_service(const Watch *watch, const Service *given)
{
    Service *service = arena_keep(watch->attempt->arena, g_memdup2(given, sizeof *given), g_free);
    service->command = watched(watch, given->command);
    service->timeout_ns = MIN(given->timeout_ns, G_MAXINT64 / SERVER_PATIENCE) * SERVER_PATIENCE;
    if (given->stop != NULL && service_signal(given->stop) == 0) {
        service->stop = watched(watch, given->stop);
    }
    return service;
}

static void give_up(const Watch *watch, const char *what, const char *cause)
{
    Arena *arena = watch->attempt->arena;
    g_autofree char *first_line = g_strndup(cause, strcspn(cause, "\n"));
    g_autofree char *printable = text_one_line(first_line);
    watch->footprint->unfinished = arena_printf(arena, "%s %s", what, printable);
}

/* The program's own failure is no error, since what it did until then may still tell. */
static bool run_prepare(const Watch *watch, const RunFolder *folder, GError **error)
{
    const Attempt *attempt = watch->attempt;
    Job job = attempt_prepare_job(attempt, folder, attempt->task->watch->timeout_ns);
    if (job.line == NULL) {
        return true;
    }
    job.line = watched(watch, job.line);
    g_auto(JobResult) result = {0};
    if (!attempt_run(attempt, job, &result, error)) {
        return false;
    }
    if (!job_succeeded(&result)) {
        give_up(watch, "under strace, benchmark.prepare", result.ending);
    }
    return true;
}

static bool run_benchmark(const Watch *watch, const RunFolder *folder, GError **error)
{
    const Attempt *attempt = watch->attempt;
    const Pb__Benchmark *given = attempt->config->benchmark;
    const BenchmarkSpec spec = benchmark_spec_of(given, NULL);
    g_autoptr(Benchmark) benchmark = benchmark_new(attempt->runner, &spec, error);
    Job job = attempt_workload(attempt, folder, given->run, run_folder_place(folder)->binary);
    job.line = watched(watch, job.line);
    job.service = job.service != NULL ? watched_service(watch, job.service) : NULL;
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
        give_up(watch, "under strace, the benchmark", measurement.failure);
    }
    watch->footprint->tps = measurement.reading.value;
    return true;
}

static int64_t file_clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

static void log_footprint(const Attempt *attempt, const Pb__Footprint *footprint)
{
    for (size_t i = 0; i < footprint->n_things; i++) {
        const Pb__Reached *thing = footprint->things[i];
        if (!thing->system || thing->changed) {
            attempt_log(attempt, "# %s %s", thing->uses & PB__USE__WRITE ? "writes" : "reads",
                        thing->name);
        }
    }
}

static bool watch_run(const Watch *watch, Surroundings *around, GError **error)
{
    const Attempt *attempt = watch->attempt;
    g_autoptr(RunFolder) folder =
        run_folder_new(attempt->work, attempt->config, attempt->task->watch->program, attempt->env,
                       CANDIDATE_SLOT, error);
    if (folder == NULL || !run_folder_enter(folder, error)) {
        return false;
    }
    around->started_us = file_clock_us();
    if (!run_prepare(watch, folder, error) ||
        (watch->footprint->unfinished == NULL && !run_benchmark(watch, folder, error))) {
        return false;
    }
    run_folder_check_launch(folder, NULL); /* takes the launcher's mark away */
    const RunPlace *place = run_folder_place(folder);
    g_autoptr(Arena) scratch = arena_new();
    Ledger *ledger = ledger_new(scratch);
    if (!calls_enter(ledger, (const char *const *)watch->logs->pdata, place->folder)) {
        give_up(watch, "strace", "cannot trace on the measure host, which may forbid ptrace");
    }
    g_auto(GStrv) lent = run_folder_launcher_folders(folder);
    Surroundings of_run = *around;
    of_run.lent = lent;
    of_run.env = place->env;
    summary_write(ledger, &of_run, attempt->arena, watch->footprint);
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

static bool run(Attempt *attempt, GError **error)
{
    Arena *arena = attempt->arena;
    const WorkFolder *work = attempt->work;
    const Watch watch = {
        .attempt = attempt,
        .strace = arena_keep(arena, shell_find_program("strace", "/", attempt->env), g_free),
        .calls = arena_keep(arena, calls_watched(), g_free),
        .logs = arena_list(arena),
        .footprint = arena_value(arena, Pb__Footprint, PB__FOOTPRINT__INIT),
    };
    attempt->result->kind_case = PB__TASK_RESULT__KIND_WATCH;
    attempt->result->watch = watch.footprint;
    if (watch.strace == NULL) {
        give_up(&watch, "strace", "is not installed on the measure host");
        return true;
    }
    attempt->seed = watch_seed(attempt);
    attempt_progress(attempt, "watching %.8s", attempt->task->watch->program->source->commit);
    Surroundings around = {
        .stage = work->stage, .work = work->folder, .since_us = attempt->task->watch->since_us};
    if (!watch_run(&watch, &around, error)) {
        return false;
    }
    log_footprint(attempt, watch.footprint);
    if (summary_reaches_work(watch.footprint, &around)) {
        work_folder_discard(work);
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
