/* The commands of perfctl.yaml, which run in a copy of the user's project. */
#pragma once

#include <glib.h>

/* `line` with each {binary} replaced by `binary`, quoted to suit its place: bare, within quotes,
 * or within the quoted argument of a nested `sh -c`. */
char *command_line_fill(const char *line, const char *binary);

/* The same for another placeholder. */
char *command_line_fill_as(const char *line, const char *placeholder, const char *path);

/* Takes `env`, and returns it without what would lead a command out of the copy, which lies in
 * `ceiling`: to an enclosing repository, a shared Cargo target folder or an outer make. */
GStrv command_environment_confine(GStrv env, const char *ceiling);
