/* Reads pairs of throughputs from a CSV file, as people and spreadsheets save it.
 * docs/reference/compare.md lists what is accepted. */
#pragma once

#include "base/error.h"

/* An array of at least one Pair. Errors are ERROR_INPUT, and name the line. */
GArray *pairs_csv_parse(const char *text, GError **error);
