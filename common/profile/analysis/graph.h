/* Who calls whom, among some threads. Functions are merged by normalized name. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Function *function;
    uint64_t calls;
    double total;  /* with callees, on and off the CPU */
    double active; /* with callees, on the CPU */
    double self;
} GraphCost;

typedef struct {
    GraphCost cost;
    unsigned depth;   /* 0 for an outermost frame */
    bool is_critical; /* on the path that always goes to the callee with the most active time */
    unsigned hidden;  /* direct callees that were left out */
} GraphLine;

/* The call graph as an array of GraphLine, depth first, the most active callee first. It has the
 * critical path and about `limit` of the longest stacks, with direct recursion as one line.
 * A `limit` of 0 keeps every stack as it is. */
GArray *graph_lines(const Profile *profile, const GPtrArray *threads, size_t limit);

/* Arrays of GraphCost, the longest first. Recursion counts once in `total` and `active`. */
typedef struct {
    GArray *matches; /* the functions that the name stands for */
    GArray *callers; /* with what they spend in the matches */
    GArray *callees; /* with what the matches spend in them */
} Neighbors;

/* `name` is as name_matches takes it. If there is none: ERROR_INPUT, with a suggestion. */
Neighbors *neighbors_new(const Profile *profile, const GPtrArray *threads, const char *name,
                         GError **error);
void neighbors_free(Neighbors *neighbors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Neighbors, neighbors_free)
