/* The wire format of protocol buffers, read in place. Private to this folder.
 * protobuf-c would unpack a whole file first, into many times its size. */
#pragma once

#include "base/text/span.h"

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
