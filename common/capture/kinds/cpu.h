/* The cpu kind's sampling, for those who need more than one recording of a subject. */
#pragma once

#include "capture/capture.h"
#include "capture/profilers/perf_tool.h"

/* The options of `perf record` for an open subject, which the capture owns. Sets its `method`.
 * Fails if this user may not sample that way. */
GPtrArray *cpu_plan(Capture *capture, GError **error);

/* Starts perf on the subject and its descendants, such as a server's worker processes. */
PerfTool *cpu_start(const Capture *capture, const GPtrArray *options, const char *path,
                    GError **error);
