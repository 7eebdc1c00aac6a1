/* The sampling of continuous profiling, one interval after another. */
#pragma once

#include "capture/capture.h"
#include "cli/profiling/interval_spool.h"

typedef struct {
    Capture *capture;         /* with its subject open; its frequency is the average one */
    const GPtrArray *options; /* from cpu_plan */
    uint64_t interval_ns;
    double coverage;         /* the part of each interval to watch; 0 for what is affordable */
    Pb__AddInterval pattern; /* what all intervals have in common */
    IntervalSender sender;

    uint64_t intervals, samples; /* spooled so far */
} IntervalSampler;

/* Until the capture ends. */
bool interval_sampler_run(IntervalSampler *sampler, GError **error);
