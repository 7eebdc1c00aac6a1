/* Which of a run's readings are to be improved, and the one rate that they make. */
#pragma once

#include "base/arena.h"
#include "base/text/rate.h"
#include "run/benchmark/metric.h"

typedef enum {
    GOAL_RESULTS, /* the benchmark's own figure, or some or all of a suite's */
    GOAL_LATENCY, /* "latency" for the mean, or a percentile such as "p99" */
    GOAL_MEMORY,
    GOAL_CPU,
} GoalKind;

/* `goal` is as the user gave it, or NULL. */
GoalKind goal_kind(const char *goal);

/* Whether a benchmark with that metric could have the goal. Otherwise ERROR_INPUT. */
bool goal_check(const char *goal, const char *metric, GError **error);

/* Reads "higher" or "lower", which only a pattern needs; NULL changes nothing. As goal_check. */
bool better_read(const char *word, const char *metric, Better *better, GError **error);

/* Sets `in_goal` of the Readings that `goal` means. A name or a glob means the results that it
 * fits; if there are none, those of which it is a part, as BenchmarkSort of BenchmarkSort/1000.
 * Returns what is wrong, to follow "the benchmark", or NULL. */
char *goal_mark(const char *goal, GArray *readings);

/* The geometric mean of the marked readings, each as a rate: so many a second for a time, and the
 * inverse for any other cost. `unit` gets the way back. */
double goal_rate(const GArray *readings, RateUnit *unit);

typedef struct {
    bool by_order;  /* results take the names of the baseline's */
    bool goal_only; /* others may be missing */
} Alignment;

/* Makes a run's goal consist of what the baseline's does, so that a result that it adds counts for
 * nothing. Returns why the two cannot be compared, to follow "the benchmark", or NULL. */
char *goal_align(GArray *readings, const GArray *baseline, Arena *arena, Alignment how);
