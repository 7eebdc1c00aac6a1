#include "wire/message.h"

#include "base/files.h"

#include <stdlib.h>
#include <string.h>

GBytes *message_pack(const ProtobufCMessage *message)
{
    const size_t length = protobuf_c_message_get_packed_size(message);
    uint8_t *data = g_malloc(length + 1);
    protobuf_c_message_pack(message, data);
    return g_bytes_new_take(data, length);
}

static const void *member(const ProtobufCMessage *message, unsigned offset)
{
    return (const char *)message + offset;
}

/* Points `*values` at the field's values, and returns how many there are: none unless it is of the
 * `wanted` type, which is enum, string, bytes or message. */
static size_t field_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                           ProtobufCType wanted, const void **values)
{
    if (field->type != wanted) {
        return 0;
    }
    const void *quantifier = member(message, field->quantifier_offset);
    *values = member(message, field->offset);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *values = *(const void *const *)*values;
        return *(const size_t *)quantifier;
    }
    if ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0) {
        return *(const uint32_t *)quantifier == field->id;
    }
    if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE) {
        return *(const void *const *)*values != NULL;
    }
    return field->label != PROTOBUF_C_LABEL_OPTIONAL || *(const protobuf_c_boolean *)quantifier;
}

typedef bool (*MessageTest)(const ProtobufCMessage *message, const void *data);

/* Whether `test` holds for the message, or for any inside it. */
static bool any_within(const ProtobufCMessage *message, MessageTest test, const void *data)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    for (unsigned index = 0; index < type->n_fields; index++) {
        const void *values = NULL;
        const size_t count =
            field_values(message, &type->fields[index], PROTOBUF_C_TYPE_MESSAGE, &values);
        for (size_t i = 0; i < count; i++) {
            if (any_within(((const ProtobufCMessage *const *)values)[i], test, data)) {
                return true;
            }
        }
    }
    return test(message, data);
}

static bool has_unknown_enum(const ProtobufCMessage *message)
{
    for (unsigned index = 0; index < message->descriptor->n_fields; index++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[index];
        const void *values = NULL;
        const size_t count = field_values(message, field, PROTOBUF_C_TYPE_ENUM, &values);
        for (size_t i = 0; i < count; i++) {
            if (!protobuf_c_enum_descriptor_get_value(field->descriptor,
                                                      ((const int *)values)[i])) {
                return true;
            }
        }
    }
    return false;
}

/* protobuf-c reads a padded 0 as a field's number, but not the plain 0 that it then writes. */
static bool has_field_zero(const ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->n_unknown_fields; i++) {
        if (message->unknown_fields[i].tag == 0) {
            return true;
        }
    }
    return false;
}

static bool is_unusable(const ProtobufCMessage *message, const void *unused G_GNUC_UNUSED)
{
    return has_unknown_enum(message) || has_field_zero(message);
}

void *message_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t length)
{
    ProtobufCMessage *message = protobuf_c_message_unpack(type, NULL, length, data);
    if (message != NULL && any_within(message, is_unusable, NULL)) {
        g_clear_pointer(&message, message_free);
    }
    return message;
}

void *message_of_bytes(const ProtobufCMessageDescriptor *type, GBytes *packed)
{
    return packed != NULL
               ? message_unpack(type, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed))
               : NULL;
}

bool message_save(const ProtobufCMessage *message, const char *path, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(message);
    return files_write(path, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), 0600, error);
}

static bool has_text(const ProtobufCMessage *message, const void *text)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    for (unsigned index = 0; index < type->n_fields; index++) {
        const void *values = NULL;
        const size_t count =
            field_values(message, &type->fields[index], PROTOBUF_C_TYPE_STRING, &values);
        for (size_t i = 0; i < count; i++) {
            if (strcmp(((const char *const *)values)[i], text) == 0) {
                return true;
            }
        }
    }
    return false;
}

bool message_holds_text(const ProtobufCMessage *message, const char *text)
{
    return any_within(message, has_text, text);
}

void *message_copy(const ProtobufCMessage *message)
{
    g_autoptr(GBytes) packed = message_pack(message);
    return protobuf_c_message_unpack(message->descriptor, NULL, g_bytes_get_size(packed),
                                     g_bytes_get_data(packed, NULL));
}

typedef struct {
    GString *(*change)(const MessageText *text, void *data);
    void *data;
} Rewrite;

/* Gives what now stands in place of `old`, which protobuf-c allocated, and sets its length. */
static void *rewrite_text(const Rewrite *rewrite, MessageText text, void *old, size_t *length)
{
    const char *start = old ?: "";
    text.content = (Span){start, start + *length};
    GString *changed = rewrite->change(&text, rewrite->data);
    if (changed == NULL) {
        return old;
    }
    free(old);
    *length = changed->len;
    return g_string_free(changed, FALSE);
}

static bool rewrite_own_texts(const ProtobufCMessage *message, const void *rewrite)
{
    for (unsigned index = 0; index < message->descriptor->n_fields; index++) {
        const MessageText text = {.message = message, .field = &message->descriptor->fields[index]};
        const void *values = NULL;
        for (size_t i = field_values(message, text.field, PROTOBUF_C_TYPE_STRING, &values);
             i-- > 0;) {
            char **string = (char **)values + i;
            *string = rewrite_text(rewrite, text, *string, &(size_t){strlen(*string)});
        }
        for (size_t i = field_values(message, text.field, PROTOBUF_C_TYPE_BYTES, &values);
             i-- > 0;) {
            ProtobufCBinaryData *bytes = (ProtobufCBinaryData *)values + i;
            bytes->data = rewrite_text(rewrite, text, bytes->data, &bytes->len);
        }
    }
    return false;
}

void *message_rewrite(const ProtobufCMessage *message,
                      GString *(*change)(const MessageText *text, void *data), void *data)
{
    void *copy = message_copy(message);
    any_within(copy, rewrite_own_texts, &(Rewrite){change, data});
    return copy;
}

void message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

static const ErrorKind REFUSAL_ERRORS[] = {
    [PB__REFUSAL__KIND__FAILED] = ERROR_FAILED,
    [PB__REFUSAL__KIND__BAD_INPUT] = ERROR_INPUT,
    [PB__REFUSAL__KIND__UNAVAILABLE] = ERROR_UNAVAILABLE,
    [PB__REFUSAL__KIND__UNSUPPORTED] = ERROR_VERSION,
    [PB__REFUSAL__KIND__NO_SPACE] = ERROR_NO_SPACE,
    [PB__REFUSAL__KIND__LOCKED] = ERROR_LOCKED,
};

Pb__Refusal refusal_from_error(const GError *error)
{
    Pb__Refusal refusal = PB__REFUSAL__INIT;
    refusal.kind = G_N_ELEMENTS(REFUSAL_ERRORS) - 1;
    while (refusal.kind > PB__REFUSAL__KIND__FAILED &&
           REFUSAL_ERRORS[refusal.kind] != error_kind(error)) {
        refusal.kind--;
    }
    refusal.message.data = (uint8_t *)error->message;
    refusal.message.len = strnlen(error->message, WIRE_MAX_MESSAGE / 2);
    return refusal;
}

bool refusal_to_error(const Pb__Refusal *refusal, GError **error)
{
    return error_set(error, REFUSAL_ERRORS[refusal->kind], "%.*s", (int)refusal->message.len,
                     refusal->message.len > 0 ? (const char *)refusal->message.data : "");
}
