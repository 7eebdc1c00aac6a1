/* The listening end of every link. It never blocks on a peer. A process has one server at a time,
 * and one thread uses it, except where noted. Handshakes advance only inside wire_server_wait. */
#pragma once

#include "wire/keys.h"
#include "wire/message.h"

#include <poll.h>

typedef struct WireServer WireServer;

/* The way back to one connection: a plain value, good until that peer reconnects. A peer may have
 * several. An agent transfers blobs over a second one, so tasks go to the route of its status. */
typedef struct {
    WireKey key; /* the peer's, authenticated */
    uint8_t id_length;
    uint8_t id[16];
    int fd; /* with `serial`, which connection had that id */
    uint64_t serial;
} WireRoute;

typedef struct {
    WireRoute route;
    /* Of our version, with a known body, well-formed blob names in blob messages, and
     * UTF-8 text in an agent's status. Other strings may hold any bytes. */
    Pb__Envelope *envelope;
} WireMessage;

void wire_message_free(WireMessage *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WireMessage, wire_message_free)

/* Listens on ipc:///path or tcp://host:port (`*` for any port), and admits no one yet.
 * An endpoint in use is ERROR_UNAVAILABLE. */
WireServer *wire_server_open(const char *endpoint, const WireKeyPair *keys, GError **error);

/* Listens there too. Returns the endpoint as it was bound, which the caller frees. */
char *wire_server_listen(WireServer *server, const char *endpoint, GError **error);

/* What was already sent gets a moment to leave before the process ends. */
void wire_server_free(WireServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WireServer, wire_server_free)

/* The first endpoint, with the port that was chosen. */
const WireAddress *wire_server_address(const WireServer *server);

#define WIRE_REVOKED "the controller has revoked this key; ask for a new token"

/* From any thread. On a revoked key's open connections, only refusals are sent, and some seconds
 * later they are closed. */
void wire_server_admit(WireServer *server, const WireKey *key);
void wire_server_revoke(WireServer *server, const WireKey *key);

/* Returns the next message, or NULL once one of `watched` is ready, a signal arrives, or
 * `timeout_ms` has passed (never, if negative). It may also return NULL early. Every `revents` is
 * set as by poll(), with a message too. Other versions and unknown bodies are refused here. */
WireMessage *wire_server_wait(WireServer *server, struct pollfd *watched, size_t count,
                              int timeout_ms);

/* Sending is safe from any thread. Each returns false if the message was dropped, because the peer
 * is gone, revoked or not reading; true does not prove that it arrived. An answer that is too
 * large turns into a refusal. `request` is the question's number, or 0 if none was asked. */
bool wire_server_send(WireServer *server, const WireRoute *route, uint64_t request,
                      const Pb__Envelope *envelope);
bool wire_server_refuse(WireServer *server, const WireRoute *route, uint64_t request,
                        const GError *reason);

typedef struct {
    uint64_t refused_keys; /* handshakes and messages of keys that are not admitted */
    uint64_t malformed;    /* messages dropped for their form */
    uint64_t oversized;    /* and for their size */
} WireCounts;

WireCounts wire_server_counts(const WireServer *server);
