#include "tasks/sampler.h"

#include "run/elf_file.h"
#include "run/perf.h"
#include "tasks/recorder.h"

#include <string.h>

/* Trace builds take slot 0. */
enum {
    SAMPLED_SLOT = 1,
};

static bool check_symbols(const char *binary, GError **error)
{
    g_autoptr(ElfFile) file = elf_file_open(binary);
    return (file != NULL && elf_file_find_section(file, ".symtab", NULL)) ||
           error_set(error, ERROR_FAILED, "the measurement build is stripped of its symbols");
}

static char *sample(const Attempt *attempt, RunFolder *run, const Usage *usage, GError **error)
{
    const char *tmp = attempt->work->tmp;
    g_autofree char *script = g_build_filename(tmp, "sampled", NULL);
    g_autofree char *folder = g_build_filename(tmp, "samples", NULL);
    g_autofree char *text = g_build_filename(tmp, "samples.txt", NULL);
    PerfSetup setup = {
        .tool = g_environ_getenv(attempt->env, "PERF") ?: "perf",
        .binary = run_folder_place(run)->binary,
        .folder = folder,
        .expected_cpu_ns = usage->user_ns,
    };
    g_autofree char *line = perf_script_line(&setup, text);
    Job convert = {
        .line = line, .env = attempt->env, .timeout_ns = attempt->task->trace->timeout_ns};
    if (!check_symbols(setup.binary, error) ||
        !attempt_prepare_run(attempt, run, convert.timeout_ns, error) ||
        !perf_prepare(&setup, script, error) ||
        !attempt_require(attempt, "perf record", trace_run_job(attempt, run, script), error) ||
        !attempt_require(attempt, "perf script", convert, error)) {
        return NULL;
    }
    g_autoptr(Profile) profile = trace_load(text, NULL);
    if (profile == NULL) {
        error_set(error, ERROR_FAILED, "the run was too short for perf to take any");
        return NULL;
    }
    return trace_store(attempt, profile, error);
}

bool sampler_sample(const Attempt *attempt, const Pb__Program *program, Sampling *sampling,
                    GError **error)
{
    attempt_progress(attempt, "sampling %.8s", program->source->commit);
    g_autoptr(RunFolder) run =
        run_folder_new(attempt->work, attempt->config, program, attempt->env, SAMPLED_SLOT, error);
    g_auto(JobResult) plain = {0};
    if (run == NULL ||
        !attempt_prepare_run(attempt, run, attempt->task->trace->timeout_ns, error) ||
        !attempt_run(attempt, trace_run_job(attempt, run, run_folder_place(run)->binary), &plain,
                     error)) {
        return false;
    }
    if (!job_succeeded(&plain)) {
        return attempt_blame("benchmark.trace_run", &plain, error);
    }
    sampling->wall_ns = plain.usage.wall_ns;

    g_autoptr(GError) trouble = NULL;
    sampling->samples = sample(attempt, run, &plain.usage, &trouble);
    if (trouble == NULL) {
        return true;
    }
    if (error_kind(trouble) == ERROR_CANCELED) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    sampling->note = arena_printf(
        attempt->arena, "There are no samples to check the trace against: %.*s.%s",
        (int)strcspn(trouble->message, "\n"), trouble->message,
        trouble->domain == TASK_FAILURE ? " `perfctl doctor` checks whether perf works here." : "");
    return true;
}
