#include "dispatch/fleet/sync.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "dispatch/fleet/handout.h"
#include "store/fleet/results.h"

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
    log_warning("%s cannot do task %" PRIu64 ": %s", agent->name, agent->result->id, trouble);
    schedule_return_troubled(sync->txn, agent->name, trouble);
    sync->roster->stale.queued = true;
    return true;
}

static void store_result(const Sync *sync, Agent *agent)
{
    const Pb__TaskResult *result = agent->result;
    const AttemptId attempt = {result->id, result->attempt};
    lease_note_acknowledgment(&agent->lease, attempt);
    if (!attempt_id_equal(agent->lease.held, attempt) || attempt.id == 0) {
        return;
    }
    if (!return_if_troubled(sync, agent) &&
        results_store(sync->txn, sync->arena, agent->name, result) != NULL &&
        result->kind_case == PB__TASK_RESULT__KIND_MEASURE) {
        hosts_note_noise(sync->txn, agent->name, result->measure);
    }
    end_attempt(sync, agent);
}

static void take_back(const Sync *sync, Agent *agent, LeaseAction action)
{
    const uint64_t id = agent->lease.held.id;
    if (action == LEASE_RETURN) {
        schedule_return(sync->txn, agent->name);
    } else {
        log_warning("%s was lost during task %" PRIu64, agent->name, id);
        const Setbacks before = schedule_setbacks(sync->txn, id);
        (lease_retries_loss(&before) ? schedule_return_lost : schedule_fail_lost)(sync->txn,
                                                                                  agent->name);
    }
    end_attempt(sync, agent);
    sync->roster->stale.queued = true;
}

static void settle(const Sync *sync, Agent *agent)
{
    if (agent->result != NULL) {
        store_result(sync, agent);
    }
    const LeaseAction action = agent->dismissed && agent->lease.held.id != 0
                                   ? LEASE_RETURN
                                   : roster_next_action(sync->roster, agent);
    if (action == LEASE_RETURN || action == LEASE_LOSE) {
        take_back(sync, agent, action);
    }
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
    hosts_note_contacts(sync->txn, (const Contact *)contacts->data, contacts->len);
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
        const Agent *agent = roster->agents->pdata[i];
        if (agent->arrival != NULL) {
            hosts_note_arrival(sync->txn, agent->name, agent->arrival);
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

static bool has_news(Roster *roster)
{
    bool any = false;
    for (guint i = 0; i < roster->agents->len; i++) {
        Agent *agent = roster->agents->pdata[i];
        const LeaseAction action = roster_next_action(roster, agent);
        note_idleness(roster, agent);
        any |= agent->arrival != NULL || agent->result != NULL || agent->dismissed ||
               action == LEASE_RETURN || action == LEASE_LOSE ||
               agent_presence(agent, roster) != agent->stored_presence;
    }
    const Stale *stale = &roster->stale;
    return any || stale->hosts || stale->running || stale->stopping || stale->queued;
}

bool sync_run(Roster *roster, GError **error)
{
    /* Now and then all is read afresh, in case something else has changed the rows. */
    const bool checks = roster->now >= roster->check_again_at;
    roster->stale.running |= checks;
    roster->stale.queued |= checks || roster->now >= roster->place_again_at;
    if (!has_news(roster)) {
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Txn) txn = store_begin(roster->options.services->store);
    const Sync sync = {roster, txn, arena};
    read_what_is_stale(&sync);
    for (guint i = 0; i < roster->agents->len; i++) {
        settle(&sync, roster->agents->pdata[i]);
        note_idleness(roster, roster->agents->pdata[i]);
    }
    store_contacts(&sync, checks);
    if (roster->stale.queued) {
        handout_run(roster, txn, arena);
    }
    const bool committed = txn_commit(txn, error);
    roster->stale = (Stale){.hosts = !committed, .running = !committed, .queued = !committed};
    if (checks) {
        roster->check_again_at = roster->now + roster->options.timeouts.lease_ns / CHECKS_PER_LEASE;
    }
    return committed;
}
