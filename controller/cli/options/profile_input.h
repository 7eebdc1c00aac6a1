/* The options of every command that opens a profile: which threads, which categories, and what to
 * compare with. */
#pragma once

#include "base/command/command.h"
#include "profile/analysis/categories.h"

typedef struct {
    /* As typed. */
    GStrv tids, roles;
    char *pid, *min_time, *base_path, *config_path, *cost;

    bool skips_sources; /* a command that shows no files or lines sets this */

    /* Set by profile_input_load. The base is NULL without --diff. */
    char *title;      /* what the profile is of, for headings and messages */
    char *base_title; /* of a base that is no file; `base_path` then points to it */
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
    OPTION_TEXT("diff", &(input)->base_path, "Compare with this earlier profile", "BASE"), \
    OPTION_TEXT("config", &(input)->config_path, \
                "Take categories from this file (the nearest perfctl.yaml)", "F")
/* clang-format on */

void profile_input_clear(ProfileInput *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProfileInput, profile_input_clear)

/* Opens `path` and the base, and logs their warnings. */
bool profile_input_load(ProfileInput *input, const char *path, GError **error);

/* As profile_input_load, for a finished profile, which it takes even on failure. If `base` is set
 * already, `base_path` is only its title. */
bool profile_input_adopt(ProfileInput *input, Profile *profile, const char *title, GError **error);

/* Fails as those two would for a mistyped option. Call it before making a profile takes long. */
bool profile_input_check(const ProfileInput *input, GError **error);
