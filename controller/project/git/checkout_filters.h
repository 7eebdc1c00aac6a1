/* Exported files that .gitattributes sends through a filter, such as Git LFS. */
#pragma once

#include "project/git/git.h"

/* `folder` holds `entries` (of GitEntry), which are in git's index. Replaces each LFS pointer that
 * is left by its content, if that has been fetched. Adds a sentence to `warnings` for those that
 * stay, and one if another filter rewrites files. */
bool checkout_filters_finish(const Git *git, const GArray *entries, const char *folder,
                             GPtrArray *warnings, GError **error);
