/* Users' text in SVG. Whatever its bytes, the XML stays well formed. */
#pragma once

#include <glib.h>

/* Appends text on one line between two pieces of markup, as an element's content or a quoted
 * attribute. It is cut to `columns` with an ellipsis. Control bytes and invalid UTF-8 show as \xNN.
 */
void svg_append(GString *out, const char *before, const char *text, size_t columns,
                const char *after);
