/* Opens a profile of any known format, recognized by its content. */
#pragma once

#include "base/files.h"
#include "base/stream.h"
#include "profile/profile.h"

/* The longest line that a reader of text accepts. */
#define PROFILE_MAX_LINE (4U * 1024 * 1024)

/* The most that is read of a format that must be held in memory, once it is unpacked. */
#define PROFILE_MAX_WHOLE ((size_t)1 << 30)

typedef struct {
    /* For traces: leaves shorter calls in their callers' self time. 0 keeps the recorded filter. */
    uint64_t min_time_ns;

    /* For traces: one with false stacks is an error, unless this set is given. It then gets copies
     * of the normalized names of the functions that were left by a jump. */
    GHashTable *jumped_out_of;

    /* For traces: where the programs are now that were recorded in another folder. */
    FolderMove moved;

    /* For context switches: when the recording ended, by its own clock; 0 if unknown. */
    uint64_t ended_ns;

    /* Folders to take off the front of source paths, such as the build folder. Ended by NULL. */
    const char *const *strip_prefixes;

    /* Saves reading debug information, where no file or line will be shown. */
    bool skip_sources;

    /* For perf.data: inlined code counts as the function's that holds it, as in `perf report`. */
    bool skip_inlined;

    /* For perf.data: that it is cut short is an error, and no warning. */
    bool needs_all;

    /* Which weight to read from a file that has several, such as heaptrack's "peak" or a sample
     * type of pprof's. NULL takes the usual one. */
    const char *cost;
} ProfileOptions;

/* `path` is a uftrace recording's folder, a file, or "-" for stdin. A file may be compressed.
 * `options` may be NULL. The profile is finished, and has files and lines from the modules that are
 * still in place. Whatever is wrong with the input is ERROR_INPUT. */
Profile *profile_load(const char *path, const ProfileOptions *options, GError **error);

/* A format of files. To add one, define it in its own file and list it in formats.h. */
typedef struct {
    const char *name; /* for messages: "collapsed stacks" */
    bool is_binary;   /* otherwise the input has been through stream_expect_text */
    bool (*recognize)(Span start);

    /* Returns an unfinished profile. An error says "line 3: ..."; the path is put before it. */
    Profile *(*read)(InStream *input, const ProfileOptions *options, GError **error);
} ProfileFormat;
