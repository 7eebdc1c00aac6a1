/* What a pprof file's samples refer to: strings, sample types and locations. Private to this
 * folder. It borrows the file's content. */
#pragma once

#include "base/text/span.h"
#include "profile/profile.h"

typedef struct PprofTables PprofTables;

/* Functions are added to `profile` as locations are used. */
PprofTables *pprof_tables_new(Span content, Profile *profile, GError **error);
void pprof_tables_free(PprofTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PprofTables, pprof_tables_free)

/* The text in one of a message's fields; empty if there is none. */
Span pprof_text(const PprofTables *tables, Span message, uint64_t field_number);

/* An array of Span, each a message. */
const GArray *pprof_sample_types(const PprofTables *tables);

/* Adds a location's functions to an array of FunctionId, the innermost first. */
bool pprof_push_location(PprofTables *tables, uint64_t id, GArray *frames, GError **error);

bool pprof_refuse_damage(const char *what, GError **error);
