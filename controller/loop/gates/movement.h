/* Whether a measured gain shows in the profile where its patch said it would. */
#pragma once

#include "base/arena.h"
#include "loop/profiles.h"

typedef struct {
    Profiles before, after;
    const char *const *targets; /* ended by NULL */
    double gain;                /* as measured, without a profiler */
    bool fixed_duration;        /* then the second run holds more transactions, not less time */
} MovementEvidence;

typedef struct {
    bool targets_fell;
    /* As the traces have them, or the samples if neither trace does. NaN if those do not either. */
    double self_before_ns;
    double self_after_ns;
    const char *explanation; /* names where most of the time was saved */
} Movement;

Movement movement_judge(Arena *arena, const MovementEvidence *evidence);
