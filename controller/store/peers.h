/* The keys that may talk to the controller, and whose they are. */
#pragma once

#include "base/arena.h"
#include "proto/envelope.pb-c.h"
#include "store/store.h"
#include "wire/keys.h"

typedef enum {
    PEER_USER,
    PEER_AGENT,
} PeerKind;

typedef struct {
    WireKey key;
    PeerKind kind;
    const char *name;
} Peer;

/* Adds a peer, or gives the one of that name a new key and roles (ended by NULL). */
void peers_enroll(Txn *txn, const Peer *peer, const char *const *roles);

/* An array of Peer, which the arena owns. */
const GArray *peers_all(Txn *txn, Arena *arena);

/* Stores what an agent process says of itself when it first connects. */
void peers_note_agent(Txn *txn, const char *name, const Pb__AgentStatus *status);
