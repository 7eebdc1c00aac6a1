/* Fair rounds: each runs every side once, in a fresh random order and with fresh environment
 * padding that its sides share.
 *
 * A round is repeated only if the machine slept or the hypervisor took unusually much of it. That
 * is judged over the whole round, never from a side's result, and happens a bounded number of
 * times. The disturbed round is still handed over, with the reason. */
#pragma once

#include "run/benchmark/benchmark.h"

/* One run to make. */
typedef struct {
    unsigned side;
    unsigned round; /* from 0; a repeated round keeps its number, and the warm-up has 0 too */
    bool warm_up;
    size_t padding; /* for benchmark_run */
} PlannedRun;

typedef struct {
    unsigned number; /* as PlannedRun's `round` */
    bool warm_up;
    const char *set_aside; /* why it is repeated, or NULL */
    unsigned sides;
    const unsigned *order;   /* the sides, in the order run */
    const Measurement *runs; /* by side */
} Round;

typedef struct {
    unsigned sides;
    bool warm_up;  /* begin with a round that does not count, in side order */
    uint64_t seed; /* give each call of rounds_run in one comparison its own */
    /* Prepares and makes one run. Returning false, as it must for a run that was not
     * RUN_MEASURED, ends the rounds with that error. `measurement` is cleared for it. */
    bool (*run)(void *context, const PlannedRun *planned, Measurement *measurement, GError **error);
    /* Sets the error for a run that cannot be compared with side 0's, which ends the rounds.
     * `problem` follows "the benchmark". May be NULL, and then none is looked for. */
    void (*refuse)(void *context, unsigned side, const char *problem, GError **error);
    /* Gets every whole round, which lives until it returns. Returns whether to run another; the
     * answer is ignored after a round that does not count. */
    bool (*finished)(void *context, const Round *round);
    void *context;
} Rounds;

/* Whether a round is to be judged: neither a warm-up nor set aside. */
bool round_counts(const Round *round);

bool rounds_run(const Rounds *rounds, GError **error);
