/* The agent's link for everything but blobs: says its state when that changes and as a heartbeat,
 * and dials afresh when the controller has stopped answering. */
#pragma once

#include "agent/setup.h"
#include "wire/link.h"

typedef struct Contact Contact;

Contact *contact_new(const AgentSetup *setup, WireLink *link);

typedef struct {
    Pb__Envelope *envelope; /* the caller's; NULL if there is none, or it was dealt with */
    bool redialed;          /* the old connection had gone dead */
    bool turned_away;       /* the controller refuses this agent's key */
    bool dispensable;       /* it has just said that no session needs this host */
} ContactNews;

/* Waits for a message, for one of `watched`, until it is time to speak, or until `deadline_ns`. */
ContactNews contact_wait(Contact *contact, struct pollfd *watched, size_t count,
                         uint64_t deadline_ns);

/* Makes it time to speak, once `gap_ns` has passed since the last time. */
void contact_speak_soon(Contact *contact, uint64_t gap_ns);

bool contact_is_due(const Contact *contact);

/* All but `contact` may be NULL. */
void contact_speak(Contact *contact, Pb__Lease *lease, char *progress, Pb__TaskResult *result);

bool contact_is_connected(const Contact *contact);

/* Says that the agent is leaving, and waits a moment for that to arrive. Fails if it has never
 * reached the controller. `lease` is that of a result that stays in the spool, or NULL. */
bool contact_leave(Contact *contact, Pb__AgentStatus__Leaving how, Pb__Lease *lease,
                   GError **error);
