/* A profile of a whole suite would give leads in results that are not the goal. */
#include "run/benchmark/benchmark.h"
#include "run/benchmark/preset.h"
#include "tasks/profile/profiling.h"

typedef struct {
    GPtrArray *goal; /* the names of its results; empty if the run failed */
    unsigned others;
} Results;

static bool find_results(const Attempt *attempt, const char *line, Results *results, GError **error)
{
    const Pb__ProfileTask *task = attempt->task->trace;
    const BenchmarkSpec spec = benchmark_spec_of(attempt->config->benchmark, NULL);
    g_autoptr(Benchmark) benchmark = benchmark_new(attempt->runner, &spec, error);
    g_autoptr(RunFolder) run = benchmark != NULL
                                   ? run_folder_new(attempt->work, attempt->config, task->measured,
                                                    attempt->env, MEASURED_SLOT, error)
                                   : NULL;
    if (run == NULL || !attempt_prepare_run(attempt, run, task->timeout_ns, error)) {
        return false;
    }
    Job job = attempt_workload(attempt, run, line, run_folder_place(run)->binary);
    job.timeout_ns = task->timeout_ns;
    job.cancel_fd = attempt->context->cancel_fd;
    job.log_fd = attempt->context->log_fd;
    attempt_log_job(attempt, &job);
    g_auto(Measurement) measurement = {0};
    if (!benchmark_run(benchmark, &job, 0, &measurement, error)) {
        return false;
    }
    *results = (Results){.goal = arena_list(attempt->arena)};
    FOR_EACH_READING (reading, measurement.figures) {
        if (reading->in_goal && measurement.outcome == RUN_MEASURED) {
            g_ptr_array_add(results->goal, arena_text(attempt->arena, reading->metric));
        } else {
            results->others += reading->is_result;
        }
    }
    return true;
}

static void set_trace_run(Attempt *attempt, char *line)
{
    Pb__Config *config = arena_array(attempt->arena, Pb__Config, 1);
    *config = *attempt->config;
    config->benchmark = arena_array(attempt->arena, Pb__Benchmark, 1);
    *config->benchmark = *attempt->config->benchmark;
    config->benchmark->trace_run = line;
    attempt->config = config;
}

bool narrowing_apply(Attempt *attempt, GPtrArray *notes, GError **error)
{
    const Pb__Benchmark *given = attempt->config->benchmark;
    const Preset *preset = preset_find(given->metric);
    if (preset == NULL || !preset->is_suite || given->goal == NULL ||
        goal_kind(given->goal) != GOAL_RESULTS || !g_str_equal(given->trace_run, given->run) ||
        attempt->task->trace->measured == NULL) {
        return true;
    }
    Results all;
    if (!find_results(attempt, given->run, &all, error)) {
        return false;
    }
    if (all.goal->len == 0 || all.others == 0) {
        return true;
    }
    char *line = arena_keep(attempt->arena, preset_narrow(preset, given->run, all.goal), g_free);
    Results few = all;
    if (line != NULL && !find_results(attempt, line, &few, error)) {
        return false;
    }
    if (few.goal->len == all.goal->len && few.others < all.others) {
        set_trace_run(attempt, line);
    } else {
        g_ptr_array_add(notes, "The profile covers the whole suite, since no filter could be added "
                               "to benchmark.run. Give a benchmark.trace_run that runs only the "
                               "goal.");
    }
    return true;
}
