/* How a command is started. A shell costs about as much as a small program, so a line that would
 * mean the same without one goes without. */
#pragma once

#include <glib.h>

/* Where `name` leads from `folder` on the PATH of `env`; NULL if to no executable file. */
char *shell_find_program(const char *name, const char *folder, char *const *env);

/* The words of a line that is one program with plain or quoted arguments; NULL if it needs a
 * shell. */
GStrv shell_line_words(const char *line, const char *folder, char *const *env);
