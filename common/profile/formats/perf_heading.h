/* The line that starts a sample in the text of `perf script`. Private to this folder.
 *
 *     [NAME] [PID/]TID [[CPU]] SECONDS: [PERIOD] [EVENT:] [the rest]
 *     [NAME] PID/TID [PERIOD] [EVENT:] [the rest]
 *     NAME TID [[CPU]] [PERIOD] EVENT: [the rest]
 *
 * The name may hold anything, spaces and numbers too. */
#pragma once

#include "base/text/span.h"

/* What is absent is empty or 0, as are the ids of a task that has ended. */
typedef struct {
    Span name, time, event, rest;
    uint32_t pid, tid;
    bool has_period;
    uint64_t period;
} PerfHeading;

bool perf_heading_parse(Span line, PerfHeading *heading);
