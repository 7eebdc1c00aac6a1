/* The files that a command's flame flags ask for, from the profile that it opened or recorded. */
#pragma once

#include "cli/options/flame_flags.h"
#include "cli/options/profile_input.h"

/* Writes those that were named, if any. `total` (or NULL) receives the picture's weight. */
bool flame_draw(const FlameFlags *flags, const ProfileInput *input, double *total, GError **error);
