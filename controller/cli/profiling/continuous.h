/* `perfctl profile --continuous`: samples a process until it ends, and stores each interval. */
#pragma once

#include "cli/options/capture_flags.h"

typedef struct {
    gboolean is_on, flushes;
    GStrv labels;
    char *interval, *coverage;
} ContinuousFlags;

/* clang-format off */
#define CONTINUOUS_FLAGS(flags) \
    OPTION_FLAG("continuous", &(flags)->is_on, \
                "Keep sampling --pid at 19 Hz, and store a profile for each interval"), \
    OPTION_TEXTS("label", &(flags)->labels, \
                 "continuous: store them with this label; repeat it for more", "KEY=VALUE"), \
    OPTION_TEXT("interval", &(flags)->interval, "continuous: the length of each (1m)", "1m"), \
    OPTION_TEXT("coverage", &(flags)->coverage, \
                "continuous: the part of each to watch (what costs under 1%)", "100%"), \
    OPTION_FLAG("flush", &(flags)->flushes, "continuous: only send what an outage left on disk")
/* clang-format on */

/* `capture` has been checked. */
bool continuous_run(const ContinuousFlags *flags, const CaptureFlags *capture, bool json,
                    GError **error);

bool continuous_flush(bool json, GError **error);
