/* Whose each key is, and the requests that change that. The database decides, and the server's
 * door follows it. Called from the socket loop. */
#pragma once

#include "dispatch/fleet/agents.h"
#include "store/fleet/peers.h"

/* The name of the controller's own account. It is known by its key file, and has no row. */
#define ACCESS_OWNER_NAME "owner"

typedef struct Access Access;

Access *access_new(const Services *services, WireServer *server, Background *background,
                   Agents *agents, const WireKey *owner);
void access_free(Access *access);

/* Admits the keys that the database holds now, and no others. The first waits for it, and is for
 * before the socket loop runs. */
bool access_load(Access *access, GError **error);
void access_refresh(Access *access);

/* False for a key that is not admitted. */
bool access_identify(const Access *access, const WireKey *key, Peer *peer);

/* Takes a Join, or a PeerRequest that the sender is known to be allowed, and answers later. */
void access_handle(Access *access, const Peer *sender, WireMessage *message);
