/* The files in which compilers and build tools list the files that they read. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Those of a built tree, found when they are first needed. */
typedef struct {
    const char *built;
    GPtrArray *paths;
} DependencyFiles;

void dependency_files_clear(DependencyFiles *lists);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DependencyFiles, dependency_files_clear)

/* When the oldest of those that list `path` was written, in ns; INT64_MAX if none does. */
int64_t dependency_files_list_since(DependencyFiles *lists, const char *path);
