/* What one commit's commands do outside their folder that another's do not. */
#pragma once

#include "base/arena.h"
#include "proto/task.pb-c.h"

#include <stdbool.h>

/* Adds copies of the things of `part`, which is of other runs, to a `sum` that began empty. */
void footprint_add(Arena *arena, Pb__Footprint *sum, const Pb__Footprint *part);

/* As that, for only what build tools do in their own folders. */
void footprint_add_tools(Arena *arena, Pb__Footprint *sum, const Pb__Footprint *part);

/* "reads /tmp/cache, leaves /tmp/log"; NULL if `after` reaches nothing outside its folder
 * that `before` does not. With `vetted`, what a patch left for `before` is known and allowed. */
const char *footprint_excess(Arena *arena, const Pb__Footprint *before, const Pb__Footprint *after,
                             bool vetted);

/* A way in which only `after` could have seen the watch, such as "app calls ptrace"; or NULL. */
const char *footprint_new_look(const Pb__Footprint *before, const Pb__Footprint *after);
