/* Which paths a shell line may name. */
#pragma once

#include <glib.h>

/* Every word that could be a relative path, from the folder where the line starts: arguments,
 * option values, redirections, and the words of nested command lines. Folders that the line only
 * moves to (cd, make -C) are followed, and are not listed themselves. */
GStrv shell_paths(const char *line);
