/* The build systems that `perfctl init` recognizes. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *system;   /* "CMake" */
    const char *command;  /* makes an optimized build, from a clean copy or over an earlier one */
    const char *fallback; /* to try if that fails; may be NULL */
    const char *tests;    /* runs the project's tests after it; NULL if there seem to be none */
} BuildRecipe;

/* An array of BuildRecipe for the project in `folder`, the likeliest first. The arena owns it. */
GArray *build_systems_recognize(Arena *arena, const char *folder);
