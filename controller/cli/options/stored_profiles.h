/* Continuous profiles as the input of a command, chosen by label and time instead of by a path. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "cli/options/profile_input.h"
#include "proto/config.pb-c.h"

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

/* The labels of continuous profiles, as they are typed: KEY=VALUE. */

/* Adds to an array of Pb__Variable *, whose items `arena` owns, or replaces what it has under the
 * same key. `typed` may be NULL. */
bool profile_labels_parse(Arena *arena, const char *option, GStrv typed, GPtrArray *labels,
                          GError **error);

void profile_labels_set(Arena *arena, GPtrArray *labels, const char *key, const char *value);

/* "service=api, zone=b". */
char *profile_labels_text(const GPtrArray *labels);
