/* The lines of a text profile, read in place. Private to this folder. */
#pragma once

#include "base/stream.h"
#include "profile/profile.h"

typedef struct {
    Span rest;
    InStream *stream;    /* where more comes from, or NULL */
    bool keeps_comments; /* for formats in which # starts no comment */

    /* Of the line last read. */
    size_t number;     /* from 1 */
    bool ended;        /* it had a line break */
    bool starts_block; /* earlier lines are gone from memory */
} Lines;

static inline Lines lines_of(InStream *stream)
{
    return (Lines){.stream = stream};
}

/* Only the start of the text, for recognizing a format. The last line may be cut. */
static inline Lines lines_of_start(Span start)
{
    return (Lines){.rest = start};
}

/* The next line that is neither blank nor a # comment, without white space at its end. */
bool lines_next(Lines *lines, Span *line);

typedef bool (*LineReader)(void *reader, Span line, GError **error);

/* Gives `read` every line. Refuses one that is longer than PROFILE_MAX_LINE or holds a NUL, and a
 * profile that grows past its limits. An error starts with "line 3: ". */
bool lines_read(Lines *lines, const Profile *profile, LineReader read, void *reader,
                GError **error);

/* Lines that a reader passed over, for one warning about them all. */
typedef struct {
    size_t count, first;
} Omissions;

void omissions_add(Omissions *omissions, const Lines *lines);

/* "line 3 `complaint`; 5 such were left out", if there were any. */
void omissions_warn(const Omissions *omissions, Profile *profile, const char *complaint);
