/* Commits of the user's repository, and how they descend from each other. `top` is its top folder.
 * Lists hold full hashes. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdint.h>

typedef struct {
    const char *subject;
    int64_t committed_at; /* seconds since the epoch */
    int64_t depth;        /* how many first parents lead to it; 0 in a shallow clone */
} CommitFacts;

const CommitFacts *ancestry_facts(Arena *arena, const char *top, const char *commit,
                                  GError **error);

bool ancestry_is_shallow(const char *top);

bool ancestry_descends(const char *top, const char *commit, const char *ancestor);

/* One commit, or the first-parent line of a range A..B, oldest first. */
GStrv ancestry_expand(const char *top, const char *revisions, GError **error);

/* The latest few thousand commits of all branches, or NULL. */
GStrv ancestry_recent(const char *top);

/* The commits that `bad` has and none of `goods` (ended by NULL) has. Those come first whose
 * verdict would halve them best. */
GStrv ancestry_suspects(const char *top, const char *bad, const char *const *goods, GError **error);
