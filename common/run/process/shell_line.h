/* Shell lines: how one is filled in, and how it is started. A shell costs about as much as a small
 * program, so a line that would mean the same without one goes without. */
#pragma once

#include <glib.h>

/* Where `name` leads from `folder` on the PATH of `env`; NULL if to no executable file. */
char *shell_find_program(const char *name, const char *folder, char *const *env);

/* The words of a line that is one program with plain or quoted arguments; NULL if it needs a
 * shell. */
GStrv shell_line_words(const char *line, const char *folder, char *const *env);

/* The commands of perfctl.yaml, which run in a copy of the user's project. */

/* `line` with each {binary} replaced by `binary`, quoted to suit its place: bare, within quotes,
 * or within the quoted argument of a nested `sh -c`. */
char *command_line_fill(const char *line, const char *binary);

/* The same for another placeholder. */
char *command_line_fill_as(const char *line, const char *placeholder, const char *path);

/* Takes `env`, and returns it without what would lead a command out of the copy, which lies in
 * `ceiling`: to an enclosing repository, a shared Cargo target folder or an outer make. */
GStrv command_environment_confine(GStrv env, const char *ceiling);
