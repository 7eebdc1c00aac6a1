/* Time in the kernel, as one frame for its cause below the code that caused it:
 *
 *     main;load;[kernel: page faults]
 *     main;save;write;[kernel: write] */
#pragma once

#include "profile/profile.h"

#define KERNEL_FAULTS "[kernel: page faults]"

/* Known only from the run's accounting, so it has no callers. */
#define KERNEL_UNSAMPLED "[kernel: not sampled]"

#define KERNEL_CATEGORY "Kernel"
#define KERNEL_FAULTS_CATEGORY KERNEL_CATEGORY ": page faults"

FunctionId kernel_intern(Profile *profile, const char *frame);

/* Replaces the kernel's own functions by such frames. The sums are stale until profile_finish. */
void kernel_fold(Profile *profile);

/* Of such a frame; NULL for any other function. */
const char *kernel_category(const Function *function);

/* The part of a finished profile's active time that is in KERNEL_UNSAMPLED. */
double kernel_unsampled_share(const Profile *profile);
