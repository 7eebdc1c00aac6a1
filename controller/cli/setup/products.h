/* What a build made, and which of it is likely the program to measure. Lists hold paths from the
 * top of a tree, and are the arena's. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

/* The files and links in `tree` that `source` does not have as they are, sorted. */
GPtrArray *products_list(Arena *arena, const char *tree, const char *source);

/* What speaks for one program over another. */
typedef struct {
    const char *project; /* its name */
    bool wants_benchmark;
    bool wants_server;
} ProgramHints;

/* The programs among `products`, the likeliest first. `is_clear` is whether that one stands out. */
GPtrArray *products_programs(Arena *arena, const char *tree, const GPtrArray *products,
                             ProgramHints hints, bool *is_clear);

/* The shared libraries among `products` that `program` loads, directly or not. */
GPtrArray *products_libraries(Arena *arena, const char *tree, const GPtrArray *products,
                              const char *program);
