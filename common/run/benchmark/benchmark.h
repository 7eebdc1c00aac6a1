/* One measured run of a benchmark: its metric, digest, resource use and the host's state.
 * Output of any size is read in bounded memory. */
#pragma once

#include "proto/config.pb-c.h"
#include "run/benchmark/goal.h"
#include "run/benchmark/host_state.h"
#include "run/process/runner.h"

typedef struct Benchmark Benchmark;

typedef struct {
    const char *metric;    /* as for metric_check */
    const char *digest;    /* as for digest_check, or NULL */
    uint64_t transactions; /* per run, for METRIC_WALL; 0 counts as 1 */
    const char *goal;      /* as for goal_mark, or NULL */
    const Better *better;  /* for a pattern; NULL leaves it to the unit */
    bool fixed_duration;   /* a faster run is known to do more work */
    bool goal_only;        /* a result that is not the goal may be missing */
} BenchmarkSpec;

/* Borrows from both. */
BenchmarkSpec benchmark_spec_of(const Pb__Benchmark *given, const char *digest);

typedef enum {
    RUN_MEASURED,
    RUN_FAILED, /* it exited badly, crashed, printed no usable metric, or told of failed requests */
    RUN_TIMED_OUT,
} RunOutcome;

typedef struct {
    RunOutcome outcome;
    /* Unless measured: the cause on one line, to follow a subject ("exited with status 2",
     * "printed nothing that matches ..."), then the output's tail. */
    char *failure;
    char *tail;      /* as in JobResult */
    Reading reading; /* the goal as a rate, finite and above 0 */
    RateUnit unit;   /* turns that into the user's figure */
    GArray *figures; /* of Reading: all that it printed, and then all that we measured */
    Digest digest;
    Usage usage;
    HostState host;
    Arena *arena; /* owns the figures */
    const Benchmark *benchmark;
} Measurement;

void measurement_clear(Measurement *measurement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Measurement, measurement_clear)

/* Every Reading of a run that was measured, the goal first. They borrow from it. */
GArray *measurement_readings(const Measurement *measurement);

/* Whether it has figures of its own, and not only the ones that we measured. */
bool measurement_is_printed(const Measurement *measurement);

/* Readies a run for comparison with the baseline's of its round, as goal_align does. */
char *measurement_align(Measurement *measurement, const Measurement *baseline);

/* Keep it for all runs of all sides. `runner` is borrowed, and may run other jobs in between. */
Benchmark *benchmark_new(Runner *runner, const BenchmarkSpec *spec, GError **error);
void benchmark_free(Benchmark *benchmark);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Benchmark, benchmark_free)

/* Runs `job` (its `counters` and `read_output` are set here) with `padding` more bytes of
 * environment, which moves its stack. With a service, the digest covers the server's output too.
 * A failed run is an outcome; errors are runner_run's. */
bool benchmark_run(Benchmark *benchmark, const Job *job, size_t padding, Measurement *measurement,
                   GError **error);

/* benchmark_run in parts, for a job without a service that takes turns on a runner of its own. */
typedef struct BenchmarkRun BenchmarkRun;

BenchmarkRun *benchmark_begin(Benchmark *benchmark, Runner *runner, const Job *job, size_t padding,
                              GError **error);
Runner *benchmark_run_runner(const BenchmarkRun *run);

/* Both free the run. */
bool benchmark_end(BenchmarkRun *run, Measurement *measurement, GError **error);
void benchmark_abandon(BenchmarkRun *run);

/* Whether a run is known to last for a set time, or to pick its own number of iterations. */
bool benchmark_sets_own_time(const Benchmark *benchmark);
