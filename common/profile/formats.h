/* Every format of profile files, in the order in which they are tried. */
#pragma once

#include "profile/load.h"

/* clang-format off */
#define PROFILE_FORMATS(ROW) \
    ROW(packed) \
    ROW(perf_script) \
    ROW(collapsed)

/* clang-format on */

#define DECLARE_FORMAT(name) extern const ProfileFormat name##_format;
PROFILE_FORMATS(DECLARE_FORMAT)
#undef DECLARE_FORMAT
