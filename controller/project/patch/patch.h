/* What a patch says of itself, in the message before its diff. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define PATCH_MAX_BYTES (8U * 1000 * 1000)

/* The header in which a patch from the user's repository names its commits, as START..LAST. */
#define PATCH_RANGE_HEADER "Perfctl-Range"

/* The trailer in which an exported commit states its figure. */
#define PATCH_GAIN_TRAILER "Measured-Gain"

typedef struct {
    const char *title;    /* its subject, else its first line; NULL if it has no message */
    const char *body;     /* the rest of the message, without the lines below; may be empty */
    GPtrArray *targets;   /* from `Target:` lines; ended by NULL, which `len` does not count */
    double expected_gain; /* from `Expected-Gain:`; NaN without one, or if it is no percentage */
    const char *problem;  /* what was not understood and is left out, or NULL */
    const char *author, *email, *date; /* as a mail or `git log` gives them; each may be NULL */
} PatchMessage;

/* Any bytes will do. The arena owns the result. */
PatchMessage patch_read_message(Arena *arena, GBytes *patch);

/* A commit's message without what perfctl has put around it, on a result branch or in an export. */
const char *patch_own_message(Arena *arena, const char *message);

/* The GBytes of each commit in a file from `git format-patch` or `git log`; else the whole. */
GPtrArray *patch_split(Arena *arena, GBytes *patch);

/* Whether it is only the 0000-cover-letter.patch of `git format-patch`. */
bool patch_is_cover_letter(GBytes *patch);

/* Adds the names in "f, Map<K, V>::get" to `targets`, on one line each. */
void patch_add_targets(Arena *arena, GPtrArray *targets, const char *names);

/* "01-cache_size.patch" gives "Cache size". */
const char *patch_title_from_name(Arena *arena, const char *file_name);

/* "Change parse.rs", after the first file that it writes, for a patch with no other title. */
const char *patch_title_from_diff(Arena *arena, GBytes *patch);
