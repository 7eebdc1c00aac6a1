/* `diff -u OLD NEW` names its files as they were typed: one is often a copy under another name, or
 * in another folder, and paths may be absolute. */
#pragma once

#include <glib.h>

/* The patch with each pair of names replaced by a/PATH and b/PATH, where PATH is the file among
 * `entries` (of GitEntry) that one of the names ends in. The project's `folder` is looked in before
 * the top. NULL for a patch from git, or if some pair names no file. */
GBytes *diff_names_resolve(GBytes *patch, const GArray *entries, const char *folder);
