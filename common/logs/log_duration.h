/* Durations as programs log them. Private to this folder. Units are given in nanoseconds. */
#pragma once

#include "base/text/span.h"

/* Takes a word such as ms, µs, sec or nanoseconds, and any spaces before it. The unit is NaN if
 * bytes that are no text keep it from being known. */
bool log_take_unit(Span *text, double *unit);

/* What a log's times have shown of their spelling so far. */
typedef struct {
    uint64_t decimal_commas; /* as in 12,5; from then on, 1,234 has decimals too */
    uint64_t taken_to_group; /* as in 1,234 */
    uint64_t maybe_grouped;  /* as in 1.234, which is read with decimals */
    bool has_garbled_time;   /* whose unit was NaN, so that it was not taken */
} LogSpelling;

/* Takes 12, 1.5e3, 1,234.5, 12,5 ms, 20_000, 300µs, 1m30s or 0:01:30. `usual_unit` is for a number
 * without one. */
bool log_take_duration(Span *text, double usual_unit, LogSpelling *spelling, double *ns);

/* The unit that a name ends with, as "millis" and "elapsed_us" do, or `otherwise`. */
double log_unit_of_name(Span name, double otherwise);
