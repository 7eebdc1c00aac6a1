/* Adds profiles of one unit up into one.
 *
 *     g_autoptr(Profile) sum = profile_new(PROFILE_UNIT_NS);
 *     for each part: profile_add(sum, part, error);
 *     profile_finish(sum, error); */
#pragma once

#include "profile/profile.h"

/* The total that says how many samples a profile rests on. */
#define TOTAL_SAMPLES "samples"

/* Threads with the same tid become one. Fails with ERROR_INPUT on another unit, or past a limit. */
bool profile_add(Profile *sum, const Profile *part, GError **error);

/* Multiplies every `self`, to whole numbers. The sums are stale until profile_finish. */
void profile_scale(Profile *profile, double factor);

/* Takes away a thread's stacks and lines. Its `active` stays until profile_finish drops it. */
void thread_empty(ProfileThread *thread);

/* After that, brings the profile's stated number of samples up to date, with `added` more. */
void profile_recount(Profile *profile, double added);
