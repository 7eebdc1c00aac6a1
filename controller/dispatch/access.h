/* Whose each key is, and the requests that change that. The database decides, and the server's
 * door follows it. Called from the socket loop. */
#pragma once

#include "dispatch/fleet/agents.h"
#include "store/fleet/peers.h"

/* The name of the controller's own account. It is known by its key file, and has no row. */
#define ACCESS_OWNER_NAME "owner"

typedef struct Access Access;

Access *access_new(const Services *services, WireServer *server, Agents *agents,
                   const WireKey *owner);
void access_free(Access *access);

/* Admits the keys that the database holds now, and no others. */
bool access_refresh(Access *access, GError **error);

/* False for a key that is not admitted. */
bool access_identify(const Access *access, const WireKey *key, Peer *peer);

/* Answers a Join. */
void access_join(Access *access, const Peer *sender, const WireMessage *message);

/* Answers a PeerRequest, which the sender is known to be allowed. */
void access_manage(Access *access, const WireMessage *message);
