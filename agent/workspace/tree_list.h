/* The files in a tree of folders. */
#pragma once

#include <glib.h>

/* The paths from `root` of all that is not a folder, sorted. Unreadable folders are skipped. */
GPtrArray *tree_list(const char *root);
