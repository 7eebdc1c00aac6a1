/* The rows, with transactions that may fail or meet a lock. It checks what dispatch does to them.
 */
#pragma once

#include "sim.h"

#include "store/fleet/hosts.h"
#include "store/fleet/results.h"
#include "store/session/sessions.h"

typedef enum {
    FATE_COMMITS,
    FATE_ROLLS_BACK,
    FATE_COMMITS_UNHEARD, /* the connection is lost with the answer */
} Fate;

struct Txn {
    Fate fate;
    SimTables before;
    bool part_is_locked;
    SimTables before_part;
};

static const char *const NO_TEXTS[] = {NULL};

static inline void sim_copy_tables(SimTables *to, const SimTables *from)
{
    const size_t tail = offsetof(SimTables, count);
    memcpy(to->rows, from->rows, from->count * sizeof *from->rows);
    memcpy((char *)to + tail, (const char *)from + tail, sizeof *from - tail);
}

/* A sync is back at once. */
void background_submit(Background *background G_GNUC_UNUSED, BackgroundFunction work,
                       BackgroundFunction finish, void *data)
{
    work(data);
    finish(data);
}

Txn *store_begin_for(Store *store G_GNUC_UNUSED, StorePurpose purpose G_GNUC_UNUSED)
{
    static Txn txn;
    txn.fate = !sim_chance(sim.weather.database_fault) ? FATE_COMMITS
               : sim_chance(0.5)                       ? FATE_ROLLS_BACK
                                                       : FATE_COMMITS_UNHEARD;
    if (txn.fate == FATE_ROLLS_BACK) {
        sim_copy_tables(&txn.before, &sim.tables);
    }
    return &txn;
}

static inline void sim_apply_to_worlds(void)
{
    for (SimRow *row = sim.tables.rows; row < sim.tables.rows + sim.tables.count; row++) {
        if (row->ended && row->has_result) {
            world_finish_task(sim.worlds[row->session], row->task);
        } else if (row->ended) {
            row->task->status = WORLD_TASK_CANCELED;
        }
        row->ended = false;
    }
    for (int i = 0; i < SIM_SESSIONS; i++) {
        if (sim.tables.loses_host[i]) {
            world_lose_measure_host(sim.worlds[i]);
            sim.lost_hosts++;
        }
        sim.tables.loses_host[i] = false;
    }
}

bool txn_commit(Txn *txn, GError **error)
{
    if (txn->fate == FATE_ROLLS_BACK) {
        sim_copy_tables(&sim.tables, &txn->before);
    }
    sim_apply_to_worlds();
    return txn->fate == FATE_COMMITS || error_set(error, ERROR_UNAVAILABLE, "PostgreSQL is away");
}

void txn_free(Txn *txn G_GNUC_UNUSED)
{
}

void txn_begin_part(Txn *txn)
{
    txn->part_is_locked = sim_chance(sim.weather.database_fault);
    if (txn->part_is_locked) {
        sim_copy_tables(&txn->before_part, &sim.tables);
    }
}

bool txn_end_part(Txn *txn, GError **refusal G_GNUC_UNUSED)
{
    if (txn->part_is_locked) {
        sim_copy_tables(&sim.tables, &txn->before_part);
    }
    return !txn->part_is_locked;
}

void sessions_lock(Txn *txn G_GNUC_UNUSED, const char *id)
{
    assert_non_null(id);
}

const GError *txn_failure(Txn *txn G_GNUC_UNUSED)
{
    return NULL;
}

const GArray *hosts_all(Txn *txn G_GNUC_UNUSED, Arena *arena)
{
    GArray *hosts = arena_vector(arena, sizeof(Host));
    for (int i = 0; i < SIM_AGENTS; i++) {
        const Host host = {.name = SIM_AGENT_NAMES[i],
                           .has_role = {!sim_measures(i), !sim_measures(i), sim_measures(i)},
                           .labels = NO_TEXTS,
                           .takes_tasks = true,
                           .presence = sim.tables.presences[i],
                           .architecture = "x86_64",
                           .toolchain = "gcc",
                           .machine = SIM_AGENT_NAMES[i]};
        g_array_append_val(hosts, host);
    }
    return hosts;
}

