/* What is read from a benchmark's output: its metric and its digest. Patterns are PCRE, and see
 * the output without color codes and with CR as a line end. docs/reference/compare.md has the
 * rules. */
#pragma once

#include "base/error.h"
#include "run/benchmark/unit.h"

#include <stdint.h>

#define METRIC_WALL "wall"
#define METRIC_THROUGHPUT "throughput" /* the name of a reading */
#define METRIC_DEFAULT "Average TPS: ([0-9.,]+)"

/* Accepts METRIC_WALL, a preset's name, or a pattern with exactly one group. Otherwise ERROR_INPUT.
 */
bool metric_check(const char *metric, GError **error);

/* Accepts a pattern with any number of groups. Otherwise ERROR_INPUT. */
bool digest_check(const char *pattern, GError **error);

/* One figure of one run. */
typedef struct {
    const char *metric; /* this and `unit` are borrowed */
    const char *unit;   /* a base unit, such as "ns", "ns/op", "bytes" or "1/s" */
    double value;
    Better better;
    bool is_result; /* one of a suite's; or the benchmark's one figure, when that is not the goal */
    bool in_goal;

    /* Of one that the benchmark printed: */
    Unit printed;
    double timed_ns;  /* what a harness's iterations took at this cost; 0 if it does not tell */
    bool ambiguous;   /* like 14,233 or 14.233, which other locales read the other way */
    char *text;       /* the number as printed: "13,967,756.30"; NULL for METRIC_WALL */
    char *line;       /* the line that it stood in, printable; NULL for METRIC_WALL */
    uint64_t matches; /* the last on stdout counts; without one, the last on stderr */
} Reading;

/* Over a GArray of Reading. */
#define FOR_EACH_READING(reading, readings)                                                        \
    for (Reading * (reading) = (Reading *)(readings)->data;                                        \
         (reading) != NULL && (reading) < (Reading *)(readings)->data + (readings)->len;           \
         (reading)++)

bool readings_have_result(const GArray *readings);

/* NULL if there is none. */
Reading *readings_find(const GArray *readings, const char *metric, bool is_result);

/* Every match of the digest pattern (its groups, if it has any): stdout's, then stderr's. */
typedef struct {
    uint64_t matches; /* 0 is not a failure here; the caller knows what to expect */
    char *hash;       /* hex; NULL without a digest pattern */
    char *excerpt;    /* the first matches, printable, one a line */
} Digest;

/* Adds the matches of the same pattern in other output. */
void digest_append(Digest *digest, const Digest *more);

void reading_clear(Reading *reading);
void digest_clear(Digest *digest);
