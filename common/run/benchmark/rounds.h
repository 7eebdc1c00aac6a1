/* Fair rounds: each runs every side once, in a fresh random order and with fresh environment
 * padding that its sides share. They run back to back or take turns, as a Pairer decides.
 *
 * A round is repeated only if the machine slept or the hypervisor took unusually much of it. That
 * is judged over the whole round, never from a side's result, and happens a bounded number of
 * times. The disturbed round is still handed over, with the reason. */
#pragma once

#include "run/benchmark/pairing.h"

/* One run to make. */
typedef struct {
    unsigned side;
    unsigned round; /* from 0; a repeated round keeps its number, and the warm-up has 0 too */
    bool warm_up;
    size_t padding;   /* for benchmark_run */
    Manner manner;    /* for its job */
    bool is_first;    /* of its round */
    bool keeps_input; /* it must get the last round's */
} PlannedRun;

typedef struct {
    unsigned number;       /* as PlannedRun's `round` */
    bool warm_up;          /* or any other that only serves the Pairer */
    const char *set_aside; /* why it is repeated, or NULL */
    unsigned sides;
    const unsigned *order;   /* the sides, in the order run */
    const Measurement *runs; /* by side */
    bool is_interleaved;
} Round;

/* What rounds need to have all sides alive at once. Each function gets their `context`. */
typedef struct {
    Pairer *pairer;
    /* Why they cannot be, as a clause; or NULL. Asked after the warm-up. */
    const char *(*find_obstacle)(void *context);
    /* As `run`, up to benchmark_begin. */
    BenchmarkRun *(*begin)(void *context, const PlannedRun *planned, GError **error);
    /* The rest of it, from benchmark_end on. Sides end in the order that they began. */
    bool (*end)(void *context, const PlannedRun *planned, BenchmarkRun *run,
                Measurement *measurement, GError **error);
    /* After a round whose runs have not all ended so, with its error if it has one. May be NULL. */
    void (*abandon)(void *context, GError **error);
    /* A run that fails while it takes turns may only mind being stopped, so its round is repeated
     * back to back. If this is set, that is done for the first side alone once the trial is over.
     */
    bool suspects_candidates;
} Interleaving;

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
    const Interleaving *interleaving; /* NULL: always back to back */
} Rounds;

/* Whether a round is to be judged: neither a warm-up nor set aside. */
bool round_counts(const Round *round);

bool rounds_run(const Rounds *rounds, GError **error);
