#include "run/benchmark/benchmark.h"

#include "run/benchmark/figures.h"
#include "run/benchmark/scanner.h"
#include "run/pattern.h"
#include "run/process/counters.h"
#include "run/process/cpu_list.h"
#include "run/server/service.h"

#include <unistd.h>

static const char PADDING_VARIABLE[] = "PERFCTL_PADDING=";

struct Benchmark {
    Arena *arena;
    Runner *runner;
    Figures *figures;
    const char *goal;
    bool fixed_duration, goal_only, is_by_wall;
    GRegex *digest;
    HostWatch *watch; /* made by the first run, which tells the CPUs */
};

/* What reads one run's output. */
typedef struct {
    FigureReader *figures;
    Scanner *scanner;
    Scanner *server_scanner;
} Readers;

static void readers_read(void *context, Stream stream, const char *data, size_t length)
{
    Readers *readers = context;
    figure_reader_read(readers->figures, stream, data, length);
    scanner_read(readers->scanner, stream, data, length);
}

static void add_usage_readings(Measurement *measurement)
{
    const Usage *usage = &measurement->usage;
    const Reading all[] = {
        {"wall", "ns", (double)usage->wall_ns, .better = BETTER_LOWER},
        {"cpu", "ns", (double)(usage->user_ns + usage->system_ns), .better = BETTER_LOWER},
        {"memory", "bytes", (double)usage->peak_memory_bytes, .better = BETTER_LOWER},
    };
    g_array_append_vals(measurement->figures, all, G_N_ELEMENTS(all));
}

static void add_timed_readings(const Measurement *measurement, GArray *readings)
{
    Reading sums[] = {{"timed", "ns", .better = BETTER_LOWER},
                      {"goal_timed", "ns", .better = BETTER_LOWER}};
    FOR_EACH_READING (figure, measurement->figures) {
        sums[0].value += figure->timed_ns;
        sums[1].value += figure->in_goal ? figure->timed_ns : 0;
    }
    g_array_append_vals(readings, sums, G_N_ELEMENTS(sums));
}

GArray *measurement_readings(const Measurement *measurement)
{
    GArray *readings = g_array_new(false, false, sizeof(Reading));
    g_array_append_val(readings, measurement->reading);
    FOR_EACH_READING (figure, measurement->figures) {
        if (!figure->in_goal || !g_str_equal(figure->metric, measurement->reading.metric)) {
            g_array_append_val(readings, *figure);
        }
    }
    if (figures_are_by_harness(measurement->benchmark->figures)) {
        add_timed_readings(measurement, readings);
    }
    const Reading setup = {"setup", "ns", (double)measurement->usage.setup_ns,
                           .better = BETTER_LOWER};
    return g_array_append_vals(readings, &setup, setup.value > 0);
}

/* From the figures that are marked as its parts. */
static void set_goal(Measurement *measurement)
{
    const Benchmark *benchmark = measurement->benchmark;
    const Preset *preset = figures_preset(benchmark->figures);
    const Reading *own = &g_array_index(measurement->figures, Reading, 0);
    const bool is_own = own->in_goal && (preset == NULL || !preset->is_suite);
    const double scale =
        is_own && own->better == BETTER_HIGHER ? figures_rate_scale(benchmark->figures) : 1;
    Reading *goal = &measurement->reading;
    reading_clear(goal);
    *goal = (Reading){is_own ? METRIC_THROUGHPUT : "goal", "1/s",
                      goal_rate(measurement->figures, &measurement->unit) / scale, .in_goal = true};
    measurement->unit.factor *= *measurement->unit.name != '\0' ? scale : 1;
    if (preset == NULL || !preset->is_suite) {
        goal->text = g_strdup(own->text);
        goal->line = g_strdup(own->line);
        goal->ambiguous = own->ambiguous;
        goal->matches = own->matches;
    }
}

bool measurement_is_printed(const Measurement *measurement)
{
    return !measurement->benchmark->is_by_wall;
}

char *measurement_align(Measurement *measurement, const Measurement *baseline)
{
    const Preset *preset = figures_preset(measurement->benchmark->figures);
    const Alignment how = {.by_order = preset == NULL || preset->names_commands,
                           .goal_only = measurement->benchmark->goal_only};
    char *problem = goal_align(measurement->figures, baseline->figures, measurement->arena, how);
    if (problem == NULL) {
        set_goal(measurement);
    }
    return problem;
}

