/* The places in a profile where a person would start work. */
#pragma once

#include "profile/analysis/ownership.h"

/* Time that is spread over many functions is taken to be this much as easy to save. */
#define PLACES_SPREAD_FACTOR 0.5

typedef enum {
    PLACE_FUNCTION, /* with the library and kernel time that it causes */
    PLACE_SUBTREE,  /* and with its callees, of which none stands out */
    PLACE_CAUSE,    /* one kind of library or kernel time, of which no caller stands out */
} PlaceKind;

typedef struct {
    const char *name;
    const Function *function; /* NULL for a cause */
    double share;             /* of all active time */
} Part;

typedef struct {
    PlaceKind kind;
    Part whole;
    double urgent_share; /* of the time on the critical path */
    GArray *functions;   /* of Part, the largest first: the project's own that hold its time */
    GArray *causes;      /* likewise: the kinds of library and kernel time in it */
} Place;

/* An array of Place, the most promising first. Only causes overlap with other places. */
const GArray *places_find(Arena *arena, const Ownership *ownership);

/* Its urgent share, less if that is spread. */
double place_promise(const Place *place);
