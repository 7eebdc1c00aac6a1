/* What stands out in a profile of waits or allocations. Each function returns an array of Finding,
 * the most telling first, which `arena` owns. `threads` is a selection (see profile/threads.h). */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

typedef struct {
    const char *function; /* the innermost that is the user's own */
    const char *location; /* its file:line, or NULL */
    const char *cause;    /* "lock", "sleep", ...; or the profile's cost, such as "leaks" */
    bool is_stall;        /* a wait that holds work up, unlike one for work or for other threads */
    double weight, share;
    unsigned threads;
    bool is_of_stack;  /* it stands for that one stack, and not for all of the function's */
    const char *stack; /* the heaviest, innermost first: "lock < write_log < main" */
} Finding;

/* One for each function and kind of wait. Stalls come first. */
const GArray *findings_of_waits(Arena *arena, const Profile *profile, const GPtrArray *threads);

/* One for each function. */
const GArray *findings_of_costs(Arena *arena, const Profile *profile, const GPtrArray *threads);

/* One for each stack. */
const GArray *findings_of_stacks(Arena *arena, const Profile *profile, const GPtrArray *threads);

/* Whether a trace's workers wait for longer than they run, leaving out time spent waiting for a
 * core. `share` (or NULL) receives the part that they wait. */
bool findings_workers_mostly_block(const Profile *trace, double *share);
