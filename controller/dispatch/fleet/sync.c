#include "dispatch/fleet/sync.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "dispatch/fleet/handout.h"
#include "store/fleet/results.h"
#include "store/session/sessions.h"

#include <inttypes.h>

enum {
    CHECKS_PER_LEASE = 4,
};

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

/* The agent's own trouble says nothing of the program, so none of that attempt's runs is kept. */
static bool return_if_troubled(const Sync *sync, const Agent *agent)
{
    const Pb__Failure *failure = agent->result->failure;
    if (failure == NULL || failure->kind != PB__FAILURE__KIND__AGENT || agent->result->canceled) {
        return false;
    }
    const Setbacks before = schedule_setbacks(sync->txn, agent->result->id);
    if (!lease_retries_trouble(&before, failure->may_pass, &sync->roster->options.timeouts)) {
        return false;
    }
    g_autofree char *trouble = text_printable(
        failure->detail.len > 0 ? (char *)failure->detail.data : "", (gssize)failure->detail.len);
    *strchrnul(trouble, '\n') = '\0';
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
        handout_run(roster, txn, arena);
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
