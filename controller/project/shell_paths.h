/* Which paths a shell line may name. */
#pragma once

#include <glib.h>

/* Every word that could be a relative path, from the folder where the line starts: arguments,
 * option values, redirections, and the words of nested command lines. Folders that the line only
 * moves to (cd, make -C) are followed, and are not listed themselves. */
GStrv shell_paths(const char *line);

/* The relative paths that the line starts as programs: by an interpreter, or by themselves. */
GStrv shell_paths_started(const char *line);

/* Those of shell_paths, each once, that are data in the folder `original` and that the folder
 * `copy` lacks. Programs are left out, since a build makes them. `line` may be NULL. */
GStrv shell_paths_lacking(const char *line, const char *original, const char *copy);
