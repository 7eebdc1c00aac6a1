#include "host/noise.h"

#include "base/text/units.h"
#include "stats/summary.h"

#include <sched.h>
#include <string.h>

#define LONGEST_RUN_NS NS_PER_SECOND
#define CALIBRATION_NS (5 * NS_PER_MS)

enum {
    FEWEST_RUNS = 25,
    TABLE_WORDS = 4 * 1024 * 1024, /* 32 MB */
};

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

const char *noise_load_name(NoiseLoad load)
{
    return workloads[load].name;
}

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

NoiseSurvey noise_survey(uint64_t duration_ns)
{
    NoiseSurvey survey = {.run_ns =
                              MIN(duration_ns / NOISE_LOAD_COUNT / FEWEST_RUNS, LONGEST_RUN_NS)};
    survey.runs = (unsigned)(duration_ns / NOISE_LOAD_COUNT / survey.run_ns);
    g_autofree uint64_t *table = g_new(uint64_t, TABLE_WORDS);
    memset(table, 1, TABLE_WORDS * sizeof *table);
    g_autofree double *times = g_new(double, survey.runs);
    g_autoptr(HostWatch) watch = host_watch_new("/", (unsigned)MAX(sched_getcpu(), 0));
    host_watch_start(watch);
    for (NoiseLoad load = 0; load < NOISE_LOAD_COUNT; load++) {
        const uint64_t steps = calibrate(load, table, survey.run_ns);
        for (unsigned i = 0; i < survey.runs; i++) {
            times[i] = time_run(load, table, steps);
        }
        survey.noise[load] = summary_noise(times, survey.runs);
    }
    survey.host = host_watch_stop(watch);
    return survey;
}
