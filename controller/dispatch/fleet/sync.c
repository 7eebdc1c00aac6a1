#include "dispatch/fleet/sync.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "dispatch/fleet/placement.h"
#include "store/fleet/results.h"
#include "store/session/sessions.h"

#include <inttypes.h>

enum {
    CHECKS_PER_LEASE = 4,
};

/* Agents take this long to find a controller that has just started. */
static const uint64_t GATHERING_NS = 3 * NS_PER_SECOND;

typedef struct {
    Roster *roster;
    Txn *txn;
    Arena *arena;
} Sync;

static void end_attempt(const Sync *sync, Agent *agent)
{
    roster_note_moved(sync->roster, agent->session);
    agent_release(agent);
}

/* The baseline runs on the session's own host, so another may lack something that it needs. */
static bool may_be_its_hosts(const Agent *agent)
{
    const Pb__Failure *failure = agent->result->failure;
    const Pb__Task *task = agent->task;
    return task != NULL && task->kind_case == PB__TASK__KIND_MEASURE &&
           (failure->kind == PB__FAILURE__KIND__AGENT ||
            (failure->side == 0 && task->measure->layouts == NULL));
}

/* The agent's own trouble says nothing of the program, so none of that attempt's runs is kept. */
static bool return_if_troubled(const Sync *sync, const Agent *agent)
{
    const Pb__Failure *failure = agent->result->failure;
    if (failure == NULL || agent->result->canceled) {
        return false;
    }
    g_autofree char *trouble = text_printable(
        failure->detail.len > 0 ? (char *)failure->detail.data : "", (gssize)failure->detail.len);
    *strchrnul(trouble, '\n') = '\0';
    if (may_be_its_hosts(agent) && hosts_excuse_helper(sync->txn, agent->result->id, trouble)) {
        schedule_return(sync->txn, agent->name);
        sync->roster->stale.queued = true;
        return true;
    }
    if (failure->kind != PB__FAILURE__KIND__AGENT) {
        return false;
    }
    const Setbacks before = schedule_setbacks(sync->txn, agent->result->id);
    if (!lease_retries_trouble(&before, failure->may_pass, &sync->roster->options.timeouts)) {
        return false;
    }
    sessions_lock(sync->txn, agent->session);
    log_warning("%s cannot do task %" PRIu64 ": %s", agent->name, agent->result->id, trouble);
    schedule_return_troubled(sync->txn, agent->name, trouble);
    sync->roster->stale.queued = true;
    return true;
}

/* Without the session's lock, so that whoever holds that does not keep the agent from other work.
 */
static bool try_to_store_result(const Sync *sync, const Agent *agent, GError **refusal)
{
    const Pb__TaskResult *result = agent->result;
    txn_begin_part(sync->txn);
    if (!return_if_troubled(sync, agent) &&
        results_store(sync->txn, sync->arena, agent->name, result) != NULL &&
        result->kind_case == PB__TASK_RESULT__KIND_MEASURE) {
        hosts_note_noise(sync->txn, agent->name, result->measure);
    }
    return roster_end_part(sync->roster, sync->txn, refusal);
}

static void turn_into_failure(Agent *agent, const GError *cause)
{
    Pb__Failure failure = PB__FAILURE__INIT;
    failure.kind = PB__FAILURE__KIND__AGENT;
    failure.detail = (ProtobufCBinaryData){strlen(cause->message), (uint8_t *)cause->message};
    Pb__TaskResult failed = PB__TASK_RESULT__INIT;
    failed.id = agent->result->id;
    failed.attempt = agent->result->attempt;
    failed.failure = &failure;
    message_free(agent->result);
    agent->result = message_copy(&failed.base);
}

/* This and take_back give false if they have to be tried again. */
static bool store_result(const Sync *sync, Agent *agent)
{
    const AttemptId attempt = {agent->result->id, agent->result->attempt};
    if (attempt.id != 0 && attempt_id_equal(agent->lease.held, attempt)) {
        g_autoptr(GError) refusal = NULL;
        bool is_stored = try_to_store_result(sync, agent, &refusal);
        if (refusal != NULL) { /* the database would never take it */
            turn_into_failure(agent, refusal);
            is_stored = try_to_store_result(sync, agent, NULL);
        }
        if (!is_stored) {
            return false;
        }
        end_attempt(sync, agent);
    }
    lease_note_acknowledgment(&agent->lease, attempt);
    return true;
}

