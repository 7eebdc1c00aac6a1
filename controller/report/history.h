/* What `history` and `bisect` print. Each takes its command's JSON; `width` comes from
 * terminal_width. */
#pragma once

#include "base/json.h"

void history_write(const json_t *rows, size_t width, GString *out);
void history_write_bisection(const json_t *bisection, size_t width, GString *out);

/* The sentences that their pages share with them. */
const char *history_without_changes(const json_t *rows);
void history_write_finding(const json_t *bisection, GString *out);
