/* The members of a JSON log's line, read in place. Private to this folder.
 * It is lenient, and many times as fast as parsing each line with jansson. */
#pragma once

#include "base/text/span.h"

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
