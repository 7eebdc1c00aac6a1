/* The agents: hands them tasks, holds them to their leases, stores their results.
 * Called from the socket loop. These functions only note what has to be stored: agents_work lends
 * all that it knows to a sync on another thread, and the agents are busy until that is back. */
#pragma once

#include "dispatch/background.h"
#include "dispatch/fleet/lease.h"
#include "dispatch/services.h"
#include "wire/server.h"

typedef struct Agents Agents;

typedef struct {
    const Services *services;
    WireServer *server;
    Background *background;
    Timeouts timeouts;
    uint64_t (*clock)(void); /* units_now_ns, except in a simulation */
    void (*session_changed)(void *data, const char *session); /* called after the commit */
    void *data;
} AgentsOptions;

Agents *agents_new(const AgentsOptions *options);
void agents_free(Agents *agents);

/* Makes the call now, or once the agents are no longer busy. Calls keep their order. The next three
 * functions must be called that way. */
void agents_when_free(Agents *agents, BackgroundFunction call, void *data);

/* `name` is that of the message's authenticated key. False if agents do not send such a message. */
bool agents_handle(Agents *agents, const char *name, const WireMessage *message);

/* Fails unless the task that the agent holds names the blob. */
bool agents_check_need(Agents *agents, const char *name, const char *blob, GError **error);

/* Stops the agent's task, puts that back in the queue, and forgets its connection. */
void agents_dismiss(Agents *agents, const char *name);

/* After tasks were queued, or marked as stopping. */
void agents_refresh(Agents *agents);

/* After an agent's key, roles, labels or draining have changed. */
void agents_reload(Agents *agents);

/* Each agent is told with its next heartbeats, for an hour. */
void agents_order_sweep(Agents *agents, const Pb__SweepOrder *order);

/* How long the socket loop may wait before it calls agents_work, up to `most_ms`. */
int agents_wait_ms(const Agents *agents, int most_ms);

/* Call it after every wait. With `more_to_come`, it may put off its work for a few milliseconds,
 * to do that of several messages at once. */
void agents_work(Agents *agents, bool more_to_come);

/* What is being done for the session now, or NULL. The caller frees it. */
char *agents_progress(Agents *agents, const char *session);
