/* The connected agents: hands them tasks, renews their leases, stores their results.
 * The database decides who holds what; this only remembers how to reach them. Called from the
 * socket loop. */
#pragma once

#include "dispatch/drivers.h"
#include "wire/server.h"

typedef struct Agents Agents;

Agents *agents_new(const Services *services, WireServer *server, Drivers *drivers);
void agents_free(Agents *agents);

/* `name` is that of the message's authenticated key. False if agents do not send such a message. */
bool agents_handle(Agents *agents, const char *name, const WireMessage *message);

/* After the queue has changed: offers tasks to idle agents, and stops tasks no longer wanted. */
void agents_refresh(Agents *agents);

/* What is being done for the session now, or NULL. The caller frees it. */
char *agents_progress(const Agents *agents, const char *session);
