/* The socket loop's side of clients' requests. */
#pragma once

#include "dispatch/fleet/agents.h"
#include "dispatch/steps/drivers.h"
#include "store/fleet/peers.h"

typedef struct Clients Clients;

typedef struct {
    const Services *services;
    WireServer *server;
    Background *background;
    Drivers *drivers;
    Agents *agents;
    const char *database_id;
    const char *endpoint; /* as in ControllerOptions */
} ClientsOptions;

Clients *clients_new(const ClientsOptions *options);
void clients_free(Clients *clients);

/* Takes a ClientRequest, and answers now or later. */
void clients_handle(Clients *clients, const Peer *user, WireMessage *message);

/* Says that some session's rows may have changed, so that polls must read them again. */
void clients_note_change(Clients *clients);

/* From then on, whoever wants to begin something is told to wait for the next controller. */
void clients_turn_away(Clients *clients);

/* Whether that was called, or a client asked for a shutdown. */
bool clients_are_turned_away(const Clients *clients);
