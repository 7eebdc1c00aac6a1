/* The unit of a figure that a benchmark prints, read from the text beside it. */
#pragma once

#include "base/text/span.h"

typedef enum {
    BETTER_HIGHER,
    BETTER_LOWER,
} Better;

enum {
    UNIT_SIZE = 32,
};

/* All zeros for a figure that has none. */
typedef struct {
    char name[UNIT_SIZE]; /* as printed: "ms/op", "GiB/s"; any word, if `base` is empty */
    char base[UNIT_SIZE]; /* "ns/op", "bytes/s"; empty if it is no unit that we know */
    double scale;         /* how many of `base` one of it is */
    Better better;        /* less of a time, a size or a cost per operation; more of a rate */
} Unit;

/* The unit that `text` begins with, after any spaces. */
Unit unit_read(const char *text);

/* The unit of the number between `before` and `after`, the two ends of its line: "12 ms",
 * "time (ms): 12" or "elapsed_ms=12". If the number is one part of a time such as 1m2.5s, `*value`
 * becomes the whole; so it does before a multiple without a unit, as in "1.2 M". */
Unit unit_beside(const char *before, const char *after, double *value);

/* The unit that suits `value`, which is in `base`: "ms" for 2,000,000 "ns". */
Unit unit_fitting(const char *base, double value);

/* Whether figures in these two can be compared, once each is in its base. */
bool units_agree(const Unit *a, const Unit *b);

/* Whether a base unit is a time, or a time for each of something. */
bool unit_is_time(const char *base);

/* That, or a rate. */
bool unit_tells_speed(const char *base);
