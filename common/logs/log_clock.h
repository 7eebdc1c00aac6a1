/* The time at the start of a log's lines. Private to this folder. These are understood:
 *
 *     2026-03-01T12:00:05.123+01:00, 2026/03/01 12:00:05,123    a date and a time
 *     1661217664.809057, 1661217664809                          since 1970, in s, ms, us or ns
 *     12:00:05.123                                              with any other date, or none */
#pragma once

#include "base/text/span.h"

/* All zero before the first line. */
typedef struct {
    bool has_time;
    int64_t ms; /* since 1970, in the zone of the first line that named one */

    /* Private. */
    bool has_zone;
    int64_t zone_ms, date, day;
} LogClock;

/* Leaves the clock as it is if the text has no time near its start. */
void log_clock_read(LogClock *clock, Span text);
