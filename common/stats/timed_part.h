/* How long the timed part of a benchmark is, learned from its own noise. If a run does N
 * transactions at the printed TPS, it takes N / TPS plus an untimed rest, so a run that happens to
 * be slow takes longer on our clock too. The slope of time over 1 / TPS is N. */
#pragma once

#include "stats/clock_gate.h"

typedef enum {
    RUN_CLOCK_WALL,
    RUN_CLOCK_CPU,
} RunClock;

double run_clock_ns(const ClockRun *run, RunClock clock);

/* Bounds on N, as nanoseconds at 1 TPS. With nothing to learn from: 0, and the whole run. */
typedef struct {
    double least;
    double likely; /* a less careful `least` */
    double most;
    double correlation; /* of time with 1 / TPS; 0 if either is constant */
} TimedPart;

/* `runs` are one program's, in the order measured. */
TimedPart timed_part_fit(const ClockRun *runs, size_t count, RunClock clock);