static bool take_back(const Sync *sync, Agent *agent, LeaseAction action)
{
    const uint64_t id = agent->lease.held.id;
    txn_begin_part(sync->txn);
    sessions_lock(sync->txn, agent->session);
    if (action == LEASE_RETURN) {
        schedule_return(sync->txn, agent->name);
    } else {
        const Setbacks before = schedule_setbacks(sync->txn, id);
        (lease_retries_loss(&before) ? schedule_return_lost : schedule_fail_lost)(sync->txn,
                                                                                  agent->name);
    }
    if (!roster_end_part(sync->roster, sync->txn, NULL)) {
        return false;
    }
    if (action == LEASE_LOSE) {
        log_warning("%s was lost during task %" PRIu64, agent->name, id);
    }
    end_attempt(sync, agent);
    sync->roster->stale.queued = true;
    return true;
}

static bool settle(const Sync *sync, Agent *agent)
{
    if (agent->result != NULL && !store_result(sync, agent)) {
        return false;
    }
    const LeaseAction action = agent->dismissed && agent->lease.held.id != 0
                                   ? LEASE_RETURN
                                   : roster_next_action(sync->roster, agent);
    return (action != LEASE_RETURN && action != LEASE_LOSE) || take_back(sync, agent, action);
}

static void store_contacts(const Sync *sync, bool with_times)
{
    Roster *roster = sync->roster;
    GArray *contacts = arena_vector(sync->arena, sizeof(Contact));
    for (guint i = 0; i < roster->agents->len; i++) {
        Agent *agent = roster->agents->pdata[i];
        const Lease *lease = &agent->lease;
        const Contact contact = {agent->name, agent_presence(agent, roster),
                                 roster->now - lease->heard_at, lease->was_heard};
        if (contact.presence != agent->stored_presence ||
            (with_times && lease->was_heard && lease->heard_at != agent->stored_heard_at)) {
            g_array_append_val(contacts, contact);
            roster->stale.queued |= contact.presence != agent->stored_presence;
            agent->stored_presence = contact.presence;
            agent->stored_heard_at = lease->heard_at;
        }
    }
    if (contacts->len > 0) {
        txn_begin_part(sync->txn);
        hosts_note_contacts(sync->txn, (const Contact *)contacts->data, contacts->len);
        roster_end_part(roster, sync->txn, NULL);
    }
}

static void find_needed_hosts(const Sync *sync)
{
    const char *const *in_use = NULL;
    for (guint i = 0; i < sync->roster->agents->len; i++) {
        Agent *agent = sync->roster->agents->pdata[i];
        if (agent->lent && agent->needed) {
            in_use = in_use ?: hosts_in_use(sync->txn, sync->arena);
            /* A database that is down names no host. */
            agent->needed = txn_failure(sync->txn) != NULL || g_strv_contains(in_use, agent->name);
        }
    }
}

static void read_what_is_stale(const Sync *sync)
{
    Roster *roster = sync->roster;
    for (guint i = 0; i < roster->agents->len; i++) {
        Agent *agent = roster->agents->pdata[i];
        if (agent->arrival != NULL && !agent->is_blocked) {
            txn_begin_part(sync->txn);
            hosts_note_arrival(sync->txn, agent->name, agent->arrival);
            agent->is_blocked = !roster_end_part(roster, sync->txn, NULL);
            roster->stale = (Stale){.hosts = true, .running = true, .queued = true};
        }
    }
    if (roster->stale.hosts) {
        roster_read_hosts(roster, sync->txn);
    }
    if (roster->stale.running) {
        roster_read_running(roster, sync->txn);
        find_needed_hosts(sync);
    } else if (roster->stale.stopping) {
        roster_read_stopping(roster, sync->txn);
    }
}

static void begin_change(const Sync *sync, const QueuedTask *task)
{
    txn_begin_part(sync->txn);
    sessions_lock(sync->txn, task->session);
}

/* Each of these gives false if the session is locked, or has changed since the queue was read. */
static bool give(const Sync *sync, const Placement *placement, Agent *agent)
{
    const QueuedTask *task = placement->task;
    begin_change(sync, task);
    const Pb__Task *claimed =
        queue_claim(sync->txn, sync->arena, task->id, agent->name, agent->lease.word.instance);
    if (claimed != NULL && placement->pins_changed) {
        schedule_pin(sync->txn, task->session, task->pins);
    }
    if (!txn_end_part(sync->txn, NULL) || claimed == NULL) {
        return false;
    }
    lease_note_claim(&agent->lease, (AttemptId){task->id, claimed->attempt});
    agent_set_task(agent, task->session, task->label, claimed);
    g_clear_pointer(&agent->progress, g_free);
    agent->was_idle = false;
    agent->measured_at = task->role == HOST_ROLE_MEASURE ? sync->roster->now : agent->measured_at;
    agent->needed |= task->role == HOST_ROLE_MEASURE;
    roster_note_served(sync->roster, task->session);
    return true;
}

