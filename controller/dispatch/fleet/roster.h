/* What the socket loop remembers of its agents. All of it can be had again from the database and
 * from their next statuses. Private to dispatch/. */
#pragma once

#include "dispatch/fleet/agents.h"
#include "dispatch/fleet/lease.h"

typedef struct {
    char *name;
    const Host *host; /* NULL until the hosts are read again */
    Lease lease;
    WireRoute route;
    bool lent;   /* it exits when idle, */
    bool needed; /* unless a session measures on it */
    bool left;
    bool was_idle;
    uint64_t measured_at;
    char *progress;

    /* Of the task that it holds. */
    char *session, *label;
    Pb__Task *task;

    /* For the next sync to store. */
    Pb__AgentStatus *arrival;
    Pb__TaskResult *result;
    WireRoute result_route;
    bool dismissed;
    bool is_blocked; /* a lock has kept that from being stored */
    Presence stored_presence;
    uint64_t stored_heard_at;
} Agent;

/* What the next sync has to read. */
typedef struct {
    bool hosts;
    bool running;
    bool stopping;
    bool queued;
} Stale;

typedef struct {
    AgentsOptions options;
    GPtrArray *agents; /* of Agent */
    GHashTable *by_name;
    Arena *hosts_arena;
    GHashTable *served_at; /* see Floor */
    GHashTable *moved;     /* the sessions to kick after the next commit */
    GHashTable *blocked;   /* the sessions whose tasks a lock has kept in the queue */
    uint64_t unblock_at;   /* when those, and blocked agents, are tried again; 0 if there is none */
    uint64_t now;          /* counts only time in which agents could be heard */
    uint64_t place_again_at;
    uint64_t check_again_at;
    bool has_queued; /* when the queue was last read */
    Stale stale;
} Roster;

void roster_init(Roster *roster, const AgentsOptions *options);
void roster_clear(Roster *roster);

/* Adds the agent if it is new. */
Agent *roster_agent(Roster *roster, const char *name);

void roster_read_hosts(Roster *roster, Txn *txn);

/* Makes the agents hold what the rows say. */
void roster_read_running(Roster *roster, Txn *txn);

void roster_read_stopping(Roster *roster, Txn *txn);

void roster_note_served(Roster *roster, const char *session);

/* Has the session kicked after the next commit. Does nothing for NULL. */
void roster_note_moved(Roster *roster, const char *session);

/* Ends a part of a sync, as txn_end_part does, and sees to another try if it does not stand. */
bool roster_end_part(Roster *roster, Txn *txn, GError **refusal);

void roster_unblock_soon(Roster *roster);
void roster_unblock(Roster *roster);

LeaseAction roster_next_action(const Roster *roster, const Agent *agent);

void agent_set_task(Agent *agent, const char *session, const char *label, const Pb__Task *task);
void agent_release(Agent *agent);
Presence agent_presence(const Agent *agent, const Roster *roster);
