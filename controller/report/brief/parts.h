/* Private to this folder: users' text as Markdown that a model can also read unrendered. */
#pragma once

#include "report/brief/brief.h"

/* On one line, in as many backticks as it takes, between two pieces of markup. */
void brief_append_code(GString *out, const char *before, const char *text, const char *after);

/* Without the template arguments that the standard library fills in, so that those stand out which
 * tell two functions apart. The caller frees it. */
char *brief_short_name(const char *function);

/* That, as code. */
void brief_append_name(GString *out, const char *before, const char *function, const char *after);

/* The row's `targets` after `before`, with commas between; nothing if it has none. */
void brief_append_targets(GString *out, const char *before, const json_t *hypothesis);

/* A fenced block of at most `most_lines`, with a note if that cut it. */
void brief_append_block(GString *out, const char *language, const char *text, unsigned most_lines);

/* The row's `patch_base64` as such a block; nothing if it has none. */
void brief_append_patch(GString *out, const json_t *hypothesis, unsigned most_lines);

/* A block with its source, which it must have, and each line's share if that is known. */
void brief_append_source(GString *out, const Brief *brief, const BriefFunction *function);

/* What it is about, and for one of several proposals, its rivals. */
void brief_append_subject(GString *out, const Brief *brief, const json_t *subject);

void brief_append_types(GString *out, const Brief *brief);
void brief_append_imports(GString *out, const Brief *brief);

/* It needs `brief->lines`. */
void brief_append_stacks(GString *out, const Brief *brief, const BriefFunction *function);