static bool keep_waiting(const Sync *sync, const Placement *placement)
{
    Roster *roster = sync->roster;
    roster->has_queued = true;
    if (g_strcmp0(placement->waiting_for, placement->task->waiting_for) == 0) {
        return true;
    }
    if (roster->now < GATHERING_NS) {
        roster->place_again_at = MIN(roster->place_again_at, GATHERING_NS);
        return true;
    }
    begin_change(sync, placement->task);
    schedule_note_waiting(sync->txn, placement->task, placement->waiting_for);
    roster_note_moved(roster, placement->task->session);
    return txn_end_part(sync->txn, NULL);
}

static bool give_up(const Sync *sync, const QueuedTask *task)
{
    log_warning("session %s gives up on %s", task->session, task->pins->measure_agent);
    begin_change(sync, task);
    sessions_lose_measure_host(sync->txn, task->session, task->pins->measure_agent);
    roster_note_moved(sync->roster, task->session);
    return txn_end_part(sync->txn, NULL);
}

/* A blocked session's agent is offered to the others at once. */
static void carry_out(const Sync *sync, const Placement *placement, const GPtrArray *seated)
{
    Roster *roster = sync->roster;
    const QueuedTask *task = placement->task;
    if (g_hash_table_contains(roster->blocked, task->session)) {
        return;
    }
    const bool done = placement->kind == PLACEMENT_GIVE
                          ? give(sync, placement, seated->pdata[placement->seat])
                      : placement->kind == PLACEMENT_WAIT ? keep_waiting(sync, placement)
                                                          : give_up(sync, task);
    if (!done) {
        g_hash_table_add(roster->blocked, g_strdup(task->session));
        roster_unblock_soon(roster);
        roster->place_again_at = roster->now;
    }
}

static const GArray *without_blocked(const Sync *sync, const GArray *queued)
{
    GArray *tasks = arena_vector(sync->arena, sizeof(QueuedTask));
    for (guint i = 0; i < queued->len; i++) {
        const QueuedTask *task = &g_array_index(queued, QueuedTask, i);
        if (!g_hash_table_contains(sync->roster->blocked, task->session)) {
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

/* Claims the queued tasks for the agents that placement.c chooses. */
static void hand_out(const Sync *sync)
{
    Roster *roster = sync->roster;
    Arena *arena = sync->arena;
    const GArray *tasks = without_blocked(sync, schedule_queued(sync->txn, arena));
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
        carry_out(sync, &g_array_index(placements, Placement, i), seated);
    }
}

static void note_idleness(Roster *roster, Agent *agent)
{
    const bool idle = roster_next_action(roster, agent) == LEASE_OFFER;
    roster->stale.queued |= idle && !agent->was_idle && roster->has_queued;
    agent->was_idle = idle;
}

/* Now and then all is read afresh, in case something else has changed the rows. */
static bool is_time_to_check(const Roster *roster)
{
    return roster->now >= roster->check_again_at;
}

bool sync_is_needed(Roster *roster)
{
    if (roster->unblock_at != 0 && roster->now >= roster->unblock_at) {
        roster_unblock(roster);
    }
    roster->stale.running |= is_time_to_check(roster);
    roster->stale.queued |= is_time_to_check(roster) || roster->now >= roster->place_again_at;
    bool any = false;
    for (guint i = 0; i < roster->agents->len; i++) {
        Agent *agent = roster->agents->pdata[i];
        const LeaseAction action = roster_next_action(roster, agent);
        note_idleness(roster, agent);
        any |= !agent->is_blocked &&
               (agent->arrival != NULL || agent->result != NULL || agent->dismissed ||
                action == LEASE_RETURN || action == LEASE_LOSE ||
                agent_presence(agent, roster) != agent->stored_presence);
    }
    const Stale *stale = &roster->stale;
    return any || stale->hosts || stale->running || stale->stopping || stale->queued;
}

bool sync_run(Roster *roster, GError **error)
{
    const bool checks = is_time_to_check(roster);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Txn) txn = store_begin_for(roster->options.services->store, STORE_SYNC);
    const Sync sync = {roster, txn, arena};
    read_what_is_stale(&sync);
    for (guint i = 0; i < roster->agents->len; i++) {
        Agent *agent = roster->agents->pdata[i];
        agent->is_blocked = agent->is_blocked || !settle(&sync, agent);
        note_idleness(roster, agent);
    }
    store_contacts(&sync, checks);
    if (roster->stale.queued) {
        hand_out(&sync);
    }
    const bool committed = txn_commit(txn, error);
    roster->stale = (Stale){.running = !committed};
    if (!committed) {
        roster_unblock(roster);
    }
    if (checks) {
        roster->check_again_at = roster->now + roster->options.timeouts.lease_ns / CHECKS_PER_LEASE;
    }
    return committed;
}
