/* Which files of the repository a patch means. Its paths may start at the top or at the project's
 * folder. `diff -u OLD NEW` names them as they were typed: one is often a copy under another name
 * or in another folder, and they may be absolute. */
#pragma once

#include "project/git/git.h"
#include "project/patch/diff.h"

/* One way to read a patch. */
typedef struct {
    const Diff *diff;
    GArray *lines;         /* the diff's, with paths from the top */
    GPtrArray *sources;    /* for each file, the path from the top that its hunks are for */
    GHashTable *originals; /* by those paths, the first version that it names of each */
    const char *submodule; /* one that it reaches into, or NULL */
} PathGuess;

/* The guesses that match `trees` (arrays of GitEntry, ended by NULL) best: one, or two if
 * nothing tells the top from `folder`. The arena owns them. */
GPtrArray *diff_names_place(Arena *arena, const Diff *diff, const GArray *const *trees,
                            const char *folder);
