/* A session's built-in tunings, for its reports. Each function takes the session's JSON. */
#pragma once

#include "base/json.h"

#include <stdbool.h>

/* Whether a hypothesis is a tuning that ran well and gained nothing. Those get a row in
 * tunings_write_text rather than a paragraph each. */
bool tuning_was_in_vain(const json_t *hypothesis);

/* Those tried in vain, those skipped and why, and how to keep the gains of those in effect. */
void tunings_write_text(const json_t *session, size_t width, GString *out);

/* The last two of those. */
void tunings_write_markdown(const json_t *session, GString *out);
