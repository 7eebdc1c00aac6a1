/* Protocol buffer messages of any type, and the envelope that carries them over a link. */
#pragma once

#include "base/error.h"
#include "base/text/span.h"
#include "proto/envelope.pb-c.h"

enum {
    /* Both ends must have the same. Raise it with the first change to proto/ after a release. */
    WIRE_VERSION = 2,
    WIRE_MAX_MESSAGE = 16 * 1024 * 1024, /* packed bytes */
};

GBytes *message_pack(const ProtobufCMessage *message);

/* NULL if the bytes are malformed, lack a required field, or hold an unknown enum value. */
void *message_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t length);

/* The same of `packed`, which may be NULL. */
void *message_of_bytes(const ProtobufCMessageDescriptor *type, GBytes *packed);

/* Replaces the file, as files_write does, with one that only its owner can read. */
bool message_save(const ProtobufCMessage *message, const char *path, GError **error);

/* Whether any string in it, at any depth, equals `text`. */
bool message_holds_text(const ProtobufCMessage *message, const char *text);

/* A deep copy. */
void *message_copy(const ProtobufCMessage *message);

/* One value of a string or bytes field. A NUL follows a string's. */
typedef struct {
    const ProtobufCMessage *message;
    const ProtobufCFieldDescriptor *field;
    Span content;
} MessageText;

/* A deep copy in which each text, at any depth, is what `change` gives for it, unless that is NULL.
 */
void *message_rewrite(const ProtobufCMessage *message,
                      GString *(*change)(const MessageText *text, void *data), void *data);

/* Frees what message_unpack or message_copy returned, or NULL. */
void message_free(void *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Envelope, message_free)

/* An envelope that borrows its body: `WIRE_ENVELOPE(STOP_TASK, stop_task, &lease)`.
 * Sending fills in the version. */
#define WIRE_ENVELOPE(CASE, field, body)                                                           \
    (&(Pb__Envelope){.base = PROTOBUF_C_MESSAGE_INIT(&pb__envelope__descriptor),                   \
                     .body_case = PB__ENVELOPE__BODY_##CASE,                                       \
                     .field = (body)})

/* Borrows the error's message. */
Pb__Refusal refusal_from_error(const GError *error);

/* Sets the error that a peer's refusal stands for, and returns false. */
bool refusal_to_error(const Pb__Refusal *refusal, GError **error);
