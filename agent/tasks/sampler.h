/* The measurement build under `benchmark.trace_run`: what a trace is checked against. */
#pragma once

#include "tasks/attempt.h"

typedef struct {
    uint64_t wall_ns; /* of a run without any profiler */
    char *samples;    /* the blob of perf's profile, or NULL; the arena's */
    char *note;       /* why there are no samples, or NULL; the arena's */
} Sampling;

/* That perf does not work here is a note, not an error. */
bool sampler_sample(const Attempt *attempt, const Pb__Program *program, Sampling *sampling,
                    GError **error);
