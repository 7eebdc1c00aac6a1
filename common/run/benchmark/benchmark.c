#include "run/benchmark/benchmark.h"

#include "base/text/number.h"
#include "base/text/units.h"
#include "run/benchmark/preset.h"
#include "run/benchmark/scanner.h"
#include "run/pattern.h"
#include "run/process/counters.h"
#include "run/process/cpu_list.h"
#include "run/server/service.h"

#include <math.h>
#include <unistd.h>

static const char PADDING_VARIABLE[] = "PERFCTL_PADDING=";

struct Benchmark {
    Runner *runner;
    char *metric_text;
    GRegex *metric; /* NULL for METRIC_WALL and for a preset */
    const Preset *preset;
    GRegex *digest;
    uint64_t transactions;
    char *last_figure; /* the metric, as the run before printed it */
    HostWatch *watch;  /* made by the first run, which tells the CPUs */
};

/* What reads one run's output. */
typedef struct {
    Scanner *scanner;
    Scanner *server_scanner;
    PresetReader *preset; /* may be NULL */
} Readers;

static void readers_read(void *context, Stream stream, const char *data, size_t length)
{
    Readers *readers = context;
    scanner_read(readers->scanner, stream, data, length);
    if (readers->preset != NULL) {
        preset_reader_read(readers->preset, stream, data, length);
    }
}

GArray *measurement_readings(const Measurement *measurement)
{
    const Usage *usage = &measurement->usage;
    const Reading all[] = {
        measurement->reading,
        {"wall", "ns", (double)usage->wall_ns, .better = BETTER_LOWER},
        {"cpu", "ns", (double)(usage->user_ns + usage->system_ns), .better = BETTER_LOWER},
        {"memory", "bytes", (double)usage->peak_memory_bytes, .better = BETTER_LOWER},
    };
    return g_array_append_vals(g_array_new(false, false, sizeof(Reading)), all, G_N_ELEMENTS(all));
}

void measurement_clear(Measurement *measurement)
{
    g_clear_pointer(&measurement->failure, g_free);
    g_clear_pointer(&measurement->tail, g_free);
    reading_clear(&measurement->reading);
    digest_clear(&measurement->digest);
}

Benchmark *benchmark_new(Runner *runner, const BenchmarkSpec *spec, GError **error)
{
    g_autoptr(Benchmark) benchmark = g_new(Benchmark, 1);
    *benchmark = (Benchmark){.runner = runner,
                             .metric_text = g_strdup(spec->metric),
                             .preset = preset_find(spec->metric),
                             .transactions = MAX(spec->transactions, 1)};
    if (!g_str_equal(spec->metric, METRIC_WALL) && benchmark->preset == NULL &&
        (benchmark->metric = pattern_for_metric(spec->metric, error)) == NULL) {
        return NULL;
    }
    if (spec->digest != NULL &&
        (benchmark->digest = pattern_for_digest(spec->digest, error)) == NULL) {
        return NULL;
    }
    return g_steal_pointer(&benchmark);
}

