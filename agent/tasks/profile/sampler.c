#include "tasks/profile/sampler.h"

#include "base/files.h"
#include "base/spawn.h"
#include "base/text/units.h"
#include "capture/profilers/hooks.h"
#include "capture/profilers/perf.h"
#include "profile/elf_file.h"
#include "tasks/profile/inlining.h"
#include "tasks/profile/recorder.h"
#include "workspace/cache.h"

#include <string.h>

#define NO_SAMPLES "There are no samples to check the trace against: "

/* Past both of these, samples that leave out the kernel would rank the wrong things first. */
#define MUCH_KERNEL_SHARE 0.33
#define MUCH_KERNEL_NS (50 * NS_PER_MS)

#define NOTEWORTHY_SHARE 0.05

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

static bool check_coverage(const char *text, const Usage *usage, GError **error)
{
    double kernel_share = (double)usage->system_ns / (double)(usage->user_ns + usage->system_ns);
    return usage->system_ns < MUCH_KERNEL_NS || kernel_share < MUCH_KERNEL_SHARE ||
           perf_sampled_kernel(text) ||
           error_set(error, ERROR_FAILED,
                     "the program spends %.0f%% of its time in the kernel, which perf may sample "
                     "only with kernel.perf_event_paranoid at 1 or less",
                     100 * kernel_share);
}

static bool sample(const Attempt *attempt, RunFolder *run, const Usage *usage, uint64_t period_ns,
                   const char *text, GError **error)
{
    g_autofree char *script = g_build_filename(attempt->work->tmp, "sampled", NULL);
    g_autofree char *folder = g_build_filename(attempt->work->tmp, "samples", NULL);
    PerfSetup setup = {
        .tool = spawn_tool("perf", attempt->env),
        .binary = run_folder_place(run)->binary,
        .folder = folder,
        .period_ns = period_ns,
    };
    g_autofree char *line = perf_script_line(&setup, text);
    Job convert = {
        .line = line, .env = attempt->env, .timeout_ns = attempt->task->trace->timeout_ns};
    return check_symbols(setup.binary, error) &&
           attempt_prepare_run(attempt, run, convert.timeout_ns, error) &&
           run_folder_suit_profilers(run, error) && perf_prepare(&setup, script, error) &&
           attempt_require(attempt, "perf record", trace_run_job(attempt, run, script), error) &&
           attempt_require(attempt, "perf script", convert, error) &&
           check_coverage(text, usage, error);
}

static bool run_plainly(const Attempt *attempt, RunFolder *run, JobResult *result, GError **error)
{
    Job job = trace_run_job(attempt, run, run_folder_place(run)->binary);
    return attempt_prepare_run(attempt, run, job.timeout_ns, error) &&
           attempt_run(attempt, job, result, error) &&
           (job_succeeded(result) || attempt_blame("benchmark.trace_run", result, error));
}

bool sampler_sample(const Attempt *attempt, Sampling *sampling, GError **error)
{
    const Pb__Program *program = attempt->task->trace->measured;
    attempt_progress(attempt, "sampling %.8s", program->source->commit);
    g_autoptr(RunFolder) run =
        run_folder_new(attempt->work, attempt->config, program, attempt->env, SAMPLED_SLOT, error);
    g_auto(JobResult) plain = {0};
    if (run == NULL || !run_plainly(attempt, run, &plain, error)) {
        return false;
    }
    const Usage usage = plain.usage;
    sampling->wall_ns = usage.wall_ns;
    sampling->period_ns = perf_period_ns(usage.user_ns + usage.system_ns);
    if (plain.daemonized) {
        sampling->note =
            arena_text(attempt->arena, NO_SAMPLES "the server daemonizes, and perf "
                                                  "follows only one in the foreground.");
        return true;
    }

    char *text = arena_printf(attempt->arena, "%s/samples.txt", attempt->work->tmp);
    g_autoptr(GError) trouble = NULL;
    if (sample(attempt, run, &usage, sampling->period_ns, text, &trouble)) {
        sampling->text = text;
        return true;
    }
    if (error_kind(trouble) == ERROR_CANCELED) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    sampling->note = arena_printf(
        attempt->arena, NO_SAMPLES "%.*s.%s", (int)strcspn(trouble->message, "\n"),
        trouble->message,
        trouble->domain == TASK_FAILURE
            ? " `perfctl task log ID` of the trace shows why; a container often forbids perf."
            : "");
    return true;
}

/* The set of the trace's functions that the measurement build has too. */
static GHashTable *find_kept(const Attempt *attempt, const Profile *trace, GError **error)
{
    g_autofree char *outputs =
        cache_archive(attempt->work, attempt->task->trace->measured->outputs, error);
    if (outputs == NULL) {
        return NULL;
    }
    g_autoptr(GHashTable) traced = g_hash_table_new(g_str_hash, g_str_equal);
    for (FunctionId id = 0; id < trace->function_count; id++) {
        g_hash_table_add(traced, (char *)trace->functions[id].normalized);
    }
    GHashTable *kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) names = tree_list(outputs);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(outputs, names->pdata[i], NULL);
        g_ptr_array_unref(hooks_find_symbols(path, traced, kept));
    }
    return kept;
}

bool sampler_store(const Attempt *attempt, Sampling *sampling, const Profile *trace, char **blob,
                   GError **error)
{
    g_autoptr(Profile) raw = sampling->text != NULL ? trace_load(sampling->text, NULL) : NULL;
    if (raw == NULL) {
        if (sampling->text != NULL) {
            sampling->note = arena_text(attempt->arena, NO_SAMPLES "the run is too short.");
        }
        return true;
    }
    double moved = 0;
    g_autoptr(GHashTable) kept = find_kept(attempt, trace, error);
    g_autoptr(Profile) samples =
        kept != NULL ? inlining_undo(raw, sampling->period_ns, trace, kept, &moved, error) : NULL;
    if (moved >= NOTEWORTHY_SHARE) {
        sampling->note = arena_text(attempt->arena,
                                    "The measurement build inlines some traced functions, so their "
                                    "callers' samples were divided as the trace divides the time.");
    }
    *blob = samples != NULL ? trace_store(attempt, samples, error) : NULL;
    return *blob != NULL;
}
