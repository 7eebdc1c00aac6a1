#include "profile/formats/pprof/protobuf.h"

enum {
    WIRE_NUMBER = 0,
    WIRE_FIXED_64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED_32 = 5,
    WIRE_BITS = 3,
};

bool proto_take_number(Span *bytes, uint64_t *number)
{
    *number = 0;
    const char *at = bytes->start;
    for (unsigned shift = 0; shift < 64 && at < bytes->end; shift += 7) {
        const uint8_t byte = (uint8_t)*at++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            bytes->start = at;
            return true;
        }
    }
    return false;
}

bool proto_take_field(Span *message, ProtoField *field)
{
    Span rest = *message;
    uint64_t tag = 0;
    if (!proto_take_number(&rest, &tag) || tag >> WIRE_BITS == 0) {
        return false;
    }
    const unsigned wire = tag & ((1U << WIRE_BITS) - 1);
    *field = (ProtoField){.number = tag >> WIRE_BITS, .is_bytes = wire != WIRE_NUMBER};
    const char *start = rest.start;
    uint64_t length = wire == WIRE_FIXED_64 ? 8 : 4;
    if (wire == WIRE_NUMBER && proto_take_number(&rest, &field->value)) {
        field->bytes = (Span){start, rest.start};
    } else if ((wire == WIRE_FIXED_64 || wire == WIRE_FIXED_32 ||
                (wire == WIRE_BYTES && proto_take_number(&rest, &length))) &&
               length <= span_length(rest)) {
        field->bytes = (Span){rest.start, rest.start + length};
    } else {
        return false;
    }
    message->start = field->bytes.end;
    return true;
}

uint64_t proto_number(Span message, uint64_t field_number)
{
    uint64_t value = 0;
    for (ProtoField field; proto_take_field(&message, &field);) {
        value = field.number == field_number ? field.value : value;
    }
    return value;
}

void proto_put_number(GString *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        g_string_append_c(out, (char)(number | 0x80));
    }
    g_string_append_c(out, (char)number);
}

void proto_put_number_field(GString *message, uint64_t field_number, uint64_t value)
{
    proto_put_number(message, field_number << WIRE_BITS | WIRE_NUMBER);
    proto_put_number(message, value);
}

void proto_put_bytes_field(GString *message, uint64_t field_number, Span bytes)
{
    proto_put_number(message, field_number << WIRE_BITS | WIRE_BYTES);
    proto_put_number(message, span_length(bytes));
    g_string_append_len(message, bytes.start, (gssize)span_length(bytes));
}

void proto_move_field(GString *message, uint64_t field_number, GString *inner)
{
    proto_put_bytes_field(message, field_number, (Span){inner->str, inner->str + inner->len});
    g_string_truncate(inner, 0);
}
