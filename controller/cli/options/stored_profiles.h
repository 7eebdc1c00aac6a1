/* Continuous profiles as the input of a command, chosen by label and time instead of by a path. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "cli/options/profile_input.h"

/* As typed. */
typedef struct {
    GStrv labels;
    char *since, *until;
} StoredChoice;

typedef struct {
    StoredChoice main, base;
} StoredFlags;

/* clang-format off */
#define STORED_FLAGS(flags) \
    OPTION_TEXTS("label", &(flags)->main.labels, \
                 "Instead of INPUT, the continuous profiles with this label; repeat it for more", \
                 "KEY=VALUE"), \
    OPTION_TEXT("since", &(flags)->main.since, \
                "Those from this time on: 2h (ago), or 2026-03-01 09:00", "TIME"), \
    OPTION_TEXT("until", &(flags)->main.until, "Those before this time", "TIME"), \
    OPTION_TEXTS("diff-label", &(flags)->base.labels, \
                 "Compare with those that have this label instead", "KEY=VALUE"), \
    OPTION_TEXT("diff-since", &(flags)->base.since, "Compare with those from this time on", "TIME"), \
    OPTION_TEXT("diff-until", &(flags)->base.until, \
                "Compare with those before this time (--since)", "TIME")
/* clang-format on */

/* Checks and loads the input: from `path` if that is not NULL, or else from the controller. */
bool stored_profiles_load(const StoredFlags *flags, ProfileInput *input, const char *path,
                          GError **error);
