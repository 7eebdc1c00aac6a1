/* A session's built-in tunings, for its reports. Each function takes the session's JSON. */
#pragma once

#include "base/json.h"

#include <stdbool.h>

/* Whether tunings_write_text tells of this hypothesis, as skipped or as having run well and gained
 * nothing, so that it needs no paragraph of its own. */
bool tunings_cover(const json_t *session, const json_t *hypothesis);

/* Those tried in vain, those skipped and why, and how to keep the gains of those in effect. */
void tunings_write_text(const json_t *session, size_t width, GString *out);

/* The last two of those. */
void tunings_write_markdown(const json_t *session, GString *out);
