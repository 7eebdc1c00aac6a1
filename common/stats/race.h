/* Picks the best of several alternatives, each measured in pairs against the same baseline. All
 * that are left get the same number of pairs, and at each look the clear losers stop.
 *
 * The winner was picked for looking good, so its figure here proves nothing. */
#pragma once

#include "stats/verdict.h"

typedef struct {
    const Pair *pairs;
    size_t count;
    unsigned size; /* of its change; among equals the smallest wins */

    /* Set by race_judge: */
    bool is_in;
    unsigned judged; /* pairs, at its last look */
    double gain;     /* over those; NaN if there were none */
} Racer;

typedef struct {
    double min_gain;
    double tie; /* gains that differ by less are equal */
    unsigned max_pairs;
} RaceTerms;

typedef struct {
    unsigned pairs; /* that every racer still in needs for the next look; 0 once the race is over */
    size_t winner;  /* if it is over */
} RaceState;

/* Goes through the looks from the start. There must be a racer. */
RaceState race_judge(const RaceTerms *terms, Racer *racers, size_t count);
