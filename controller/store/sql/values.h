/* PostgreSQL's text form of a value, as JSON of the fitting type. */
#pragma once

#include "base/json.h"

#include <libpq-fe.h>

/* NULL gives null. What JSON has no type for, NaN too, stays text. */
json_t *value_to_json(Oid type, const char *text);
