/* Times fixed work again and again, to learn how much this host's timings vary. */
#include "agent/commands.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text/terminal.h"
#include "base/text/units.h"
#include "host/affinity.h"
#include "host/kernel_settings.h"
#include "run/benchmark/host_state.h"
#include "run/host_lock.h"
#include "stats/summary.h"
#include "stats/verdict.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)
#define SHORTEST_DURATION_NS (100 * NS_PER_MS)
#define LONGEST_DURATION_NS (3600 * NS_PER_SECOND)

#define LONGEST_RUN_NS NS_PER_SECOND
#define CALIBRATION_NS (5 * NS_PER_MS)

enum {
    FEWEST_RUNS = 25,
    SLICES = 24,                   /* of a run */
    TABLE_WORDS = 4 * 1024 * 1024, /* 32 MB */
};

typedef enum {
    NOISE_LOAD_COMPUTE, /* stays in registers: feels frequency changes, SMT and lost time */
    NOISE_LOAD_MEMORY,  /* misses the caches: feels the neighbors too */
    NOISE_LOAD_COUNT,
} NoiseLoad;

typedef struct {
    double noise[NOISE_LOAD_COUNT]; /* of one run, as a fraction */
    double interleaved_noise;       /* likewise, of the noisier load */
    unsigned runs;                  /* of each load */
    uint64_t run_ns;                /* about how long each took */
    HostState host;
} NoiseSurvey;

static uint64_t scramble(uint64_t state)
{
    state ^= state << 13;
    state ^= state >> 7;
    return state ^ (state << 17);
}

/* Several independent chains fill the core's ports, as real code does, so a busy sibling shows. */
static void compute(volatile uint64_t *table, uint64_t steps)
{
    uint64_t a = 1;
    uint64_t b = 2;
    uint64_t c = 3;
    uint64_t d = 4;
    for (uint64_t i = 0; i < steps; i++) {
        a = scramble(a);
        b = scramble(b);
        c = scramble(c);
        d = scramble(d);
    }
    table[0] = a ^ b ^ c ^ d;
}

static void update_at_random(volatile uint64_t *table, uint64_t steps)
{
    uint64_t state = 1;
    for (uint64_t i = 0; i < steps; i++) {
        state = scramble(state);
        table[state % TABLE_WORDS] += state;
    }
}

static const struct {
    const char *name;
    void (*run)(volatile uint64_t *table, uint64_t steps);
} workloads[NOISE_LOAD_COUNT] = {
    [NOISE_LOAD_COMPUTE] = {"compute", compute},
    [NOISE_LOAD_MEMORY] = {"memory", update_at_random},
};

static double time_run(NoiseLoad load, uint64_t *table, uint64_t steps)
{
    const uint64_t start = units_now_ns();
    workloads[load].run(table, steps);
    return (double)(units_now_ns() - start);
}

/* How many steps take about `run_ns`. The best of several tries is safe from a stall. */
static uint64_t calibrate(NoiseLoad load, uint64_t *table, uint64_t run_ns)
{
    for (uint64_t steps = 1024;; steps *= 2) {
        const double first = time_run(load, table, steps);
        const double second = time_run(load, table, steps);
        if (MIN(first, second) >= CALIBRATION_NS) {
            return (uint64_t)((double)steps * (double)run_ns / MIN(first, second)) + 1;
        }
    }
}

/* The same slices also give the noise of runs that take turns: of two runs in a row, one side is
 * given the even slices and the other the odd ones. */
static void survey_load(NoiseSurvey *survey, NoiseLoad load, uint64_t *table)
{
    const uint64_t steps = calibrate(load, table, survey->run_ns) / SLICES + 1;
    g_autofree double *times = g_new0(double, survey->runs);
    g_autofree double *ratios = g_new0(double, survey->runs / 2 + 1);
    double sides[2] = {0};
    for (unsigned run = 0; run < survey->runs; run++) {
        for (unsigned slice = 0; slice < SLICES; slice++) {
            const double ns = time_run(load, table, steps);
            times[run] += ns;
            sides[slice % 2] += ns;
        }
        if (run % 2 == 1) {
            ratios[run / 2] = log(sides[1] / sides[0]);
            sides[0] = sides[1] = 0;
        }
    }
    survey->noise[load] = summary_noise(times, survey->runs);
    survey->interleaved_noise =
        fmax(survey->interleaved_noise, summary_spread(ratios, survey->runs / 2) / G_SQRT2);
}

