/* Text that came from users and their programs. Returned strings are the caller's. */
#pragma once

#include "base/error.h"
#include "base/text/span.h"

#define TEXT_BOM "\ufeff"

/* How many bytes at the start are printable ASCII, as nearly all of most texts are. */
size_t text_plain_length(Span text);

/* Valid UTF-8 that is safe for a terminal or for SQL: invalid and control bytes become \xNN.
 * Newlines and tabs stay. A negative `length` means up to the NUL. */
char *text_printable(const char *text, gssize length);

/* As text_printable, with newlines and tabs turned into spaces. */
char *text_one_line(const char *text);

/* The columns that valid UTF-8 takes on a terminal. */
size_t text_width(const char *text);

/* Valid UTF-8 cut to `width` columns, ending in "..." if it was cut. */
char *text_shorten(const char *text, size_t width);

/* Valid UTF-8 broken at spaces, so that its lines end by column `width`. The first is taken to
 * begin at column `indent`, and the others get that many spaces. */
char *text_wrap(const char *text, size_t indent, size_t width);

/* Text is UTF-8 without NULs, and this alone tells whether bytes are. NULL if so. Otherwise the
 * rest of a sentence about them, with the command that converts them: "is not UTF-8 text; ...".
 * `at` may be NULL, and gets the first byte that is no text. */
const char *text_fault(Span bytes, const char **at);

/* Fails with ERROR_INPUT: "line 3 is not UTF-8 text; ...". */
bool text_check(Span bytes, GError **error);

/* A file as an editor or spreadsheet saved it, without its BOM and with LF for CRLF and CR. Fails
 * as text_check does. */
char *text_decode(const char *data, size_t length, GError **error);

/* The one of `choices` (ended by NULL) that `word` may be a misspelling of, or NULL. */
const char *text_nearest(const char *word, const char *const *choices);

/* Whether a regular expression fits somewhere. These three read bytes, so any text will do. */
bool text_matches(const char *pattern, const char *text);

/* Of each match, the last group that took part, or else all of it. */
GStrv text_find_all(const char *pattern, Span text);

/* The first group of the first match, or NULL. */
char *text_find(const char *pattern, const char *text);

/* Whether a glob with * and ? fits all of the text. Unlike GLib's, it is safe on invalid UTF-8. */
bool text_matches_glob(const char *glob, const char *text);

/* The pattern for glob() and fnmatch() that fits only `text`. */
char *globs_escape(const char *text);

/* A line without color codes, and the other codes that programs send to a terminal: itself if it
 * has none, or else a copy in `buffer`. */
Span colors_strip(Span text, GString *buffer);

bool colors_are_in(Span text);