void measurement_clear(Measurement *measurement)
{
    g_clear_pointer(&measurement->failure, g_free);
    g_clear_pointer(&measurement->tail, g_free);
    g_clear_pointer(&measurement->arena, arena_free);
    reading_clear(&measurement->reading);
    digest_clear(&measurement->digest);
}

BenchmarkSpec benchmark_spec_of(const Pb__Benchmark *given, const char *digest)
{
    static const Better directions[] = {[false] = BETTER_HIGHER, [true] = BETTER_LOWER};
    return (BenchmarkSpec){given->metric,
                           digest,
                           given->transactions,
                           given->goal,
                           given->has_lower_is_better ? &directions[!!given->lower_is_better]
                                                      : NULL,
                           given->fixed_duration,
                           given->goal_only};
}

Benchmark *benchmark_new(Runner *runner, const BenchmarkSpec *spec, GError **error)
{
    g_autoptr(Benchmark) benchmark = g_new(Benchmark, 1);
    Arena *arena = arena_new();
    *benchmark = (Benchmark){
        .arena = arena,
        .runner = runner,
        .figures = figures_new(arena, spec->metric, spec->better, spec->transactions, error),
        .goal = arena_text(arena, spec->goal),
        .fixed_duration = spec->fixed_duration,
        .goal_only = spec->goal_only,
        .is_by_wall = g_str_equal(spec->metric, METRIC_WALL)};
    if (benchmark->figures == NULL ||
        (spec->digest != NULL &&
         (benchmark->digest = pattern_for_digest(spec->digest, error)) == NULL)) {
        return NULL;
    }
    return g_steal_pointer(&benchmark);
}

void benchmark_free(Benchmark *benchmark)
{
    g_clear_pointer(&benchmark->digest, g_regex_unref);
    g_clear_pointer(&benchmark->watch, host_watch_free);
    arena_free(benchmark->arena);
    g_free(benchmark);
}

static unsigned first_cpu(const char *list)
{
    cpu_set_t cpus;
    unsigned cpu = 0;
    if (list != NULL && cpu_list_parse(list, &cpus, NULL)) {
        while (!CPU_ISSET(cpu, &cpus)) {
            cpu++;
        }
    }
    return cpu;
}

/* Borrows the strings. */
static char **environment_with(Arena *arena, char *const *env, char *padding)
{
    GPtrArray *padded = arena_list(arena);
    for (; *env != NULL; env++) {
        if (!g_str_has_prefix(*env, PADDING_VARIABLE)) {
            g_ptr_array_add(padded, *env);
        }
    }
    g_ptr_array_add(padded, padding);
    return (char **)padded->pdata;
}

static bool finish_scans(const Readers *readers, Measurement *measurement, GError **error)
{
    Digest served = {0};
    const bool scanned =
        scanner_finish(readers->scanner, &(Reading){0}, &measurement->digest, error) &&
        scanner_finish(readers->server_scanner, &(Reading){0}, &served, error);
    if (scanned) {
        digest_append(&measurement->digest, &served);
    }
    digest_clear(&served);
    return scanned;
}

bool benchmark_sets_own_time(const Benchmark *benchmark)
{
    return benchmark->fixed_duration || figures_are_by_harness(benchmark->figures);
}

/* Where a faster run does more work, its CPU time counts for each operation: the share of a CPU
 * that the run kept busy, over its rate. */
static char *mark_goal(Measurement *measurement)
{
    const Benchmark *benchmark = measurement->benchmark;
    GArray *figures = measurement->figures;
    if (goal_kind(benchmark->goal) != GOAL_CPU || !benchmark_sets_own_time(benchmark)) {
        return goal_mark(benchmark->goal, figures);
    }
    char *problem = goal_mark(NULL, figures);
    if (problem != NULL) {
        return problem;
    }
    const Usage *usage = &measurement->usage;
    const double busy = (double)MAX(usage->user_ns + usage->system_ns, 1) / (double)usage->wall_ns;
    RateUnit unit;
    const Reading each = {"cpu per operation", "ns/op",
                          busy * NS_PER_SECOND / goal_rate(figures, &unit), .better = BETTER_LOWER,
                          .in_goal = true};
    FOR_EACH_READING (figure, figures) {
        figure->in_goal = false;
    }
    g_array_append_val(figures, each);
    return NULL;
}

