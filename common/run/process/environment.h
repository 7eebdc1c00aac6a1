/* Environments, as lists of NAME=value. */
#pragma once

#include <glib.h>

/* A copy of `env` in which `variables`, which may be NULL, replace any of their names. */
GStrv environment_overlay(char *const *env, char *const *variables);
