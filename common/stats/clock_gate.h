/* The clock gate: the time that a claimed gain saves must show on our own clock. A benchmark
 * prints its own TPS, so a patch could print a better number, or move work out of the timed part.
 * Ask after the verdict "faster", with every counted pair. With `metric: wall` there is no need. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double tps;     /* as printed */
    double wall_ns; /* of the whole run, on our clock */
    double cpu_ns;  /* user and system; 0 if unknown */
    double waits;   /* voluntary context switches; 0 if unknown */

    /* Of a harness that picks its own number of iterations: how long they took by its figures, for
     * all results and for the goal's. 0 if it does not tell. */
    bool by_harness;
    double timed_ns, goal_timed_ns;
} ClockRun;

/* What ends a run of the benchmark. */
typedef enum {
    RUN_LENGTH_UNKNOWN,        /* work it out from the baseline's runs */
    RUN_LENGTH_FIXED_WORK,     /* it does a set amount of work, so a gain shortens it */
    RUN_LENGTH_FIXED_DURATION, /* it runs for a set time, so a gain does not */
} RunLength;

typedef struct {
    const ClockRun *baseline; /* pair by pair */
    const ClockRun *candidate;
    size_t pairs;
    const ClockRun *earlier; /* other runs of the same baseline commit on that host, if any */
    size_t earlier_count;
    uint64_t transactions; /* per run; 0 if unknown */
    RunLength run_length;  /* what the user declared */
    bool final;            /* no more pairs will come */
    bool inputs_vary;      /* from pair to pair */
} ClockEvidence;

typedef enum {
    CLOCK_UNDECIDED, /* measure more pairs and ask again; never when `final` */
    CLOCK_CONFIRMED, /* let it pass; the explanation says how much the clock could tell */
    CLOCK_MISMATCH,  /* the clock contradicts the gain, or after the last pair cannot confirm it */
    CLOCK_FIXED_DURATION, /* exempt */
} ClockOutcome;

typedef struct {
    ClockOutcome outcome;
    bool in_part;          /* a saving is proven, but not that it is all of the printed gain */
    char explanation[512]; /* for the report: a sentence or two */
} ClockFinding;

ClockFinding clock_gate_judge(const ClockEvidence *evidence);

/* Its part for runs that are `by_harness`. It can refute a gain, but never confirms one. */
ClockFinding clock_gate_judge_harness(const ClockEvidence *evidence);
