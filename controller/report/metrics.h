/* Guarded metrics before and after, from the `metrics` of a hypothesis or a session. */
#pragma once

#include "report/columns.h"

extern const Column metric_columns[];

/* `heading` and a table, if there are any. */
void metrics_write_markdown(const char *heading, const json_t *metrics, GString *out);
