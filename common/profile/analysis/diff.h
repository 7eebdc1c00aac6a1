/* What changed between two profiles of the same work. Functions match by normalized name. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Profile *profile;
    const GPtrArray *threads; /* a selection, or NULL for every thread */
} DiffSide;

typedef struct {
    bool present;
    uint64_t calls;
    double total, self;
} FunctionCost;

/* Borrows from the profiles. */
typedef struct {
    const char *name;
    const Function *function; /* as it is after, if it still is */
    FunctionCost before, after;
} FunctionChange;

/* An array of FunctionChange for every function of either side, the largest change of self first.
 */
GArray *diff_functions(DiffSide before, DiffSide after);

typedef enum {
    TARGETS_UNSEEN,  /* the first profile has none of them, so it says nothing */
    TARGETS_PRESENT, /* at least one is still there by name */
    TARGETS_MOVED,   /* renamed, inlined or under the time filter: their time was found again */
    TARGETS_GONE,    /* and nothing took their place */
} TargetFate;

/* Its times are on the CPU, and with all that the targets call. */
typedef struct {
    TargetFate fate;
    double before;
    double after; /* with `found_again`; 0 if they are gone */

    /* What turns up in their former callers: as self time, in new functions, or in their callees.
     */
    double found_again;

    /* After over before for the time outside them: a weighted median, 1 if there is too little. It
     * shows how much faster or slower the host was, so compare `after` to `before` times this. */
    double others_ratio;
} TargetChange;

/* `targets` are names as name_matches takes them, ended by NULL. */
TargetChange diff_targets(DiffSide before, DiffSide after, const char *const *targets);

/* The self time of `targets`, as a trace has it: in samples, with the library code that they call
 * and the code that is inlined in them. NaN if the profile has none of them. */
double targets_self_time(const Profile *profile, const char *const *targets);