void benchmark_free(Benchmark *benchmark)
{
    g_clear_pointer(&benchmark->metric, g_regex_unref);
    g_clear_pointer(&benchmark->digest, g_regex_unref);
    g_clear_pointer(&benchmark->watch, host_watch_free);
    g_free(benchmark->metric_text);
    g_free(benchmark->last_figure);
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

/* Why the reading is unusable, or NULL. */
static char *reading_problem(const Benchmark *benchmark, const Reading *reading)
{
    if (reading->matches == 0 && benchmark->preset != NULL) {
        return g_strdup_printf("printed no throughput as %s does", preset_name(benchmark->preset));
    }
    if (reading->matches == 0) {
        return g_strdup_printf("printed nothing that matches the metric '%s' (for a program "
                               "that prints no throughput, the metric `wall` times the run)",
                               benchmark->metric_text);
    }
    if (isfinite(reading->value) && reading->value > 0) {
        return NULL;
    }
    return g_strdup_printf("printed '%s' as its metric, which is %s", reading->text,
                           isfinite(reading->value) ? "not above zero" : "not a number");
}

/* A comparison across a thousand would otherwise find a gain in the locale's marks. */
static char *locale_problem(Benchmark *benchmark, const char *figure)
{
    g_autofree char *last = g_steal_pointer(&benchmark->last_figure);
    benchmark->last_figure = g_strdup(figure);
    if (last == NULL || figure == NULL ||
        !(number_is_belied(figure, last) || number_is_belied(last, figure))) {
        return NULL;
    }
    return g_strdup_printf(
        "printed '%s' as its metric, and the run before '%s', so its locale's marks are ambiguous; "
        "run it with LC_ALL=C",
        figure, last);
}

static bool finish_scans(const Readers *readers, Measurement *measurement, GError **error)
{
    Digest served = {0};
    const bool scanned =
        scanner_finish(readers->scanner, &measurement->reading, &measurement->digest, error) &&
        scanner_finish(readers->server_scanner, &(Reading){0}, &served, error);
    if (scanned) {
        digest_append(&measurement->digest, &served);
    }
    digest_clear(&served);
    return scanned;
}

/* Reads the metric and the digest. Returns why the run failed, or NULL. */
static char *read_results(Benchmark *benchmark, const Readers *readers, const JobResult *result,
                          Measurement *measurement)
{
    if (!job_succeeded(result)) {
        return g_strdup(result->ending);
    }
    g_autoptr(GError) cause = NULL;
    if (!finish_scans(readers, measurement, &cause)) {
        return g_strdup_printf(
            "printed output that is too costly to match; simplify the pattern (%s)",
            cause->message);
    }
    const char *failure = readers->preset != NULL
                              ? preset_reader_finish(readers->preset, &measurement->reading)
                              : NULL;
    if (failure != NULL) {
        return g_strdup_printf("had requests that failed, so its speed does not count: %s",
                               failure);
    }
    if (benchmark->metric != NULL || benchmark->preset != NULL) {
        return reading_problem(benchmark, &measurement->reading)
                   ?: locale_problem(benchmark, measurement->reading.text);
    }
    measurement->reading.value =
        (double)benchmark->transactions * NS_PER_SECOND / (double)MAX(result->usage.wall_ns, 1);
    return NULL;
}

bool benchmark_run(Benchmark *benchmark, const Job *job, size_t padding, Measurement *measurement,
                   GError **error)
{
    if (benchmark->watch == NULL) {
        benchmark->watch = host_watch_new("/", first_cpu(job->cpus));
    }
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *filler = g_strnfill(padding, 'x');
    g_autofree char *variable = g_strconcat(PADDING_VARIABLE, filler, NULL);
    Readers readers = {
        .scanner = scanner_new(arena, benchmark->metric, benchmark->digest),
        .server_scanner = scanner_new(arena, NULL, benchmark->digest),
        .preset = benchmark->preset != NULL ? preset_reader_new(arena, benchmark->preset) : NULL,
    };
    Job measured = *job;
    measured.env = environment_with(arena, job->env ?: environ, variable);
    measured.counters = hardware_counters;
    measured.read_output = readers_read;
    measured.context = &readers;
    Service service;
    if (job->service != NULL) {
        service = *job->service;
        service.env = environment_with(arena, service.env, variable);
        service.read_output = scanner_read;
        service.context = readers.server_scanner;
        measured.service = &service;
    }

    g_auto(JobResult) result = {0};
    host_watch_start(benchmark->watch);
    if (!service_run(benchmark->runner, &measured, &result, error)) {
        return false;
    }
    *measurement = (Measurement){.usage = result.usage, .host = host_watch_stop(benchmark->watch)};
    g_autofree char *problem = read_results(benchmark, &readers, &result, measurement);
    measurement->reading.metric = "throughput";
    measurement->reading.unit = "1/s";
    if (problem != NULL) {
        measurement->outcome = result.end == JOB_TIMED_OUT ? RUN_TIMED_OUT : RUN_FAILED;
        measurement->failure = g_strjoin("\n", problem, *result.tail ? result.tail : NULL, NULL);
    }
    measurement->tail = g_steal_pointer(&result.tail);
    return true;
}
