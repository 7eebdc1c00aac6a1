/* A log's lines, without line breaks and color codes. Private to this folder. */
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

LogLines log_lines_of(InStream *input, LogSummary *summary);
void log_lines_clear(LogLines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LogLines, log_lines_clear)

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
