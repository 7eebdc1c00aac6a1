/* The lines of a text profile, read in place. Private to this folder.
 *
 *     g_auto(Lines) lines = lines_of(data, length);
 *     for (Span line; lines_next(&lines, &line);) { ... }
 *
 * A BOM, UTF-16, CRLF and CR are understood. Other bytes pass as they are, valid UTF-8 or not. */
#pragma once

#include "base/error.h"

/* Bytes with no NUL after them. */
typedef struct {
    const char *start, *end;
} Span;

typedef struct {
    Span rest;
    size_t number; /* of the line last read, from 1 */
    bool ended;    /* whether that line had a line break */
    char *decoded; /* private */
} Lines;

Lines lines_of(const char *data, size_t length);

/* Only the start of the text, for recognizing a format. The last line may be cut. */
Lines lines_of_start(const char *data, size_t length);

void lines_clear(Lines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_clear)

/* The next line that is neither blank nor a # comment, without white space at its end. */
bool lines_next(Lines *lines, Span *line);

/* Refuses a line that is longer than PROFILE_MAX_LINE or holds a NUL. */
bool line_check(Span line, GError **error);

static inline size_t span_length(Span span)
{
    return (size_t)(span.end - span.start);
}

static inline Span span_trim(Span span)
{
    while (span.start < span.end && g_ascii_isspace(span.end[-1])) {
        span.end--;
    }
    while (span.start < span.end && g_ascii_isspace(*span.start)) {
        span.start++;
    }
    return span;
}

/* Makes `buffer` hold the span, and returns its string. */
char *span_text(Span span, GString *buffer);
