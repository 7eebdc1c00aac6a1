/* Opens a profile of any known format, recognized by its content. */
#pragma once

#include "profile/profile.h"

/* The longest line that a reader of text accepts. */
#define PROFILE_MAX_LINE (4U * 1024 * 1024)

typedef struct {
    /* For traces: leaves shorter calls in their callers' self time. 0 keeps the recorded filter. */
    uint64_t min_time_ns;

    /* Folders to take off the front of source paths, such as the build folder. Ended by NULL. */
    const char *const *strip_prefixes;

    /* Saves reading debug information, where no file or line will be shown. */
    bool skip_sources;
} ProfileOptions;

/* `path` is a uftrace recording's folder, a file, or "-" for stdin. `options` may be NULL.
 * The profile is finished, and has files and lines from the modules that are still in place.
 * Whatever is wrong with the input is ERROR_INPUT. */
Profile *profile_load(const char *path, const ProfileOptions *options, GError **error);

/* As profile_load, from a file's content. */
Profile *profile_parse(GBytes *content, const ProfileOptions *options, GError **error);

/* A format of files. To add one, define it in its own file and list it in formats.h.
 * No NUL follows `data`. */
typedef struct {
    const char *name; /* for messages: "collapsed stacks" */
    bool (*recognize)(const char *data, size_t length);

    /* Returns an unfinished profile. An error says "line 3: ..."; the path is put before it. */
    Profile *(*read)(const char *data, size_t length, GError **error);
} ProfileFormat;
