/* The command lines of perfctl.yaml, and the environment that they run in. */
#pragma once

#include "proto/task.pb-c.h"
#include "workspace/work.h"

/* `line` with each {binary} replaced by `binary`, quoted to suit its place: bare, within quotes,
 * or within the quoted argument of a nested `sh -c`. */
char *command_line_fill(const char *line, const char *binary);

/* The task's environment (or else the agent's), without what would lead a command out of its
 * folder: to an enclosing repository, a shared Cargo target folder or an outer make. */
GStrv command_environment(const Pb__Task *task, const Work *work);
