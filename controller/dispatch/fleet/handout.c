#include "dispatch/fleet/handout.h"

#include "base/log.h"
#include "base/text/units.h"
#include "dispatch/fleet/placement.h"
#include "store/fleet/measure_host.h"
#include "store/session/sessions.h"

/* Agents take this long to find a controller that has just started. */
static const uint64_t GATHERING_NS = 3 * NS_PER_SECOND;

typedef struct {
    Roster *roster;
    Txn *txn;
    Arena *arena;
} Handout;

static void begin_change(const Handout *handout, const QueuedTask *task)
{
    txn_begin_part(handout->txn);
    sessions_lock(handout->txn, task->session);
}

/* Each of these gives false if the session is locked, or has changed since the queue was read. */
static bool give(const Handout *handout, const Placement *placement, Agent *agent)
{
    const QueuedTask *task = placement->task;
    begin_change(handout, task);
    const Pb__Task *claimed = queue_claim(handout->txn, handout->arena, task->id, agent->name,
                                          agent->lease.word.instance);
    if (claimed != NULL && placement->pins_changed) {
        schedule_pin(handout->txn, task->session, task->pins);
    }
    if (!txn_end_part(handout->txn, NULL) || claimed == NULL) {
        return false;
    }
    lease_note_claim(&agent->lease, (AttemptId){task->id, claimed->attempt});
    agent_set_task(agent, task->session, task->label, claimed);
    g_clear_pointer(&agent->progress, g_free);
    agent->was_idle = false;
    agent->measured_at =
        task->role == HOST_ROLE_MEASURE ? handout->roster->now : agent->measured_at;
    agent->needed |= task->role == HOST_ROLE_MEASURE;
    roster_note_served(handout->roster, task->session);
    return true;
}

static bool keep_waiting(const Handout *handout, const Placement *placement)
{
    Roster *roster = handout->roster;
    roster->has_queued = true;
    if (g_strcmp0(placement->waiting_for, placement->task->waiting_for) == 0) {
        return true;
    }
    if (roster->now < GATHERING_NS) {
        roster->place_again_at = MIN(roster->place_again_at, GATHERING_NS);
        return true;
    }
    begin_change(handout, placement->task);
    schedule_note_waiting(handout->txn, placement->task, placement->waiting_for);
    roster_note_moved(roster, placement->task->session);
    return txn_end_part(handout->txn, NULL);
}

static bool give_up(const Handout *handout, const QueuedTask *task)
{
    log_warning("session %s gives up on %s", task->session, task->pins->measure_agent);
    begin_change(handout, task);
    sessions_lose_measure_host(handout->txn, task->session, task->pins->measure_agent);
    roster_note_moved(handout->roster, task->session);
    return txn_end_part(handout->txn, NULL);
}

/* A blocked session's agent is offered to the others at once. */
static void carry_out(const Handout *handout, const Placement *placement, const GPtrArray *seated)
{
    Roster *roster = handout->roster;
    const QueuedTask *task = placement->task;
    if (g_hash_table_contains(roster->blocked, task->session)) {
        return;
    }
    const bool done = placement->kind == PLACEMENT_GIVE
                          ? give(handout, placement, seated->pdata[placement->seat])
                      : placement->kind == PLACEMENT_WAIT ? keep_waiting(handout, placement)
                                                          : give_up(handout, task);
    if (!done) {
        g_hash_table_add(roster->blocked, g_strdup(task->session));
        roster_unblock_soon(roster);
        roster->place_again_at = roster->now;
    }
}

static const GArray *without_blocked(const Handout *handout, const GArray *queued)
{
    GArray *tasks = arena_vector(handout->arena, sizeof(QueuedTask));
    for (guint i = 0; i < queued->len; i++) {
        const QueuedTask *task = &g_array_index(queued, QueuedTask, i);
        if (!g_hash_table_contains(handout->roster->blocked, task->session)) {
            g_array_append_vals(tasks, task, 1);
        }
    }
    return tasks;
}

static Seat seat_of(const Roster *roster, const Agent *agent)
{
    return (Seat){.host = agent->host,
                  .present = agent_presence(agent, roster) == PRESENCE_CONNECTED,
                  .idle = roster_next_action(roster, agent) == LEASE_OFFER && !agent->is_blocked,
                  .left = agent->left,
                  .silent_ns = roster->now - agent->lease.heard_at,
                  .session = agent->session,
                  .measured_at = agent->measured_at};
}

/* A team's perfctl.yaml must also work on a laptop, whose agents have no labels. */
static void forget_labels(const GArray *tasks)
{
    static const char *const none[] = {NULL};
    for (guint i = 0; i < tasks->len; i++) {
        QueuedTask *task = &g_array_index(tasks, QueuedTask, i);
        task->labels = task->measure_labels = none;
    }
}

void handout_run(Roster *roster, Txn *txn, Arena *arena)
{
    const Handout handout = {roster, txn, arena};
    const GArray *tasks = without_blocked(&handout, schedule_queued(txn, arena));
    roster->has_queued = false;
    roster->place_again_at = UINT64_MAX;
    if (tasks->len == 0) {
        return;
    }
    if (!roster->options.services->is_fleet) {
        forget_labels(tasks);
    }
    GPtrArray *seated = arena_list(arena);
    Seat *seats = arena_array(arena, Seat, roster->agents->len);
    for (guint i = 0; i < roster->agents->len; i++) {
        Agent *agent = roster->agents->pdata[i];
        if (agent->host != NULL) {
            seats[seated->len] = seat_of(roster, agent);
            g_ptr_array_add(seated, agent);
        }
    }
    const Floor floor = {tasks, seats, seated->len, roster->served_at, &roster->options.timeouts};
    uint64_t again_ns = 0;
    const GArray *placements = placement_decide(&floor, arena, &again_ns);
    roster->place_again_at = roster->now + MIN(again_ns, UINT64_MAX - roster->now);
    for (guint i = 0; i < placements->len; i++) {
        carry_out(&handout, &g_array_index(placements, Placement, i), seated);
    }
}
