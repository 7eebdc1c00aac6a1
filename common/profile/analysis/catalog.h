/* Private to summaries: what does not depend on which threads are chosen.
 *
 * An entry is a function of the profile, numbered as there, or one of the samples, numbered after
 * those. Entries with the same name share a row, which has the number of the first. */
#pragma once

#include "profile/analysis/summary.h"

typedef struct Catalog {
    const Profile *profile;
    SummaryOptions options;
    uint32_t count;             /* of entries */
    const Function **functions; /* by entry */
    uint32_t *rows;             /* by entry */
    GStrv categories;           /* by entry */
    const char *
        *causes;     /* by row of the samples alone: its library_category, if it is a library's */
    bool *is_helper; /* likewise: whether it is an inlined helper, as in ownership.h */
    unsigned *sampled_roles; /* by sampled thread: the ROLE_BIT of the traced ones most like it */
} Catalog;

Catalog *catalog_new(Arena *arena, const Profile *profile, const SummaryOptions *options);

/* The row of a function of the samples. */
uint32_t catalog_sampled_row(const Catalog *catalog, FunctionId function);

/* Whether the profile itself has the row, and not just the samples. */
bool catalog_is_traced(const Catalog *catalog, uint32_t row);

/* The sampled threads that do what `threads` do. May be empty. */
GPtrArray *catalog_sampled_threads(const Catalog *catalog, const GPtrArray *threads);