void hosts_note_arrival(Txn *txn G_GNUC_UNUSED, const char *name,
                        const Pb__AgentStatus *status G_GNUC_UNUSED)
{
    sim.tables.presences[sim_agent_index(name)] = PRESENCE_CONNECTED;
}

void hosts_note_contacts(Txn *txn G_GNUC_UNUSED, const Contact *contacts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sim.tables.presences[sim_agent_index(contacts[i].name)] = contacts[i].presence;
    }
}

void hosts_note_noise(Txn *txn G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                      const Pb__MeasureResult *result G_GNUC_UNUSED)
{
}

const char *const *hosts_in_use(Txn *txn G_GNUC_UNUSED, Arena *arena G_GNUC_UNUSED)
{
    return NO_TEXTS;
}

static inline HostRole sim_role(const SimRow *row)
{
    return world_measures(row->task->purpose)    ? HOST_ROLE_MEASURE
           : row->task->purpose == PURPOSE_TRACE ? HOST_ROLE_TRACE
                                                 : HOST_ROLE_BUILD;
}

const GArray *schedule_queued(Txn *txn G_GNUC_UNUSED, Arena *arena)
{
    Pins *pins = arena_array(arena, Pins, SIM_SESSIONS);
    for (int i = 0; i < SIM_SESSIONS; i++) {
        const int agent = sim.tables.measure_agents[i];
        pins[i].measure_agent = agent != SIM_NOBODY ? SIM_AGENT_NAMES[agent] : NULL;
    }
    GArray *tasks = arena_vector(arena, sizeof(QueuedTask));
    for (size_t i = 0; i < sim.tables.count; i++) {
        const SimRow *row = &sim.tables.rows[i];
        if (row->agent == SIM_NOBODY && sim_is_open(row)) {
            const QueuedTask task = {.id = i + 1,
                                     .session = SIM_SESSION_NAMES[row->session],
                                     .pins = &pins[row->session],
                                     .role = sim_role(row),
                                     .labels = NO_TEXTS,
                                     .measure_labels = NO_TEXTS,
                                     .ahead = row->task->ahead,
                                     .waited_ns = sim.now - row->queued_at,
                                     .troubled_agents =
                                         row->setbacks.troubles > 0 ? SIM_AGENT_NAMES : NO_TEXTS,
                                     .troubles = row->setbacks.troubles,
                                     .troubled_ns = sim.now - row->troubled_since};
            g_array_append_val(tasks, task);
        }
    }
    return tasks;
}

void schedule_note_waiting(Txn *txn G_GNUC_UNUSED, const QueuedTask *task G_GNUC_UNUSED,
                           const char *what G_GNUC_UNUSED)
{
}

void schedule_pin(Txn *txn G_GNUC_UNUSED, const char *session, const Pins *pins)
{
    int *pinned = &sim.tables.measure_agents[names_find(SIM_SESSION_NAMES, session)];
    assert_true(*pinned == SIM_NOBODY || *pinned == sim_agent_index(pins->measure_agent));
    *pinned = sim_agent_index(pins->measure_agent);
}

void sessions_lose_measure_host(Txn *txn G_GNUC_UNUSED, const char *session, const char *agent)
{
    const int index = names_find(SIM_SESSION_NAMES, session);
    assert_int_equal(sim.tables.measure_agents[index], sim_agent_index(agent));
    sim.tables.measure_agents[index] = SIM_NOBODY;
    sim.tables.loses_host[index] = true;
}

static inline SimRow *sim_held_by(const char *name)
{
    const int agent = sim_agent_index(name);
    for (SimRow *row = sim.tables.rows; row < sim.tables.rows + sim.tables.count; row++) {
        if (row->agent == agent && sim_is_open(row)) {
            return row;
        }
    }
    return NULL;
}

