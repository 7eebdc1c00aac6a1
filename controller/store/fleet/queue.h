/* The task queue. An agent claims a row, and holds it by a lease that names the attempt, so that
 * a task is done at least once and its result is stored once. */
#pragma once

#include "loop/session.h"
#include "proto/task.pb-c.h"
#include "store/store.h"

enum {
    QUEUE_NO_REVISION = -1,
};

typedef struct {
    int revision;
    int against; /* or QUEUE_NO_REVISION */
    Purpose purpose;
    const char *workload;
    bool ahead;  /* its session does not wait for it yet */
    bool pooled; /* any host of its session's pool may do it */
    HostRole role;
    const char *label; /* for people: "#2 Cache the size: building" */
    const Pb__Task *task;
} Order;

void queue_add(Txn *txn, const Order *order);

/* Starts the next attempt at a queued task. Like the next function, gives the task with its id and
 * attempt, and without an environment; NULL if it is queued no longer. */
Pb__Task *queue_claim(Txn *txn, Arena *arena, uint64_t id, const char *agent, uint64_t instance);

/* The task that the agent holds, or NULL. */
Pb__Task *queue_held_by(Txn *txn, Arena *arena, const char *agent);

/* Cancels the session's queued tasks, and marks its running ones as stopping. */
void queue_stop(Txn *txn, const char *session);

/* Notes that this task's failure ends its session. */
void queue_note_fatal(Txn *txn, int64_t task);

/* A session whose first build came to nothing is not bound to that agent's compilers. */
void queue_unpin_if_unbuilt(Txn *txn, const char *session);

/* Sets aside the failure that ended the session, and agents' own, so that the work is ordered
 * again. A run that gave different results stays on record: trying until it passes would hide it.
 */
void queue_retire_failure(Txn *txn, const char *session);
