/* A flat view of some threads: their functions and categories, hottest first.
 *
 * Tracing distorts, so a summary can set a sampled profile of the uninstrumented build beside the
 * trace. Samples in library code that the trace does not show, such as memcpy, are charged to the
 * nearest caller that is the user's, as the trace charges them; so are those in an inlined helper
 * that many share. The user's other functions that only
 * the samples show get rows with no calls. Among the categories, such samples count as what they
 * are, such as Allocation, and those of an inlined function count where the trace has them. */
#pragma once

#include "base/arena.h"
#include "profile/analysis/categories.h"

typedef enum {
    SUMMARY_BY_SELF,
    SUMMARY_BY_TOTAL,
    SUMMARY_BY_CALLS,
    SUMMARY_BY_SAMPLES, /* by self, where there are no samples */
} SummaryOrder;

/* All zero is a good default. */
typedef struct {
    const Categories *categories;
    const Profile *samples; /* or NULL; the threads that do the same as those chosen are used */
    SummaryOrder order;     /* categories go by samples or else by self */
    Naming naming;          /* functions with the same such name share a row */
} SummaryOptions;

/* Fractions of active time, from 0 to 1. */
typedef struct {
    double traced;  /* in the profile itself */
    double sampled; /* NaN without samples */
    bool disagree;  /* by more than chance and the time filter explain */
} Shares;

typedef struct {
    const char *name;         /* normalized under NAMING_NORMALIZED, otherwise demangled */
    const Function *function; /* the hottest of those merged: symbol, file and line */
    const char *category;
    uint64_t calls;
    double total; /* with callees and time off the CPU; recursion counts once */
    double self;  /* on the CPU */
    double idle, preempted;
    Shares share;

    /* The library function that most of its sampled share was charged from (or NULL), and the part
     * of `share.sampled` that came from all library functions. */
    const char *library_callee;
    double library_share;
} FunctionSummary;

typedef struct {
    const char *name;
    double self;
    Shares share;
    GPtrArray *functions; /* of const FunctionSummary *, hottest first */
} CategorySummary;

/* Borrows from both profiles, which must outlive it. */
typedef struct {
    double active, idle, preempted;
    bool has_samples;
    GPtrArray *functions;  /* of FunctionSummary * */
    GPtrArray *categories; /* of CategorySummary *; none is without time */

    Arena *arena; /* private, like the next */
    const struct Catalog *catalog;
} Summary;

/* `threads` is a selection (see threads.h). `options` may be NULL. */
Summary *summary_new(const Profile *profile, const GPtrArray *threads,
                     const SummaryOptions *options);

/* Other threads of the same profile with the same options. Much quicker than summary_new. `other`
 * must outlive it. */
Summary *summary_new_like(const Summary *other, const GPtrArray *threads);

void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* The share to rank by: the sampled one where there is one. */
double shares_best(const Shares *shares);
