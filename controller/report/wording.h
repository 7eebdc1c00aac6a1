/* Small phrases that reports of every kind share. */
#pragma once

#include "base/text/units.h"

/* "1 query", "1,200 queries". */
Formatted wording_count(uint64_t count, const char *one, const char *many);

/* In full if it is whole, and otherwise as units_number. */
Formatted wording_amount(double amount);

/* As units_duration, but 0 has no unit. */
Formatted wording_duration(double ns);
