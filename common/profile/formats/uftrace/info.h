/* Private to the uftrace reader: how a recording was made, from `info` and `default.opts`. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdint.h>

typedef enum {
    FEATURE_KERNEL = 1 << 2,
    FEATURE_RELATIVE_SYMBOLS = 1 << 5,
    FEATURE_MAX_DEPTH = 1 << 6,
    FEATURE_ESTIMATED_RETURNS = 1 << 11,
} RecordingFeature;

typedef struct {
    Arena *arena; /* owns it, and all that is read of it but the calls */
    const char *folder;
    uint64_t features;
    unsigned max_depth;
    uint64_t min_time_ns;
    GHashTable *items; /* the text lines, by key */
} Recording;

/* Fails with ERROR_INPUT, saying why, unless the folder is a recording that can be read. */
Recording *recording_open(Arena *arena, const char *folder, GError **error);

/* A text item such as "exename"; "" if there is none. */
const char *recording_item(const Recording *recording, const char *key);

/* Opens one of its regular files for reading, or returns -1. */
int recording_open_file(const Recording *recording, const char *name);

/* One of its text files, or NULL. The caller frees it. */
char *recording_read_text(const Recording *recording, const char *name);

/* Cuts the next line off `*text` in place; NULL at the end, or if `*text` is NULL. */
char *recording_next_line(char **text);
