/* Users' text in SVG. Whatever its bytes, the XML stays well formed. */
#pragma once

#include <glib.h>

/* Appends text on one line, for an element's content or a quoted attribute. Control bytes and
 * invalid UTF-8 show as \xNN. */
void svg_append_text(GString *out, const char *text);

/* As svg_append_text, cut to `columns` with an ellipsis. */
void svg_append_fitted(GString *out, const char *text, size_t columns);
