/* The text that goes with a branch of `perfctl export`, for a maintainer who has never used
 * perfctl.
 */
#pragma once

#include "proto/config.pb-c.h"
#include "report/row.h"

/* `branch` is one of the export's `branches`, and `base` the commit under it. */
void pull_request_write(const json_t *branch, const char *base, const Pb__Config *config,
                        GString *out);

/* Of a `measured`, or with `key` of the row that holds one: "+74.0% (+70.2% to +78.1%) in 10 pairs
 * of runs". The caller frees it. */
char *measured_gain(const json_t *row, const char *key);
