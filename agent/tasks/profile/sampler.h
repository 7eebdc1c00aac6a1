/* The measurement build under `benchmark.trace_run`: what a trace is checked against. */
#pragma once

#include "profile/profile.h"
#include "tasks/attempt.h"

/* The strings are the arena's. */
typedef struct {
    uint64_t wall_ns; /* of a run without any profiler */
    uint64_t period_ns;
    char *text; /* the file that perf wrote, or NULL */
    char *note; /* for the report, or NULL */
} Sampling;

/* Times the task's measurement build, and samples it. That perf does not work here is a note. */
bool sampler_sample(const Attempt *attempt, Sampling *sampling, GError **error);

/* Stores the samples as a profile, and sets `blob` if there are any. Call it with the trace build
 * on the stage, whose debug info supplies the files and lines. */
bool sampler_store(const Attempt *attempt, Sampling *sampling, const Profile *trace, char **blob,
                   GError **error);
