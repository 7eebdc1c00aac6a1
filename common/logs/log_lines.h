/* A log's lines, without line breaks and color codes, and their parts. Private to this folder. */
#pragma once

#include "base/stream.h"
#include "logs/log_summary.h"

/* The rest of a longer line is passed over. */
#define LOG_MAX_LINE (4U * 1024 * 1024)

typedef struct {
    InStream *input;
    LogSummary *summary; /* counts the lines */

    /* Private. */
    Span rest;
    bool may_be_colored, is_in_long_line;
    uint64_t long_lines;
    uint64_t long_line_bytes; /* of the latest, so far */
    GString *plain;
} LogLines;

LogLines log_lines_of(Arena *arena, InStream *input, LogSummary *summary);

/* A line lasts until the next call, and may be empty. */
bool log_lines_next(LogLines *lines, Span *line);

/* After the last line: fails if the input could not be read, and warns of what was missed. */
bool log_lines_check(const LogLines *lines, GError **error);

/* As span_find, but quicker on short lines. `rare` is the index of the word's rarest byte. */
static inline const char *log_find(Span line, const char *word, size_t rare)
{
    const size_t length = strlen(word);
    if (span_length(line) < length) {
        return NULL;
    }
    const char *end = line.end - length + rare + 1;
    for (const char *at = line.start + rare; (at = memchr(at, word[rare], (size_t)(end - at)));
         at++) {
        if (memcmp(at - rare, word, length) == 0) {
            return at - rare;
        }
    }
    return NULL;
}

/* The members of a JSON log's line, read in place.
 * It is lenient, and many times as fast as parsing each line with jansson. */

typedef struct {
    Span key, value; /* a string is without its quotes, and still escaped */
} JsonMember;

static inline bool log_json_is_object(Span line)
{
    return span_length(line) > 1 && *line.start == '{';
}

/* Takes the next member that is a string or a number, at any depth. */
bool log_json_next(Span *text, JsonMember *member);

/* The value of the first member with one of the keys, which end with NULL. */
bool log_json_find(Span text, const char *const *keys, Span *value);

/* What the line says, under one of the usual keys. */
bool log_json_find_message(Span line, Span *value);

/* The text itself if it has no escapes, or else what they stand for in `buffer`. */
Span log_json_unescape(Span text, GString *buffer);

/* A user's regular expression, matched against every line of a log. */

typedef struct LogPattern LogPattern;

/* Perl's syntax, on bytes. A fault is ERROR_INPUT. */
LogPattern *log_pattern_new(Arena *arena, const char *text, GError **error);

unsigned log_pattern_group_count(const LogPattern *pattern);

/* The number of the first group with one of the names, which end with NULL, or 0. */
unsigned log_pattern_find_group(const LogPattern *pattern, const char *const *names);

/* Whether ^ or $ may tie it to the ends of its text. */
bool log_pattern_has_anchors(const LogPattern *pattern);

/* Finds the first match that starts at `from` or later. */
bool log_pattern_match(LogPattern *pattern, Span line, const char *from);

/* Of the last match; group 0 is all of it. Empty if the group took no part. */
Span log_pattern_group(const LogPattern *pattern, unsigned group);

/* How many lines it gave up on, since they needed too much backtracking. */
uint64_t log_pattern_failures(const LogPattern *pattern);

/* Durations as programs log them. Units are given in nanoseconds. */

/* Takes a word such as ms, µs, sec or nanoseconds, and any spaces before it. The unit is NaN if
 * bytes that are no text keep it from being known. */
bool log_take_unit(Span *text, double *unit);

/* What a log's times have shown of their spelling so far. */
typedef struct {
    uint64_t decimal_commas; /* as in 12,5; from then on, 1,234 has decimals too */
    uint64_t taken_to_group; /* as in 1,234 */
    uint64_t maybe_grouped;  /* as in 1.234, which is read with decimals */
    bool has_garbled_time;   /* whose unit was NaN, so that it was not taken */
} LogSpelling;

/* Takes 12, 1.5e3, 1,234.5, 12,5 ms, 20_000, 300µs, 1m30s or 0:01:30. `usual_unit` is for a number
 * without one. */
bool log_take_duration(Span *text, double usual_unit, LogSpelling *spelling, double *ns);

/* The unit that a name ends with, as "millis" and "elapsed_us" do, or `otherwise`. */
double log_unit_of_name(Span name, double otherwise);
