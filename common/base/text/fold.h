/* Breaks a report's long lines for a terminal. */
#pragma once

#include <glib.h>

/* Lines of valid UTF-8, of which those wider than `width` are broken at spaces. The rest of such a
 * line stands under its last column. A `command` stays on one line if it can, and a word that is
 * too long, such as a path, always does. The caller frees the result. */
char *fold_lines(const char *text, size_t width);