/* Reads the figures and the digest. Returns why the run failed, or NULL. */
static char *read_results(const Readers *readers, const Job *job, const JobResult *result,
                          Measurement *measurement)
{
    if (!job_succeeded(result)) {
        return g_strdup(result->ending);
    }
    g_autoptr(GError) cause = NULL;
    if (!finish_scans(readers, measurement, &cause)) {
        return scanner_blame(cause);
    }
    char *problem =
        figure_reader_finish(readers->figures, job, &result->usage, measurement->figures);
    if (problem != NULL) {
        return problem;
    }
    add_usage_readings(measurement);
    problem = mark_goal(measurement);
    if (problem == NULL) {
        set_goal(measurement);
    }
    return problem;
}

/* What the readers gave dies with them. */
static void keep_texts(Measurement *measurement)
{
    FOR_EACH_READING (figure, measurement->figures) {
        figure->metric = arena_text(measurement->arena, figure->metric);
        figure->unit = arena_text(measurement->arena, figure->unit);
        figure->text = arena_text(measurement->arena, figure->text);
        figure->line = arena_text(measurement->arena, figure->line);
    }
}

struct BenchmarkRun {
    Arena *arena; /* owns it */
    Benchmark *benchmark;
    Runner *runner;
    Readers readers;
    Job job;
    Service service;
};

static BenchmarkRun *run_new(Benchmark *benchmark, Runner *runner, const Job *job, size_t padding)
{
    if (benchmark->watch == NULL) {
        benchmark->watch = host_watch_new("/", first_cpu(job->cpus));
    }
    Arena *arena = arena_new();
    g_autofree char *filler = g_strnfill(padding, 'x');
    char *variable = arena_printf(arena, "%s%s", PADDING_VARIABLE, filler);
    const Readers readers = {
        .figures = figure_reader_new(arena, benchmark->figures),
        .scanner = scanner_new(arena, NULL, benchmark->digest),
        .server_scanner = scanner_new(arena, NULL, benchmark->digest),
    };
    BenchmarkRun *run =
        arena_value(arena, BenchmarkRun, {arena, benchmark, runner, readers, .job = *job});
    run->job.env = environment_with(arena, job->env ?: environ, variable);
    run->job.counters = hardware_counters;
    run->job.read_output = readers_read;
    run->job.context = &run->readers;
    if (job->service != NULL) {
        run->service = *job->service;
        run->service.env = environment_with(arena, job->service->env, variable);
        run->service.read_output = scanner_read;
        run->service.context = readers.server_scanner;
        run->job.service = &run->service;
    }
    host_watch_start(benchmark->watch);
    return run;
}

static void read_run(const BenchmarkRun *run, JobResult *result, Measurement *measurement)
{
    *measurement = (Measurement){.usage = result->usage,
                                 .host = host_watch_stop(run->benchmark->watch),
                                 .arena = arena_new(),
                                 .benchmark = run->benchmark};
    measurement->figures = arena_vector(measurement->arena, sizeof(Reading));
    g_autofree char *problem = read_results(&run->readers, &run->job, result, measurement);
    keep_texts(measurement);
    if (problem != NULL) {
        measurement->outcome = result->end == JOB_TIMED_OUT ? RUN_TIMED_OUT : RUN_FAILED;
        measurement->failure = g_strjoin("\n", problem, *result->tail ? result->tail : NULL, NULL);
    }
    measurement->tail = g_steal_pointer(&result->tail);
}

bool benchmark_run(Benchmark *benchmark, const Job *job, size_t padding, Measurement *measurement,
                   GError **error)
{
    BenchmarkRun *run = run_new(benchmark, benchmark->runner, job, padding);
    g_auto(JobResult) result = {0};
    const bool ran = service_run(run->runner, &run->job, &result, error);
    if (ran) {
        read_run(run, &result, measurement);
    }
    arena_free(run->arena);
    return ran;
}

BenchmarkRun *benchmark_begin(Benchmark *benchmark, Runner *runner, const Job *job, size_t padding,
                              GError **error)
{
    BenchmarkRun *run = run_new(benchmark, runner, job, padding);
    if (!runner_begin(runner, &run->job, error)) {
        arena_free(run->arena);
        return NULL;
    }
    return run;
}

Runner *benchmark_run_runner(const BenchmarkRun *run)
{
    return run->runner;
}

bool benchmark_end(BenchmarkRun *run, Measurement *measurement, GError **error)
{
    g_auto(JobResult) result = {0};
    const bool ran = runner_end(run->runner, &result, error);
    if (ran) {
        read_run(run, &result, measurement);
    }
    arena_free(run->arena);
    return ran;
}

void benchmark_abandon(BenchmarkRun *run)
{
    g_auto(JobResult) result = {0};
    runner_end(run->runner, &result, NULL);
    arena_free(run->arena);
}
