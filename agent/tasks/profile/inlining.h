/* The measurement build inlines functions that the trace build keeps, such as a static function
 * with one caller. Their samples land on that caller, which would then be the lead. */
#pragma once

#include "profile/profile.h"

/* A copy of `samples` in which each such caller's samples are divided between it and the functions
 * that were inlined into it, in proportion to their self times in `trace`. `kept` is the set of
 * normalized names that the measurement build has symbols for. Reports the share that moved. */
Profile *inlining_undo(const Profile *samples, uint64_t period_ns, const Profile *trace,
                       GHashTable *kept, double *moved_share, GError **error);
