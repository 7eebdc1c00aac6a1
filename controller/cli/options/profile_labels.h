/* The labels of continuous profiles, as they are typed: KEY=VALUE. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "proto/config.pb-c.h"

/* Adds to an array of Pb__Variable *, whose items `arena` owns, or replaces what it has under the
 * same key. `typed` may be NULL. */
bool profile_labels_parse(Arena *arena, const char *option, GStrv typed, GPtrArray *labels,
                          GError **error);

void profile_labels_set(Arena *arena, GPtrArray *labels, const char *key, const char *value);

/* "service=api, zone=b". */
char *profile_labels_text(const GPtrArray *labels);
