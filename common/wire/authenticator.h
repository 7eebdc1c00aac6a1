/* Decides which keys may finish a handshake: a ZAP handler (ZeroMQ RFC 27). Without one, CURVE
 * admits any key. czmq's own stops at a SIGTERM, and rereads a folder for every handshake.
 * Private to this library. */
#pragma once

#include "wire/connections.h"

typedef struct Authenticator Authenticator;

/* A process has one at a time. */
Authenticator *authenticator_new(GError **error);
void authenticator_free(Authenticator *authenticator);

/* Makes `socket` ask the authenticator, and fail its handshakes if there is none. */
void authenticator_guard(zsock_t *socket);

/* From any thread. */
void authenticator_set_admitted(Authenticator *authenticator, const WireKey *key, bool admitted);
bool authenticator_admits(Authenticator *authenticator, const WireKey *key);

/* Has input when authenticator_answer has work. */
void *authenticator_socket(const Authenticator *authenticator);

/* Answers the handshakes that are waiting, and returns how many it refused. */
unsigned authenticator_answer(Authenticator *authenticator, Connections *connections);

/* Who sent a message's body, and the serial of their connection. False if no authenticator let it
 * in. */
bool authenticator_recognize(zframe_t *body, WireKey *key, uint64_t *serial);
