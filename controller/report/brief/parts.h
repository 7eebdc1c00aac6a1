/* Private to this folder: users' text as Markdown that a model can also read unrendered. */
#pragma once

#include "report/brief/brief.h"

/* On one line, between as many backticks as it takes. */
void brief_append_code(GString *out, const char *text);

/* Without generic arguments, which can fill lines and which a target need not have. The caller
 * frees it. */
char *brief_short_name(const char *function);

/* That, as code. */
void brief_append_name(GString *out, const char *function);

/* The functions of a JSON array, with commas between. */
void brief_append_names(GString *out, const json_t *names);

/* A fenced block of at most `most_lines`, with a note if that cut it. */
void brief_append_block(GString *out, const char *language, const char *text, unsigned most_lines);

/* The row's `patch_base64` as such a block; nothing if it has none. */
void brief_append_patch(GString *out, const json_t *hypothesis, unsigned most_lines);

/* The categories, the hottest functions and the other leads. */
void brief_write_profile(const Brief *brief, GString *out);
