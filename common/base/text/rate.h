/* Any goal is judged and stored as a rate, where higher is better. This turns one back into the
 * figure that the user knows. */
#pragma once

#include "base/text/units.h"

/* All zeros is a plain throughput, in TPS. */
typedef struct {
    char name[32]; /* "ns/op"; "" if the figure has no unit */
    double factor; /* the figure is this times the rate, or if lower is better, this over it */
    bool lower_is_better;
} RateUnit;

bool rate_is_tps(const RateUnit *unit);

double rate_figure(const RateUnit *unit, double rate);

/* From the three columns that store one. Either text may be NULL. */
RateUnit rate_unit_of(const char *name, double factor, const char *better);

/* "ns/op", "TPS", or "" for a cost that has no unit. */
const char *rate_unit_name(const RateUnit *unit);

typedef struct {
    char text[128];
} RateText;

RateText rate_text(const RateUnit *unit, double rate);                   /* 412 ns/op */
RateText rate_distance(const RateUnit *unit, double from, double to);    /* 354 ns/op */
RateText rate_change(const RateUnit *unit, double before, double after); /* 412 ns/op -> 58 ns/op */
