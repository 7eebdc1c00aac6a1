/* The agents as scheduling sees them, and what they tell of their hosts. */
#pragma once

#include "base/arena.h"
#include "loop/names.h"
#include "proto/envelope.pb-c.h"
#include "store/store.h"

typedef enum {
    PRESENCE_CONNECTED,
    PRESENCE_AWAY,
    PRESENCE_LEFT, /* for good */
} Presence;

typedef struct {
    const char *name;
    bool has_role[HOST_ROLE_COUNT];
    const char *const *labels; /* "name=value", ended by NULL */
    bool takes_tasks;          /* it has a key, and is not drained */
    Presence presence;
    /* Each is NULL until the agent has told it. */
    const char *architecture;
    const char *toolchain;
    const char *machine;
} Host;

/* An array of Host, which the arena owns. */
const GArray *hosts_all(Txn *txn, Arena *arena);

/* Stores what an agent process says of itself when it first connects. Sessions that were measured
 * under its name on other hardware lose their measure host. */
void hosts_note_arrival(Txn *txn, const char *name, const Pb__AgentStatus *status);

typedef struct {
    const char *name;
    Presence presence;
    uint64_t silent_ns;
    bool was_heard; /* otherwise its time of last contact stays */
} Contact;

void hosts_note_contacts(Txn *txn, const Contact *contacts, size_t count);

/* Keeps the run-to-run noise of a measurement, if it has runs enough to tell. */
void hosts_note_noise(Txn *txn, const char *name, const Pb__MeasureResult *result);

/* The names of the measure hosts of sessions that are at work, ended by NULL. */
const char *const *hosts_in_use(Txn *txn, Arena *arena);

/* If the task's host is in its session's pool, but not the session's own, it leaves the pool. */
bool hosts_excuse_helper(Txn *txn, uint64_t task, const char *why);

/* A session's TPS figures all come from one host.
 * For when `agent`, which measures for the session, is gone for good. Its unfinished comparisons
 * start over wherever the session is measured next, after a new baseline; their runs stay on
 * record, set aside. Accepted gains are ratios, and stand. Does nothing if another agent measures
 * for the session. */
void sessions_lose_measure_host(Txn *txn, const char *session, const char *agent);
