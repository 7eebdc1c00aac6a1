/* A fleet in memory, around the real controller/dispatch: its clock, its rows and its network.
 * sim_store.h and sim_agents.h define the functions of store/ and wire/ that dispatch calls, so
 * the linker leaves the real ones out. */
#pragma once

#include "../loop/world.h"

#include "base/text/units.h"
#include "dispatch/fleet/agents.h"

enum {
    SIM_SESSIONS = 2,
    SIM_AGENTS = 4,
    SIM_MOST_TASKS = 1024,
    SIM_NOBODY = -1,
};

static const uint64_t SIM_TICK_NS = 500 * NS_PER_MS;
static const Timeouts SIM_TIMEOUTS = {8 * NS_PER_SECOND, 20 * NS_PER_SECOND};

static const char *const SIM_AGENT_NAMES[] = {"build-1", "build-2", "bench-1", "bench-2", NULL};
static const char *const SIM_SESSION_NAMES[] = {"aaaaaaaa", "bbbbbbbb", NULL};

typedef struct {
    int session;
    WorldTask *task;
    int agent; /* SIM_NOBODY while it is queued */
    uint32_t attempt;
    uint64_t instance;
    uint64_t queued_at, troubled_since;
    Setbacks setbacks;
    bool ended; /* by the open transaction */
    bool has_result;
} SimRow;

typedef struct {
    SimRow rows[SIM_MOST_TASKS]; /* a task's id is its index + 1 */
    size_t count;
    int measure_agents[SIM_SESSIONS];
    bool loses_host[SIM_SESSIONS]; /* by the open transaction */
    Presence presences[SIM_AGENTS];
} SimTables;

typedef enum {
    SIM_DONE,
    SIM_CANCELED,
    SIM_TROUBLED,
} SimOutcome;

typedef struct {
    uint64_t instance; /* 0 while it is not running */
    uint64_t sequence;
    uint32_t connection;
    AttemptId lease;
    bool spooled; /* the lease has its outcome, which outlives the process */
    SimOutcome outcome;
    uint64_t done_at, speak_at;
    uint64_t frozen_until, cut_until, back_at;
} SimAgent;

typedef struct {
    Pb__Envelope__BodyCase body;
    int agent;
    uint32_t connection;
    uint64_t due_at;
    AgentWord word; /* `works_on` is what any of them is about */
    SimOutcome outcome;
} SimMessage;

/* Chances: of each message, of each transaction, and of each tick. */
typedef struct {
    double loss, repeat, delay;
    double database_fault;
    double controller_crash, agent_fault, pause;
} SimWeather;

typedef struct {
    GRand *random;
    uint64_t now;
    SimWeather weather;
    World *worlds[SIM_SESSIONS];
    bool kicked[SIM_SESSIONS];
    guint ordered[SIM_SESSIONS]; /* how many of its tasks have rows */
    SimTables tables;
    SimAgent agents[SIM_AGENTS];
    GArray *messages;   /* of SimMessage */
    Agents *controller; /* NULL while it is down */
    uint64_t controller_back_at;
    uint32_t last_number; /* of instances and connections */
    unsigned wasted;      /* attempts that were taken from an agent at work on them */
    unsigned lost_hosts;
} Sim;

static Sim sim;

static inline uint64_t sim_now(void)
{
    return sim.now;
}

static inline bool sim_chance(double probability)
{
    return probability > 0 && g_rand_double(sim.random) < probability;
}

static inline uint64_t sim_within(uint64_t ns)
{
    return sim.now + (uint64_t)(g_rand_double(sim.random) * (double)ns);
}

static inline int sim_agent_index(const char *name)
{
    return names_find(SIM_AGENT_NAMES, name);
}

static inline bool sim_measures(int agent)
{
    return g_str_has_prefix(SIM_AGENT_NAMES[agent], "bench");
}

static inline bool sim_is_open(const SimRow *row)
{
    return !row->ended && row->task->status == WORLD_TASK_OPEN;
}

static inline bool sim_holds(int agent, AttemptId attempt)
{
    const SimRow *row = &sim.tables.rows[attempt.id - 1];
    return sim_is_open(row) && row->agent == agent && row->attempt == attempt.attempt;
}
