/* What a pprof file's samples refer to: strings, sample types and locations. Private to this
 * folder. It borrows the file's content. */
#pragma once

#include "base/arena.h"
#include "base/text/span.h"
#include "profile/profile.h"

typedef struct {
    GArray *sample_types; /* of Span, each a message */
    bool has_lines;       /* not if each location so far has its function's first line */

    /* Private. */
    Profile *profile;
    GArray *strings;                          /* of Span */
    GArray *mappings, *locations, *functions; /* of Row, by id */
    GArray *resolved;                         /* of Frame */
    uint64_t work;
} PprofTables;

/* Functions are added to `profile` as locations are used. */
PprofTables *pprof_tables_new(Arena *arena, Span content, Profile *profile, GError **error);

/* The text in one of a message's fields; empty if there is none. */
Span pprof_text(const PprofTables *tables, Span message, uint64_t field_number);

/* Adds a location's frames to arrays of FunctionId and of LineId, the innermost first. */
bool pprof_push_location(PprofTables *tables, uint64_t id, GArray *frames, GArray *lines,
                         GError **error);

bool pprof_refuse_damage(const char *what, GError **error);
