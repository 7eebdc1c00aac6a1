/* A task's way between the queue and an agent. Only a sync moves tasks that way, so the roster
 * can remember who holds what. Lock the session before any change. */
#pragma once

#include "store/fleet/hosts.h"
#include "store/fleet/queue.h"

/* What a session's tasks must agree on. Each is NULL until a claim has set it. */
typedef struct {
    const char *architecture;
    const char *measure_agent;
    const char *build_agent; /* the first; the others need its toolchain */
    const char *toolchain;
} Pins;

typedef struct {
    uint64_t id;
    const char *session;
    const char *label;
    Pins *pins; /* shared by the session's tasks */
    HostRole role;
    const char *const *labels; /* each list is ended by NULL */
    const char *const *measure_labels;
    bool ahead;
    const char *const *pool; /* who may do it beside the session's measure host; or NULL */
    uint64_t waited_ns;      /* since it was last queued */
    const char *preferred_agent;
    uint64_t preferred_for_ns;
    const char *const *troubled_agents; /* were lost with it, or could not do it */
    unsigned troubles;
    uint64_t troubled_ns; /* since the first of those */
    const char *waiting_for;
} QueuedTask;

/* An array of QueuedTask, oldest first, which the arena owns. */
const GArray *schedule_queued(Txn *txn, Arena *arena);

/* Says what a task waits for, also to whoever watches. NULL: only for its turn. */
void schedule_note_waiting(Txn *txn, const QueuedTask *task, const char *what);

void schedule_pin(Txn *txn, const char *session, const Pins *pins);

typedef struct {
    const char *agent;
    uint64_t id;
    uint32_t attempt;
    uint64_t instance;
    bool stopping;
    const char *session;
    const char *label;
} RunningTask;

/* An array of RunningTask, which the arena owns. */
const GArray *schedule_running(Txn *txn, Arena *arena, bool only_stopping);

/* How the attempts at a running task have gone so far. */
typedef struct {
    unsigned losses;
    unsigned troubles;
    uint64_t troubled_ns;
} Setbacks;

Setbacks schedule_setbacks(Txn *txn, uint64_t id);

/* Each of these ends the attempt that `agent` holds, and does nothing if it holds none. The task is
 * queued again, or canceled if it was stopping. */
void schedule_return(Txn *txn, const char *agent);
void schedule_return_lost(Txn *txn, const char *agent);
void schedule_return_troubled(Txn *txn, const char *agent, const char *trouble);

/* As schedule_return_lost, but the task fails. */
void schedule_fail_lost(Txn *txn, const char *agent);
