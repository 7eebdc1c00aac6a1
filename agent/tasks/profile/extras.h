/* Further kinds of profile of the measurement build, beside a trace. */
#pragma once

#include "profile/profile.h"
#include "tasks/attempt.h"

/* Records the kinds of `trace.also`, and offcpu too if the workers of `trace` are mostly blocked.
 * That a kind does not work here goes into the result, and is no error. */
bool extras_record(const Attempt *attempt, const Profile *trace, Pb__TraceResult *result,
                   GError **error);
