/* Undoes what editors, shells and terminals do to a patch as a whole. */
#pragma once

#include <glib.h>

/* The patch without byte-order marks, colors, or white space that was added to every
 * line, and with its last newline. Other bytes stay, since they must match a source in any
 * encoding. */
GBytes *diff_text_restore(GBytes *saved);

/* The first match in any bytes, or NULL. ^ matches at each line. `text` must outlive the match. */
GMatchInfo *diff_text_search(const char *pattern, GBytes *text);
