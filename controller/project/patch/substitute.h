/* Replaces one value in one file of a tree. */
#pragma once

#include "project/git/mirror.h"

typedef struct {
    const char *path;    /* from the repository's top */
    const char *pattern; /* its one group is the old value */
    const char *value;
} Substitution;

/* The new tree, for the caller to free. Unless the pattern matches exactly once: ERROR_INPUT. */
char *substitute(const Mirror *mirror, const char *tree, const Substitution *edit, GError **error);
