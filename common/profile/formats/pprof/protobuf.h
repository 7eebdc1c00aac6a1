/* The wire format of protocol buffers, read in place, and pprof's fields. Private to this folder.
 * protobuf-c would unpack a whole file first, into many times its size. */
#pragma once

#include "base/text/span.h"

/* A field that holds text is an index into the string table. */
enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_MAPPING = 3,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_COMMENT = 13,
    PPROF_DEFAULT_TYPE = 14,
    PPROF_LAST_FIELD = 20, /* leaves room for later versions */

    PPROF_ID = 1, /* of a mapping, a location or a function */

    PPROF_TYPE_NAME = 1,
    PPROF_TYPE_UNIT = 2,

    PPROF_SAMPLE_LOCATION = 1, /* leaf first */
    PPROF_SAMPLE_VALUE = 2,
    PPROF_SAMPLE_LABEL = 3,

    PPROF_LABEL_KEY = 1,
    PPROF_LABEL_TEXT = 2,
    PPROF_LABEL_NUMBER = 3,

    PPROF_MAPPING_FILE = 5,
    PPROF_MAPPING_HAS_FUNCTIONS = 7,

    PPROF_LOCATION_MAPPING = 2,
    PPROF_LOCATION_LINE = 4, /* the innermost inlined function first */

    PPROF_LINE_FUNCTION = 1,
    PPROF_LINE_NUMBER = 2,

    PPROF_FUNCTION_NAME = 2,
    PPROF_FUNCTION_SYMBOL = 3,
    PPROF_FUNCTION_FILE = 4,
    PPROF_FUNCTION_LINE = 5,
};

typedef struct {
    uint64_t number;
    bool is_bytes;
    uint64_t value; /* 0 if it is bytes */
    Span bytes;     /* a string, a message or packed numbers; of a number, its own encoding */
} ProtoField;

/* Both return false at the end, and at damage, which they leave in the span. */
bool proto_take_number(Span *bytes, uint64_t *number);
bool proto_take_field(Span *message, ProtoField *field);

/* A message's number field, or 0. */
uint64_t proto_number(Span message, uint64_t field_number);

void proto_put_number(GString *out, uint64_t number);
void proto_put_number_field(GString *message, uint64_t field_number, uint64_t value);
void proto_put_bytes_field(GString *message, uint64_t field_number, Span bytes);

/* Adds `inner` as a field, and empties it. */
void proto_move_field(GString *message, uint64_t field_number, GString *inner);
