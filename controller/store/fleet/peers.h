/* The keys that may talk to the controller, and whose they are. */
#pragma once

#include "base/arena.h"
#include "proto/envelope.pb-c.h"
#include "store/store.h"
#include "wire/keys.h"

enum {
    PEER_NAME_LENGTH = 64,
};

typedef enum {
    PEER_INVITED, /* holds an unused token */
    PEER_AGENT,
    PEER_USER,
    PEER_OWNER, /* the controller's own account */
} PeerKind;

typedef struct {
    WireKey key;
    PeerKind kind;
    char name[PEER_NAME_LENGTH + 1];
} Peer;

/* An array of Peer, which the arena owns: all that have joined, and the tokens that can be used. */
const GArray *peers_admitted(Txn *txn, Arena *arena);

/* Adds an agent that needs no token, or gives the one of that name a new key and role. */
void peers_add_local_agent(Txn *txn, const char *name, const WireKey *key, const char *role);

/* For `serve`, in a home that a local controller has used. */
void peers_retire_local_agents(Txn *txn);

/* Adds a peer, or gives the one of that name a new token, roles and labels. */
void peers_invite(Txn *txn, Pb__PeerRequest__Kind kind, const Pb__Enroll *enroll);

/* Uses up the token, and makes `key` the only one of its peer. */
void peers_join(Txn *txn, const WireKey *ticket, const WireKey *key);

Pb__Welcome *peers_welcome(Txn *txn, Arena *arena, const WireKey *key);

/* Its token goes too. The row stays, for the record. */
void peers_revoke(Txn *txn, Pb__PeerRequest__Kind kind, const char *name);

void peers_set_draining(Txn *txn, const char *agent, bool draining);

/* A JSON array of rows of the public view: of all, or of the one named, which must exist. */
const char *peers_show(Txn *txn, Arena *arena, Pb__PeerRequest__Kind kind, const char *name);
