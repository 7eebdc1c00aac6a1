/* Patches from the user's repository, whose top folder is `top`, and what helps to merge them. */
#pragma once

#include "base/error.h"

/* One commit, or all that the commits of a range A..B change, as a patch. */
GBytes *checkout_patch(const char *top, const char *revision, GError **error);

/* How many commits of `revision` neither `baseline` nor a result branch has. 0 for a range. */
unsigned checkout_commits_ahead(const char *top, const char *revision, const char *baseline);

/* A git pack of the file versions that the patch was made for, as far as this repository has them
 * and `baseline` does not. A three-way merge needs them. NULL if there are none. */
GBytes *checkout_originals(const char *top, GBytes *patch, const char *baseline);
