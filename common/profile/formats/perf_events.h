/* What the readers of perf.data and of `perf script` share: which event's samples count, and what
 * they weigh. Private to this folder. */
#pragma once

#include "profile/formats/load.h"
#include "profile/formats/switches.h"

typedef struct {
    Arena *arena;
    Profile *profile;
    const ProfileOptions *options;
    GPtrArray *others;       /* the names of the events whose samples are left out */
    Switches *switches;      /* if that is what was sampled */
    double samples, periods; /* in all */
} PerfEvents;

PerfEvents perf_events_start(Arena *arena, Profile *profile, const ProfileOptions *options);

/* Whether it is the event that was asked for, or else the first that had a sample. */
bool perf_events_accept(PerfEvents *events, Span event, bool has_period);

/* Counts a sample of that event, and gives its weight. */
double perf_events_weigh(PerfEvents *events, uint64_t period);

/* After the last sample. Fails if none was of the event that was asked for. */
bool perf_events_conclude(const PerfEvents *events, GError **error);
