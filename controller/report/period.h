/* A period of continuous profiles, as the commands and the dashboard both choose, add up and
 * compare it. Labels are an array of Pb__Variable *, whose items an arena owns. */
#pragma once

#include "base/arena.h"
#include "blob/store.h"
#include "profile/profile.h"
#include "proto/config.pb-c.h"

/* Reads a span before now, or a date. Leaves `*us` as it is if `text` is NULL. */
bool period_parse_time(const char *option, const char *text, int64_t now_us, int64_t *us,
                       GError **error);

/* Adds each KEY=VALUE, or replaces what `labels` has under the same key. `typed` may be NULL. */
bool profile_labels_parse(Arena *arena, const char *option, GStrv typed, GPtrArray *labels,
                          GError **error);

void profile_labels_set(Arena *arena, GPtrArray *labels, const char *key, const char *value);

/* As an object of strings. */
const char *profile_labels_json(Arena *arena, Pb__Variable *const *labels, size_t count);

/* `parts` names the blobs of packed profiles. One that cannot be read becomes a warning. */
Profile *period_add_up(Arena *arena, BlobStore *blobs, const GPtrArray *parts, GError **error);

/* Scales a base to the time that the other period covers; otherwise everything would seem to have
 * grown in the longer one. `*note` says so, or is NULL if they are alike. */
bool period_match_length(Arena *arena, Profile *base, uint64_t own_ns, uint64_t other_ns,
                         const char **note, GError **error);
