/* Lets several jobs take turns, so that a host's drift meets them all alike. */
#pragma once

#include "run/process/runner.h"

typedef struct {
    Runner *runner; /* whose job has begun, and takes turns */
    double share;   /* of the time; 1 gives it turns of the usual length */
} Player;

typedef struct {
    uint64_t slice_ns; /* the usual length of a turn */
    /* The turns of a job that has ended pass unused, so that the others' own clocks go on running
     * at the same multiple of their time. */
    bool keeps_pace;
} Pace;

/* Returns once all are over. The first turn is the first player's. */
void turns_play(const Player *players, unsigned count, Pace pace, GRand *random);
