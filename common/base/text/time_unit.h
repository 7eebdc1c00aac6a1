/* The names of units of time, for what people type and what programs log. */
#pragma once

#include "base/text/span.h"

/* The nanoseconds in a word such as ms, µs, sec or Hours; 0 if it is no unit. */
double time_unit_ns(Span word);
