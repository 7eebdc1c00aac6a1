/* The lines of some threads, added up. Functions with the same name share theirs. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

typedef struct {
    const Function *function;
    const char *file;
    uint32_t number;
    double self, total; /* as in LineWeight */
} HotLine;

/* It borrows from the profile. */
typedef struct {
    const Profile *profile;
    GPtrArray *all; /* of HotLine *, by self and then by total, the largest first */
    double active;  /* of the threads */

    /* Private. */
    Naming naming;
    GHashTable *by_function;
} HotLines;

/* `threads` is a selection, or NULL for all. */
const HotLines *hot_lines_new(Arena *arena, const Profile *profile, const GPtrArray *threads,
                              Naming naming);

/* A function's part of `all`, or NULL if it has none. It may be another profile's function. */
const GPtrArray *hot_lines_of(const HotLines *lines, const Function *function);
