#include "tasks/sanitize/specimen.h"

#include "blob/archive.h"
#include "run/benchmark/seed.h"
#include "run/process/shell_line.h"
#include "run/server/service.h"
#include "tasks/build/tuned.h"
#include "tasks/confinement.h"
#include "tasks/sanitize/environment.h"

#include <string.h>

enum {
    RUN_SLOT = 0,
    MOST_STDERR_BYTES = 4 << 20,
    MOST_LOG_BYTES = 256 << 20,
};

typedef enum {
    MODE_PLAIN,
    MODE_REPEATS,
    MODE_COUNTS,
} Mode;

typedef struct {
    Specimen *specimen;
    UserCommand command;
    Mode mode;
    uint64_t timeout_ns;
    Ending ending;
} Run;

static const Pb__Source *source_of(const Specimen *specimen)
{
    const Pb__SanitizeTask *task = specimen->attempt->task->sanitize;
    return specimen->reports.version == BEFORE ? task->parent : task->source;
}

/* Takes a failure that is the program's as `*clause`, and passes any other on. */
static bool absorb(const Attempt *attempt, GError **failure, const char **clause, GError **error)
{
    if ((*failure)->domain != TASK_FAILURE && error_kind(*failure) != ERROR_INPUT) {
        return error_pass_on(error, failure);
    }
    const char *message = (*failure)->message;
    *clause = arena_printf(attempt->arena, "%.*s", (int)strcspn(message, "\n"), message);
    return true;
}

/* Only the tunings that a trace build has: no profile, and nothing preloaded. */
static bool open_workspace(const Specimen *specimen, Tuned *tuned, GError **error)
{
    TunedOrder order = {.recipe = recipe_untouched(specimen->attempt),
                        .phase = TUNE_TRACED,
                        .source = source_of(specimen),
                        .parent = specimen->attempt->task->sanitize->parent};
    order.recipe.env = specimen->env;
    return tuned_open(specimen->attempt, order, tuned, error);
}

static bool build(Specimen *specimen, GError **error)
{
    const Attempt *attempt = specimen->attempt;
    g_auto(Tuned) tuned = {0};
    Built built;
    if (!open_workspace(specimen, &tuned, error) ||
        !builder_build(tuned.builder, source_of(specimen), tuned.parent, &built, error)) {
        return false;
    }
    specimen->symbols = symbols_read(attempt->arena, built.outputs);
    specimen->outputs = arena_keep(
        attempt->arena, blob_pack_folder(attempt->work->blobs, built.outputs, error), g_free);
    return specimen->outputs != NULL &&
           (specimen->coverage == NULL ||
            coverage_begin(specimen->coverage, &specimen->symbols, error));
}

bool specimen_build(Specimen *specimen, GError **error)
{
    g_autoptr(GError) failure = NULL;
    return build(specimen, &failure) ||
           absorb(specimen->attempt, &failure, &specimen->build_failure, error);
}

/* Reports come here if a command sets the sanitizers' options itself. */
static void keep_stderr(void *kept, Stream stream, const char *data, size_t length)
{
    GString *text = kept;
    if (stream == STREAM_ERR && text->len < MOST_STDERR_BYTES) {
        g_string_append_len(text, data, (gssize)length);
    }
}

static void read_logs(const Run *run, const char *folder)
{
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        GBytes *log = files_read(path, MOST_LOG_BYTES, NULL);
        g_autofree char *text = log != NULL ? g_strdup(g_bytes_get_data(log, NULL)) : NULL;
        g_bytes_unref(log);
        reports_read(&run->specimen->reports, run->command, text);
    }
}

/* Runs a job on the stage, and reads what it has reported. */
static bool run_job(Run *run, const char *what, Job job, GError **error)
{
    const Attempt *attempt = run->specimen->attempt;
    const char *logs = environment_reports(attempt);
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(GString) server_output = g_string_new(NULL);
    Service service;
    job.env = environment_for_run(attempt, job.env, run->mode == MODE_REPEATS);
    job.timeout_ns = run->timeout_ns;
    job.read_output = keep_stderr;
    job.context = output;
    if (job.service != NULL) {
        service = *job.service;
        service.env = job.env;
        service.timeout_ns = MAX(service.timeout_ns, run->timeout_ns);
        service.read_output = keep_stderr;
        service.context = server_output;
        job.service = &service;
    }
    g_auto(JobResult) result = {0};
    if (!files_remove(logs, error) || !files_make_folder(logs, 0777, error) ||
        !files_make_folder(environment_counters(attempt), 0777, error) ||
        !attempt_run(attempt, job, &result, error)) {
        return false;
    }
    run->ending = (Ending){.failure = job_succeeded(&result) ? NULL
                                                             : arena_printf(attempt->arena, "%s %s",
                                                                            what, result.ending),
                           .timed_out = result.end == JOB_TIMED_OUT,
                           .wall_ns = result.usage.wall_ns};
    if (run->mode != MODE_COUNTS) {
        read_logs(run, logs);
        reports_read(&run->specimen->reports, run->command, output->str);
        reports_read(&run->specimen->reports, run->command, server_output->str);
    }
    return files_remove(logs, error);
}

