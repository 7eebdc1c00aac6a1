/* What each kind of peer may send. Every message is checked here before anything acts on it.
 * Called from the socket loop; for an agent's message, while the agents are not busy. */
#pragma once

#include "dispatch/fleet/agents.h"
#include "store/fleet/peers.h"

bool permits_check(Agents *agents, const Peer *sender, const Pb__Envelope *envelope,
                   GError **error);
