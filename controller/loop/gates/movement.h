/* Whether a measured gain shows in the profile where its patch said it would. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

typedef struct {
    const Profile *before;
    const Profile *after;
    const char *const *targets; /* ended by NULL */
    double gain;                /* as measured, without tracing */
    bool fixed_duration;        /* then the second trace holds more transactions, not less time */
    const Profile *samples_before; /* of the measurement builds; either may be NULL */
    const Profile *samples_after;
} MovementEvidence;

typedef struct {
    bool targets_fell;
    /* As the traces have them, or the samples if neither trace does. NaN if those do not either. */
    double self_before_ns;
    double self_after_ns;
    const char *explanation; /* names what did move, if the targets did not */
} Movement;

Movement movement_judge(Arena *arena, const MovementEvidence *evidence);
