/* For formats that list stretches of time, whose stacks follow from how they nest. */
#pragma once

#include "profile/profile.h"

typedef struct {
    double start, end; /* in nanoseconds */
    uint32_t tid;
    FunctionId function;
} Zone;

/* Sorts an array of Zone, and adds them to their threads as calls. Of two with the same times, the
 * first holds the second. One that ends up to `slack_ns` after another is cut to fit into it.
 * `*overlaps` counts those that start in another and end later than that. */
bool zones_nest(Profile *profile, GArray *zones, double slack_ns, size_t *overlaps, GError **error);