/* Keeps the calling thread busy for about `duration_ns`. */
static NoiseSurvey noise_survey(uint64_t duration_ns)
{
    NoiseSurvey survey = {.run_ns =
                              MIN(duration_ns / NOISE_LOAD_COUNT / FEWEST_RUNS, LONGEST_RUN_NS)};
    survey.runs = (unsigned)(duration_ns / NOISE_LOAD_COUNT / survey.run_ns);
    g_autofree uint64_t *table = g_new(uint64_t, TABLE_WORDS);
    memset(table, 1, TABLE_WORDS * sizeof *table);
    g_autoptr(HostWatch) watch = host_watch_new("/", (unsigned)MAX(sched_getcpu(), 0));
    host_watch_start(watch);
    for (NoiseLoad load = 0; load < NOISE_LOAD_COUNT; load++) {
        survey_load(&survey, load, table);
    }
    survey.host = host_watch_stop(watch);
    return survey;
}

static const double example_gains_pct[] = {2, 5, 10, 30};

static json_t *untuned_json(void)
{
    g_autoptr(GArray) settings = kernel_settings_find_noisy("/");
    json_t *names = json_array();
    for (unsigned i = 0; i < settings->len; i++) {
        const char *name = g_array_index(settings, KernelSetting, i).name;
        if (i == 0 || !g_str_equal(name, g_array_index(settings, KernelSetting, i - 1).name)) {
            json_array_append_new(names, json_string(name));
        }
    }
    return names;
}

static json_t *host_json(const HostState *host)
{
    return json_pack("{so so so so}", "steal_pct", json_figure(host->steal_pct), "cpu_pressure_pct",
                     json_figure(host->cpu_pressure_pct), "load", json_figure(host->load),
                     "governor", json_text(*host->governor != '\0' ? host->governor : NULL));
}

static json_t *resolution_json(double noise)
{
    const Decision decision = DECISION_DEFAULT;
    json_t *needs = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(example_gains_pct); i++) {
        const unsigned pairs = verdict_pairs_needed(&decision, noise, example_gains_pct[i] / 100);
        json_array_append_new(needs, json_pack("{sf sI}", "gain_pct", example_gains_pct[i], "pairs",
                                               (json_int_t)pairs));
    }
    return json_pack("{so so so}", "noise_pct", json_figure(100 * noise), "resolvable_gain_pct",
                     json_figure(100 * verdict_resolvable_gain(&decision, noise)), "pairs_needed",
                     needs);
}

/* A real program may be like either load, so the noisier one counts. */
static json_t *survey_json(const NoiseSurvey *survey)
{
    double noise = 0;
    json_t *by_load = json_object();
    for (NoiseLoad load = 0; load < NOISE_LOAD_COUNT; load++) {
        noise = fmax(noise, survey->noise[load]);
        json_object_set_new(by_load, workloads[load].name, json_figure(100 * survey->noise[load]));
    }
    json_t *report = resolution_json(noise);
    json_object_update_new(
        report, json_pack("{so si so si sI so so}", "interleaved",
                          resolution_json(survey->interleaved_noise), "max_pairs",
                          (int)DECISION_DEFAULT.max_pairs, "workload_noise_pct", by_load, "runs",
                          (int)survey->runs, "run_ns", (json_int_t)survey->run_ns, "host",
                          host_json(&survey->host), "untuned", untuned_json()));
    return report;
}

static void print_figure(const char *label, double value, const char *unit)
{
    if (!isnan(value)) {
        printf("  %-16s %6.1f%s\n", label, value, unit);
    }
}

