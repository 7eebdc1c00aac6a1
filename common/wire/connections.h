/* Who may connect to a server, and which connections are still open. Private to this library.
 *
 * It is a ZAP handler (ZeroMQ RFC 27). Without one, CURVE admits any key. czmq's own stops at a
 * SIGTERM, and rereads a folder for every handshake.
 *
 * ZeroMQ sends by routing id, and once a peer is gone another may ask for its id, so a route is
 * used only while its own connection lasts. */
#pragma once

#include "wire/server.h"
#include "wire/socket.h"

typedef struct Connections Connections;

/* Before `router` binds. Free it before `router`. A process has one at a time. `counts` is told of
 * refused handshakes, and of the connections that ZeroMQ hangs up on. */
Connections *connections_new(zsock_t *router, WireCounts *counts, GError **error);
void connections_free(Connections *connections);

/* From any thread. */
void connections_set_admitted(Connections *connections, const WireKey *key, bool admitted);
bool connections_admits(Connections *connections, const WireKey *key);

/* Fills two items, which have input when connections_update has work. */
void connections_watch(const Connections *connections, zmq_pollitem_t *items);

/* Answers the handshakes that are waiting, and ends the connections of revoked keys. */
void connections_update(Connections *connections);

/* Who sent a message's body, and the serial of their connection. False if it was not let in. */
bool connections_recognize(zframe_t *body, WireKey *key, uint64_t *serial);

bool connections_is_open(Connections *connections, int fd, uint64_t serial);

/* Notes whose connection the route is. */
void connections_note_sender(Connections *connections, const WireRoute *route);
