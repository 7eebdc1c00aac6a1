/* Whether a metric that is not the goal stays within its limit; docs/reference/guards.md explains
 * the rule. */
#pragma once

#include "stats/verdict.h"

typedef enum {
    GUARD_OFF,  /* nobody asked */
    GUARD_OPEN, /* measure more pairs */
    GUARD_WITHIN,
    GUARD_NOISY,   /* the pairs are used up, and point below the limit without showing any change */
    GUARD_UNCLEAR, /* they leave it near its limit, on either side */
    GUARD_OVER,
} GuardOutcome;

/* Indexed by GuardOutcome, and ended by NULL. */
extern const char *const guard_outcome_names[];

/* `losses` has for each pair the logarithm of how many times worse the metric got, and `room` is
 * the most that may be. Never GUARD_OPEN at `max_pairs`. For one of several metrics, pass its share
 * of `false_accept`. */
GuardOutcome guard_judge(const Decision *decision, const double *losses, size_t count, double room);
