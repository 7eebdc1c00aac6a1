/* What a patch shows of its place in a series, as marks: one patch was made on top of another if it
 * needs a mark that the other gives. A mark names a commit, a version of a file, or the n of a
 * subject's [PATCH n/m]. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *const *needs, *const *gives; /* each ended by NULL */
} Lineage;

/* Any bytes will do. The arena owns the result. */
Lineage lineage_read(Arena *arena, GBytes *patch);
