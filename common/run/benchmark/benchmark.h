/* One measured run of a benchmark: its metric, digest, resource use and the host's state.
 * Output of any size is read in bounded memory. */
#pragma once

#include "run/benchmark/host_state.h"
#include "run/benchmark/metric.h"
#include "run/process/runner.h"

typedef struct Benchmark Benchmark;

typedef struct {
    const char *metric;    /* as for metric_check */
    const char *digest;    /* as for digest_check, or NULL */
    uint64_t transactions; /* per run, for METRIC_WALL; 0 counts as 1 */
} BenchmarkSpec;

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
    Reading reading; /* the goal: the throughput, finite and above 0 */
    Digest digest;
    Usage usage;
    HostState host;
} Measurement;

void measurement_clear(Measurement *measurement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Measurement, measurement_clear)

/* Every Reading of a run that was measured, the goal first. They borrow from it. */
GArray *measurement_readings(const Measurement *measurement);

/* Keep it for all runs of all sides. `runner` is borrowed, and may run other jobs in between. */
Benchmark *benchmark_new(Runner *runner, const BenchmarkSpec *spec, GError **error);
void benchmark_free(Benchmark *benchmark);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Benchmark, benchmark_free)

/* Runs `job` (its `counters` and `read_output` are set here) with `padding` more bytes of
 * environment, which moves its stack. With a service, the digest covers the server's output too.
 * A failed run is an outcome; errors are runner_run's. */
bool benchmark_run(Benchmark *benchmark, const Job *job, size_t padding, Measurement *measurement,
                   GError **error);
