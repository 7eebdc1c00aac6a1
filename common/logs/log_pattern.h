/* A user's regular expression, matched against every line of a log. Private to this folder. */
#pragma once

#include "base/error.h"
#include "base/text/span.h"

typedef struct LogPattern LogPattern;

/* Perl's syntax, on bytes. A fault is ERROR_INPUT. */
LogPattern *log_pattern_new(const char *text, GError **error);
void log_pattern_free(LogPattern *pattern);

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
