/* The socket loop's side of clients' requests. */
#pragma once

#include "dispatch/fleet/agents.h"
#include "dispatch/steps/drivers.h"
#include "store/fleet/peers.h"

typedef struct {
    const Services *services;
    WireServer *server;
    Background *background;
    Drivers *drivers;
    Agents *agents;
    const char *database_id;
    const char *endpoint; /* as in ControllerOptions */

    /* Raise it when some session's rows may have changed, so that polls read them again. It starts
     * at random, so that a number from an earlier controller does not match. */
    uint64_t generation;

    /* Whoever wants to begin something is told to wait for the next controller. A client's request
     * for a shutdown sets it too. */
    bool turned_away;
} Clients;

/* Takes a ClientRequest, and answers now or later. */
void clients_handle(Clients *clients, const Peer *user, WireMessage *message);
