/* A patch becomes a commit in the mirror once, however it was made: by git diff, git format-patch
 * or diff -u, from the repository's top or from the project's folder. From then on it is merged.
 *
 * The patch's own fault is ERROR_INPUT, with the reason as a sentence. A failure of git never is.
 */
#pragma once

#include "project/git/mirror.h"

/* The patch as a child of what it was made for: the file versions that it names, the commit `best`,
 * or the baseline. `folder` is the project's. One that fits none of them may fit a later `best`.
 * One that reaches into a submodule or an LFS file is refused, since no branch could carry it. */
char *apply_make_commit(const Mirror *mirror, const char *best, const char *folder, GBytes *patch,
                        GError **error);

/* The tree of `onto`, a commit or a tree, with what `commit` changes in its parent. */
char *apply_commit(const Mirror *mirror, const char *onto, const char *commit, GError **error);

/* Sets whether `best` holds all that `commit` was made on. If not, that may rest on another patch,
 * even though it can be merged without it. */
bool apply_has_base(const Mirror *mirror, const char *best, const char *commit, bool *has_base,
                    GError **error);
