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

typedef struct {
    TargetFate fate;
    double self_before;
    double self_after; /* with `found_again`; 0 if they are gone */

    /* What their former callers' self time grew by, and the self time of new functions there. */
    double found_again;

    /* After over before for the other functions: a weighted median, 1 if there are too few. It
     * shows how much faster or slower the host was, so compare self_after to self_before times
     * this. */
    double others_ratio;
} TargetChange;

/* `targets` are names as name_matches takes them, ended by NULL. */
TargetChange diff_targets(DiffSide before, DiffSide after, const char *const *targets);
