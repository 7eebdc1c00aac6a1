/* The intervals of continuous profiling. Times are microseconds since the epoch. */
#pragma once

#include "base/arena.h"
#include "store/store.h"

#include <stdint.h>

/* The latest time that is taken: the year 3000. */
#define CONTINUOUS_LAST_US (INT64_C(32503680000) * G_USEC_PER_SEC)

typedef struct {
    const char *token;  /* tells it from every other interval */
    const char *labels; /* a JSON object of strings */
    const char *host, *program;
    uint32_t pid;
    int64_t started_at_us, finished_at_us;
    uint64_t samples, cpu_ns;
    const char *hottest, *blob; /* NULL without samples */
} ContinuousInterval;

/* Does nothing if the token is stored already. */
void continuous_add(Txn *txn, const ContinuousInterval *interval);

/* All zero matches everything. An interval belongs to the range that it starts in, so ranges that
 * touch share none. */
typedef struct {
    const char *labels; /* a JSON object of strings, which must all match; or NULL */
    int64_t since_us;   /* inclusive */
    int64_t until_us;   /* exclusive; 0 for no end */
} ContinuousFilter;

typedef struct {
    uint64_t intervals, samples, cpu_ns;   /* idle intervals count too */
    int64_t started_at_us, finished_at_us; /* of them all; 0 if there is none */
    uint64_t covered_ns;                   /* the sum of their lengths */
    GPtrArray *blobs;                      /* of char *: packed profiles, oldest first */
} ContinuousMatch;

/* `arena` owns the result. Add the blobs up with report/period.h. */
ContinuousMatch continuous_find(Txn *txn, Arena *arena, const ContinuousFilter *filter);
