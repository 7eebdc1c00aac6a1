/* The cpu kind's sampling, for those who need more than one recording of a subject. */
#pragma once

#include "capture/capture.h"
#include "perf/perf.h"
#include "profile/profile.h"

/* The options of `perf record` for an open subject, which the capture owns. Sets its `method`.
 * Fails if this user may not sample that way. */
GPtrArray *cpu_plan(Capture *capture, GError **error);

/* Starts perf on the subject and its descendants, such as a server's worker processes. */
Perf *cpu_start(const Capture *capture, const GPtrArray *options, const char *path, GError **error);

/* Whether the kernel was off limits, so that perf took no samples of the time in it. */
bool cpu_misses_kernel(const Profile *samples);
