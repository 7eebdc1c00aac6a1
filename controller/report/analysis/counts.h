/* The counts of `perfctl profile --kind counters`, and their readings. Both arrays are as in
 * kinds/counts.h. */
#pragma once

#include "base/json.h"
#include "report/analysis/analysis.h"

void counts_write(const GArray *counts, const GArray *readings, AnalysisStyle style, GString *out);

/* Adds "counters" and "readings" to an object. */
void counts_add_json(const GArray *counts, const GArray *readings, json_t *document);
