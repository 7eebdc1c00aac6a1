/* Applies a patch to a commit in the mirror, however the patch was made: by git diff, git
 * format-patch or diff -u, from the repository's top or from the project's folder, against the
 * baseline or against later work. */
#pragma once

#include "project/git/mirror.h"

/* The resulting tree. `onto` is a commit or a tree, and `folder` the project's.
 * A patch that does not apply is ERROR_INPUT, with the reason as a sentence. So is one that
 * reaches into a submodule or an LFS file, which the result branch could not carry.
 * `fits`, unless NULL, says whether the patch was made for `onto` or for the baseline. One that was
 * not may rest on another patch, even though it can be merged without it. */
char *apply_patch(const Mirror *mirror, const char *onto, const char *folder, GBytes *patch,
                  bool *fits, GError **error);
