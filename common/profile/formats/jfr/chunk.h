/* A chunk of a Java Flight Recorder file, read in place. It describes its own types, and holds
 * events, whose fields may be keys into its pools of constants.
 *
 * Reading a value never fails: what is absent or damaged is empty or 0. So call jfr_check last. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text/span.h"

#define JFR_MAGIC "FLR\0"

typedef struct JfrChunk JfrChunk;
typedef struct JfrType JfrType;

typedef struct {
    const JfrType *type; /* NULL if it is absent */
    const char *start;   /* the same for all uses of a constant */
    bool is_key;         /* private */
} JfrValue;

/* The bytes of the chunk that `file` starts with; empty if it is cut short or was never finished.
 */
Span jfr_chunk_bytes(Span file);

JfrChunk *jfr_chunk_new(Arena *arena, Span bytes, GError **error);

bool jfr_check(const JfrChunk *chunk, GError **error);

/* Steps through the events of one type, from a zeroed `*offset`. */
bool jfr_next_event(JfrChunk *chunk, const char *type, size_t *offset, JfrValue *event);

JfrValue jfr_field(JfrChunk *chunk, JfrValue value, const char *name);

/* Returns the length of a field that is an array. Call jfr_next_item that often on `*items`. */
uint64_t jfr_array(JfrChunk *chunk, JfrValue value, const char *name, JfrValue *items);
JfrValue jfr_next_item(JfrChunk *chunk, JfrValue *items);

/* A field that is a whole number or a boolean. */
int64_t jfr_number(JfrChunk *chunk, JfrValue value, const char *name);

/* A field that is a string or a symbol. The caller frees it. */
char *jfr_text(JfrChunk *chunk, JfrValue value, const char *name);

double jfr_ns_per_tick(const JfrChunk *chunk);
