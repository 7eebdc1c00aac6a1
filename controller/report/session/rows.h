/* What a session's reports, in the terminal and on the web, ask of its document. */
#pragma once

#include "report/row.h"

/* The final TPS, or until there is one, the estimate. NaN before the baseline. */
double session_best_tps(const json_t *session);

bool hypothesis_is_accepted(const json_t *hypothesis);

/* The leads that wait for a patch, the most promising first. The caller unrefs the array. */
GPtrArray *session_open_leads(const json_t *session);

/* Its category, or the title of a proposer's idea, which has none. */
const char *lead_name(const json_t *lead);

/* Whether a summary has room for this row of a profile. */
bool category_is_among_first(const json_t *category);
