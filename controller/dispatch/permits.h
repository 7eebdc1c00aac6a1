/* What each kind of peer may send. Every message is checked here before anything acts on it.
 * Called from the socket loop. */
#pragma once

#include "dispatch/services.h"
#include "store/fleet/peers.h"

typedef struct Permits Permits;

Permits *permits_new(const Services *services);
void permits_free(Permits *permits);

bool permits_check(Permits *permits, const Peer *sender, const Pb__Envelope *envelope,
                   GError **error);
