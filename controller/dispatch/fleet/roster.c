#include "dispatch/fleet/roster.h"

#include "base/text/units.h"

/* A session that has gone without for this long is as far ahead as a new one. */
static const uint64_t FORGET_SERVED_NS = 3600 * NS_PER_SECOND;

static void agent_free(void *data)
{
    Agent *agent = data;
    agent_release(agent);
    message_free(agent->arrival);
    message_free(agent->result);
    g_free(agent->progress);
    g_free(agent->name);
    g_free(agent);
}

void roster_init(Roster *roster, const AgentsOptions *options)
{
    *roster = (Roster){
        .options = *options,
        .agents = g_ptr_array_new_with_free_func(agent_free),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .hosts_arena = arena_new(),
        .served_at = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .moved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .blocked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .place_again_at = UINT64_MAX,
        .stale = {.hosts = true, .running = true, .queued = true},
    };
}

void roster_clear(Roster *roster)
{
    g_hash_table_unref(roster->blocked);
    g_hash_table_unref(roster->moved);
    g_hash_table_unref(roster->served_at);
    arena_free(roster->hosts_arena);
    g_hash_table_unref(roster->by_name);
    g_ptr_array_unref(roster->agents);
}

Agent *roster_agent(Roster *roster, const char *name)
{
    Agent *agent = g_hash_table_lookup(roster->by_name, name);
    if (agent == NULL) {
        agent = g_new(Agent, 1);
        *agent = (Agent){.name = g_strdup(name), .lease = {.heard_at = roster->now}};
        g_hash_table_insert(roster->by_name, agent->name, agent);
        g_ptr_array_add(roster->agents, agent);
    }
    return agent;
}

void roster_read_hosts(Roster *roster, Txn *txn)
{
    for (guint i = 0; i < roster->agents->len; i++) {
        ((Agent *)roster->agents->pdata[i])->host = NULL;
    }
    arena_free(roster->hosts_arena);
    roster->hosts_arena = arena_new();
    const GArray *hosts = hosts_all(txn, roster->hosts_arena);
    for (guint i = 0; i < hosts->len; i++) {
        const Host *host = &g_array_index(hosts, Host, i);
        Agent *agent = roster_agent(roster, host->name);
        agent->host = host;
        agent->stored_presence = host->presence;
        agent->left |= !agent->lease.was_heard && host->presence == PRESENCE_LEFT;
    }
}

static void hold(Agent *agent, const RunningTask *row, Txn *txn, Arena *arena)
{
    const AttemptId attempt = {row->id, row->attempt};
    if (!attempt_id_equal(agent->lease.held, attempt)) {
        agent_release(agent);
        agent->lease.held = attempt;
        agent->lease.held_instance = row->instance;
    }
    if (agent->task == NULL) {
        agent_set_task(agent, row->session, row->label, queue_held_by(txn, arena, agent->name));
    }
    agent->lease.stopping = row->stopping;
}

static gboolean was_served_long_ago(void *session G_GNUC_UNUSED, void *served_at, void *roster)
{
    return ((const Roster *)roster)->now - *(const uint64_t *)served_at > FORGET_SERVED_NS;
}

void roster_read_running(Roster *roster, Txn *txn)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    const GArray *rows = schedule_running(txn, arena, false);
    for (guint i = 0; i < rows->len; i++) {
        const RunningTask *row = &g_array_index(rows, RunningTask, i);
        Agent *agent = roster_agent(roster, row->agent);
        hold(agent, row, txn, arena);
        g_hash_table_add(holders, agent);
    }
    for (guint i = 0; i < roster->agents->len; i++) {
        if (!g_hash_table_contains(holders, roster->agents->pdata[i])) {
            agent_release(roster->agents->pdata[i]);
        }
    }
    g_hash_table_foreach_remove(roster->served_at, was_served_long_ago, roster);
}

void roster_read_stopping(Roster *roster, Txn *txn)
{
    g_autoptr(Arena) arena = arena_new();
    const GArray *rows = schedule_running(txn, arena, true);
    for (guint i = 0; i < rows->len; i++) {
        const RunningTask *row = &g_array_index(rows, RunningTask, i);
        hold(roster_agent(roster, row->agent), row, txn, arena);
    }
}

void roster_note_served(Roster *roster, const char *session)
{
    g_hash_table_insert(roster->served_at, g_strdup(session),
                        g_memdup2(&roster->now, sizeof roster->now));
}

void roster_note_moved(Roster *roster, const char *session)
{
    if (session != NULL) {
        g_hash_table_add(roster->moved, g_strdup(session));
    }
}

bool roster_end_part(Roster *roster, Txn *txn, GError **refusal)
{
    const bool stands = txn_end_part(txn, refusal);
    if (!stands) {
        roster_unblock_soon(roster);
    }
    return stands;
}

void roster_unblock_soon(Roster *roster)
{
    roster->unblock_at = roster->unblock_at ?: roster->now + NS_PER_SECOND;
}

void roster_unblock(Roster *roster)
{
    for (guint i = 0; i < roster->agents->len; i++) {
        ((Agent *)roster->agents->pdata[i])->is_blocked = false;
    }
    g_hash_table_remove_all(roster->blocked);
    roster->unblock_at = 0;
    roster->stale.hosts = roster->stale.queued = true;
}

LeaseAction roster_next_action(const Roster *roster, const Agent *agent)
{
    return lease_next(&agent->lease, &roster->options.timeouts, roster->now);
}

void agent_set_task(Agent *agent, const char *session, const char *label, const Pb__Task *task)
{
    g_free(agent->session);
    g_free(agent->label);
    message_free(agent->task);
    agent->session = g_strdup(session);
    agent->label = g_strdup(label);
    agent->task = task != NULL ? message_copy(&task->base) : NULL;
}

void agent_release(Agent *agent)
{
    lease_note_release(&agent->lease);
    agent_set_task(agent, NULL, NULL, NULL);
}

Presence agent_presence(const Agent *agent, const Roster *roster)
{
    if (lease_is_present(&agent->lease, &roster->options.timeouts, roster->now)) {
        return PRESENCE_CONNECTED;
    }
    return agent->left ? PRESENCE_LEFT : PRESENCE_AWAY;
}
