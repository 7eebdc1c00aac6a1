/* The counts of several runs of `perf stat -x,`, and what they say. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* One event on one core, or on all. The figures are NaN where there are too few runs. */
typedef struct {
    const char *core;  /* "S0-D0-C1", or NULL */
    const char *event; /* as perf names it, without the ":u" of a plain user */
    const char *unit;  /* "ns" for times, otherwise perf's, which is usually "" */
    bool is_user_only;
    const char *absence;  /* "not supported" or "not counted", if no run has a value */
    double least_running; /* the smallest part of a run during which it had a counter */
    GArray *values;       /* of double */
    double mean, deviation, least, most;
} Count;

/* A ratio of two counts, and what it says. */
typedef struct {
    const char *core;
    const char *key;   /* "ipc", "cache_miss_pct" or "branch_miss_pct" */
    const char *title; /* "Instructions per cycle" */
    const char *unit;  /* "" or "%" */
    const char *scale; /* how the figure is read */
    double value;
    const char *reading; /* "stalled", "good", ... */
} CountReading;

/* Reads runs that follow each other in one text. The arena owns the array of Count. */
const GArray *counts_parse(Arena *arena, const char *text, GError **error);

/* An array of CountReading, for the ratios whose counts are there. */
const GArray *counts_interpret(Arena *arena, const GArray *counts);