static Formatted pairs_text(const json_t *resolution, size_t gain)
{
    const json_t *need = json_array_get(json_object_get(resolution, "pairs_needed"), gain);
    return units_count((uint64_t)json_get_figure(need, "pairs"));
}

static void print_survey(const NoiseSurvey *survey, const json_t *report)
{
    const json_t *interleaved = json_object_get(report, "interleaved");
    terminal_printf("One run varies by %.1f%% here. In %.0f pairs, this host can resolve a gain of "
                    "%.1f%% back to back, and of %.1f%% interleaved.\n\n",
                    json_get_figure(report, "noise_pct"), json_get_figure(report, "max_pairs"),
                    json_get_figure(report, "resolvable_gain_pct"),
                    json_get_figure(interleaved, "resolvable_gain_pct"));
    printf("Noise, over %u runs of %s each:\n", survey->runs, units_duration(survey->run_ns).text);
    for (NoiseLoad load = 0; load < NOISE_LOAD_COUNT; load++) {
        print_figure(workloads[load].name, 100 * survey->noise[load], "%");
    }
    puts("Pairs that it typically takes to show a gain, back to back and interleaved:");
    for (size_t i = 0; i < G_N_ELEMENTS(example_gains_pct); i++) {
        printf("  %-16s %6s %6s\n", units_gain(example_gains_pct[i]).text,
               pairs_text(report, i).text, pairs_text(interleaved, i).text);
    }
    puts("The host meanwhile:");
    print_figure("stolen time", survey->host.steal_pct, "%");
    print_figure("CPU pressure", survey->host.cpu_pressure_pct, "%");
    print_figure("load", survey->host.load, "");
    const json_t *untuned = json_object_get(report, "untuned");
    for (size_t i = 0; i < json_array_size(untuned); i++) {
        printf("%s%s%s", i == 0 ? "\n`sudo perf-agent tune` would quiet: " : ", ",
               json_string_value(json_array_get(untuned, i)),
               i + 1 == json_array_size(untuned) ? "\n" : "");
    }
}

static bool parse_duration(const char *text, uint64_t *ns, GError **error)
{
    *ns = DEFAULT_DURATION_NS;
    if (text != NULL && !units_parse_duration(text, ns, error)) {
        return error_prefix(error, "--duration: ");
    }
    return (*ns >= SHORTEST_DURATION_NS && *ns <= LONGEST_DURATION_NS) ||
           error_set(error, ERROR_INPUT, "--duration must be between 100ms and 1h");
}

static bool noise_run(Invocation *invocation, GError **error)
{
    const char *duration = NULL;
    const char *cpus = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        OPTION_TEXT("duration", &duration, "How long to measure (10s)", "TIME"),
        OPTION_TEXT("cpus", &cpus, "Measure on these CPUs", "LIST"),
        OPTION_JSON(&json),
        {0},
    };
    uint64_t duration_ns = 0;
    if (!command_parse(invocation, options, 0, 0, error) ||
        !parse_duration(duration, &duration_ns, error) ||
        (cpus != NULL && !affinity_move_to(cpus, error))) {
        return false;
    }
    g_autoptr(HostLock) lock = host_lock_await(
        HOST_LOCK_EXCLUSIVE, -1, "Waiting for other work on this host to finish.", error);
    if (lock == NULL) {
        return false;
    }
    g_autofree char *progress =
        g_strdup_printf("Measuring for %s", units_duration(duration_ns).text);
    log_progress(progress);
    const NoiseSurvey survey = noise_survey(duration_ns);
    log_progress(NULL);
    g_autoptr(json_t) report = survey_json(&survey);
    if (json) {
        json_print(report);
    } else {
        print_survey(&survey, report);
    }
    return true;
}

const Command noise_command = {
    .name = "noise",
    .operands = "",
    .summary = "Measure this host's noise, and say what gain it can resolve",
    .examples = "  perf-agent noise\n"
                "  perf-agent noise --duration 1m --cpus 2-3 --json\n",
    .run = noise_run,
};
