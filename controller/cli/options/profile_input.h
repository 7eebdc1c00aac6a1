/* The options of every command that opens a profile: which threads, which categories, and what to
 * compare with. */
#pragma once

#include "base/command/command.h"
#include "profile/analysis/categories.h"
#include "profile/formats/load.h"
#include "profile/threads.h"

typedef struct {
    Arena *arena; /* owns the rest */

    /* As typed. */
    GStrv tids, roles;
    char *pid, *min_time, *base_path, *config_path, *cost;
    gboolean no_inline;

    bool skips_sources; /* a command that shows no files or lines sets this */

    /* Set by profile_input_check. */
    ProfileOptions options;
    ThreadFilter filter;

    /* Set by profile_input_load. The base is NULL without --diff. */
    const char *title; /* what the profile is of, for headings and messages */
    Profile *profile, *base;
    GPtrArray *threads, *base_threads;
    Categories *categories;
} ProfileInput;

/* clang-format off */
#define PROFILE_INPUT_OPTIONS(input) \
    OPTION_TEXTS("tid", &(input)->tids, \
                 "Only this thread; repeat it, or list several with commas", "N"), \
    OPTION_TEXTS("role", &(input)->roles, \
                 "Only the threads with this role", "main|worker|background|small"), \
    OPTION_TEXT("pid", &(input)->pid, "Only the threads of this process", "N"), \
    OPTION_TEXT("min-time", &(input)->min_time, \
                "In a trace, count shorter calls as their callers' time", "10us"), \
    OPTION_TEXT("cost", &(input)->cost, \
                "Which weight of several: allocations, bytes, peak, leaks, or an event", "NAME"), \
    OPTION_FLAG("no-inline", &(input)->no_inline, \
                "In perf.data, count inlined code as its caller's, as perf report does"), \
    OPTION_TEXT("diff", &(input)->base_path, "Compare with this earlier profile", "BASE"), \
    OPTION_TEXT("config", &(input)->config_path, \
                "Take categories from this file (the nearest perfctl.yaml)", "F")
/* clang-format on */

/* Reads the values. Call it first, so that a typo costs no time. */
bool profile_input_check(ProfileInput *input, GError **error);

/* Opens `path` and the base, and logs their warnings. */
bool profile_input_load(ProfileInput *input, const char *path, GError **error);

/* As profile_input_load, for a finished profile, which must last as long. If `base` is set
 * already, `base_path` is only its title. */
bool profile_input_adopt(ProfileInput *input, Profile *profile, const char *title, GError **error);
