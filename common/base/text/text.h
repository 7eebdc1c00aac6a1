/* Text that came from users and their programs. Returned strings are the caller's. */
#pragma once

#include "base/error.h"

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

/* A file as an editor or spreadsheet saved it (BOM, UTF-16, Windows-1252, CRLF or CR), as UTF-8
 * with LF. Fails with ERROR_INPUT on binary data. */
char *text_decode(const char *data, size_t length, GError **error);

/* The one of `choices` (ended by NULL) that `word` may be a misspelling of, or NULL. */
const char *text_nearest(const char *word, const char *const *choices);

/* Whether a glob with * and ? fits all of the text. Unlike GLib's, it is safe on invalid UTF-8. */
bool text_matches_glob(const char *glob, const char *text);