static bool collect_counts(const Run *run, GError **error)
{
    Coverage *coverage = run->specimen->coverage;
    return coverage == NULL || run->mode == MODE_REPEATS ||
           coverage_collect(coverage, run->command == COMMAND_BENCHMARK, error);
}

static bool run_verify(Run *run, GError **error)
{
    const Attempt *attempt = run->specimen->attempt;
    const Pb__Config *config = attempt->config;
    g_auto(Tuned) tuned = {0};
    if (!open_workspace(run->specimen, &tuned, error) ||
        !builder_restore(tuned.builder, source_of(run->specimen), tuned.parent, error) ||
        !confinement_enter(attempt->confinement, PB__ACTIVITY__VERIFY, error)) {
        return false;
    }
    g_autofree char *folder = g_build_filename(attempt->work->tree, config->folder, NULL);
    g_autofree char *binary = g_canonicalize_filename(config->build->binary, folder);
    g_autofree char *with_seed = seed_fill(attempt->seed, config->behavior->verify);
    g_autofree char *line = command_line_fill(with_seed, attempt_seen_path(attempt, binary));
    g_auto(GStrv) env = seed_fill_environment(attempt->seed, tuned.env);
    return run_job(run, "behavior.verify", (Job){.line = line, .folder = folder, .env = env},
                   error) &&
           collect_counts(run, error);
}

static bool run_workload(Run *run, Pb__Benchmark *workload, GError **error)
{
    Pb__Config config = *run->specimen->attempt->config;
    Attempt on_workload = *run->specimen->attempt;
    config.benchmark = workload;
    on_workload.config = &config;
    const Attempt *attempt = &on_workload;
    Pb__Program program = PB__PROGRAM__INIT;
    program.source = (Pb__Source *)source_of(run->specimen);
    program.outputs = (char *)run->specimen->outputs;
    g_autoptr(RunFolder) folder =
        run_folder_new(attempt->work, attempt->config, &program, attempt->env, RUN_SLOT, error);
    if (folder == NULL || !attempt_begin_run(attempt, folder, error)) {
        return false;
    }
    const Job prepare = attempt_prepare_job(attempt, folder, run->timeout_ns);
    if (prepare.line != NULL && !run_job(run, "benchmark.prepare", prepare, error)) {
        return false;
    }
    if (run->ending.failure != NULL) {
        return true;
    }
    const char *binary = run_folder_place(folder)->binary;
    const Job job =
        attempt_workload(attempt, folder, attempt->config->benchmark->run,
                         run->mode == MODE_COUNTS ? stop_handler_wrap(attempt, binary) : binary);
    const char *what = workload->workload != NULL
                           ? arena_printf(attempt->arena, "the workload %s", workload->workload)
                           : "the benchmark";
    return run_job(run, what, job, error) && collect_counts(run, error);
}

static bool run_benchmark(Run *run, GError **error)
{
    const Pb__Config *config = run->specimen->attempt->config;
    Ending all = {0};
    for (size_t i = 0; i <= config->n_workloads; i++) {
        run->ending = (Ending){0};
        if (!run_workload(run, i == 0 ? config->benchmark : config->workloads[i - 1], error)) {
            return false;
        }
        all.failure = all.failure ?: run->ending.failure;
        all.timed_out |= run->ending.timed_out;
        all.wall_ns = MAX(all.wall_ns, run->ending.wall_ns);
    }
    run->ending = all;
    return true;
}

static bool carry_out(Run *run, GError **error)
{
    Specimen *specimen = run->specimen;
    const Attempt *attempt = specimen->attempt;
    if (run->command == COMMAND_VERIFY && attempt->config->behavior->verify == NULL) {
        return true;
    }
    g_autoptr(GError) failure = NULL;
    attempt_progress(attempt, "%s %.8s with sanitizers",
                     run->command == COMMAND_VERIFY ? "verifying" : "running",
                     source_of(specimen)->commit);
    return (run->command == COMMAND_VERIFY ? run_verify : run_benchmark)(run, &failure) ||
           absorb(attempt, &failure, &run->ending.failure, error);
}

bool specimen_run(Specimen *specimen, UserCommand command, GError **error)
{
    const Pb__SanitizeTask *task = specimen->attempt->task->sanitize;
    Run run = {specimen, command, MODE_PLAIN,
               .timeout_ns =
                   command == COMMAND_VERIFY ? task->verify_timeout_ns : task->timeout_ns};
    const bool done = carry_out(&run, error);
    specimen->endings[command] = run.ending;
    return done;
}

bool specimen_run_with_repeats(Specimen *specimen, UserCommand command, uint64_t timeout_ns,
                               GError **error)
{
    return carry_out(&(Run){specimen, command, MODE_REPEATS, .timeout_ns = timeout_ns}, error);
}

bool specimen_count_server(Specimen *specimen, GError **error)
{
    return carry_out(&(Run){specimen, COMMAND_BENCHMARK, MODE_COUNTS,
                            .timeout_ns = specimen->attempt->task->sanitize->timeout_ns},
                     error);
}