Pb__Task *queue_held_by(Txn *txn G_GNUC_UNUSED, Arena *arena, const char *agent)
{
    static Pb__Build build = PB__BUILD__INIT;
    static Pb__Benchmark benchmark = PB__BENCHMARK__INIT;
    static Pb__Behavior behavior = PB__BEHAVIOR__INIT;
    static Pb__Trace trace = PB__TRACE__INIT;
    static Pb__Decision decision = PB__DECISION__INIT;
    const SimRow *row = sim_held_by(agent);
    if (row == NULL) {
        return NULL;
    }
    Pb__Task *task = arena_value(arena, Pb__Task, PB__TASK__INIT);
    task->id = (uint64_t)(row - sim.tables.rows) + 1;
    task->attempt = row->attempt;
    Pb__Config *config = task->config = arena_value(arena, Pb__Config, PB__CONFIG__INIT);
    config->build = &build;
    config->benchmark = &benchmark;
    config->behavior = &behavior;
    config->trace = &trace;
    config->decision = &decision;
    return task;
}

Pb__Task *queue_claim(Txn *txn, Arena *arena, uint64_t id, const char *agent, uint64_t instance)
{
    SimRow *row = &sim.tables.rows[id - 1];
    assert_true(sim_is_open(row) && row->agent == SIM_NOBODY);
    assert_null(sim_held_by(agent));
    row->agent = sim_agent_index(agent);
    assert_int_equal(sim_measures(row->agent), sim_role(row) == HOST_ROLE_MEASURE);
    row->instance = instance;
    row->attempt++;
    return queue_held_by(txn, arena, agent);
}

const GArray *schedule_running(Txn *txn G_GNUC_UNUSED, Arena *arena, bool only_stopping)
{
    GArray *tasks = arena_vector(arena, sizeof(RunningTask));
    for (size_t i = 0; i < sim.tables.count; i++) {
        const SimRow *row = &sim.tables.rows[i];
        if (row->agent != SIM_NOBODY && sim_is_open(row) &&
            (row->task->stopping || !only_stopping)) {
            const RunningTask task = {SIM_AGENT_NAMES[row->agent],
                                      i + 1,
                                      row->attempt,
                                      row->instance,
                                      row->task->stopping,
                                      SIM_SESSION_NAMES[row->session],
                                      "a task"};
            g_array_append_val(tasks, task);
        }
    }
    return tasks;
}

Setbacks schedule_setbacks(Txn *txn G_GNUC_UNUSED, uint64_t id)
{
    const SimRow *row = &sim.tables.rows[id - 1];
    return (Setbacks){row->setbacks.losses, row->setbacks.troubles, sim.now - row->troubled_since};
}

void schedule_return(Txn *txn G_GNUC_UNUSED, const char *agent)
{
    SimRow *row = sim_held_by(agent);
    assert_non_null(row);
    sim.wasted +=
        sim.agents[row->agent].lease.id != 0 && sim_holds(row->agent, sim.agents[row->agent].lease);
    row->agent = SIM_NOBODY;
    row->queued_at = sim.now;
    row->ended = row->task->stopping;
}

void schedule_return_lost(Txn *txn, const char *agent)
{
    assert_in_range(++sim_held_by(agent)->setbacks.losses, 1, 4);
    schedule_return(txn, agent);
}

void schedule_return_troubled(Txn *txn, const char *agent, const char *trouble G_GNUC_UNUSED)
{
    SimRow *row = sim_held_by(agent);
    row->troubled_since = row->setbacks.troubles++ == 0 ? sim.now : row->troubled_since;
    schedule_return(txn, agent);
}

/* The session's user resumes it at once. */
void schedule_fail_lost(Txn *txn G_GNUC_UNUSED, const char *agent)
{
    assert_int_equal(sim_held_by(agent)->setbacks.losses, 4);
    sim_held_by(agent)->ended = true;
}

const char *results_store(Txn *txn G_GNUC_UNUSED, Arena *arena G_GNUC_UNUSED, const char *agent,
                          const Pb__TaskResult *result)
{
    assert_true(sim_holds(sim_agent_index(agent), (AttemptId){result->id, result->attempt}));
    SimRow *row = &sim.tables.rows[result->id - 1];
    assert_true(!sim_measures(row->agent) || sim.tables.measure_agents[row->session] == row->agent);
    row->ended = true;
    row->has_result = !result->canceled && result->failure == NULL;
    return SIM_SESSION_NAMES[row->session];
}

/* No simulated session has a pool. */
bool hosts_excuse_helper(Txn *txn G_GNUC_UNUSED, uint64_t task G_GNUC_UNUSED,
                         const char *why G_GNUC_UNUSED)
{
    return false;
}
