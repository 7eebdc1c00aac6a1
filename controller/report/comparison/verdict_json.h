/* A verdict as `perfctl verdict` and `perfctl compare` print it. */
#pragma once

#include "base/json.h"
#include "stats/verdict.h"

/* With a NULL verdict, the same keys hold null. */
json_t *verdict_to_json(const Decision *decision, const Verdict *verdict);
