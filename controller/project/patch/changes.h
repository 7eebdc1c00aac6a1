/* What the difference between two trees means for a build and a run. */
#pragma once

#include "project/git/mirror.h"

/* The functions of `from` whose lines `to` changes, each once. */
GStrv changes_functions(const Mirror *mirror, const char *from, const char *to, GError **error);

/* Whether it is source code of a compiled language. */
bool changes_is_code(const char *path);

/* Whether it is source code for an interpreter. */
bool changes_is_script(const char *path);

/* Whether it is source code of either sort, or for the JVM. */
bool changes_has_functions(const char *path);

/* Whether a run could read any of these paths (ended by NULL). Source code, build files and
 * documents reach a run only through the build's outputs. */
bool changes_reach_runs(const char *const *paths);
