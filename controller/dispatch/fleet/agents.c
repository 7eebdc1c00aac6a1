#include "dispatch/fleet/agents.h"

#include "base/log.h"
#include "base/text/units.h"
#include "dispatch/fleet/sync.h"
#include "dispatch/vault.h"

#include <inttypes.h>

static const uint64_t LONGEST_BATCH_NS = 5 * NS_PER_MS;
static const uint64_t SWEEP_ORDER_LIFE_NS = 3600 * NS_PER_SECOND;
static const uint64_t RETRY_NS = 500 * NS_PER_MS;

/* The socket loop wakes each second. A longer gap means that it was frozen or held up, which is not
 * the agents' fault. */
static const uint64_t LONGEST_TICK_NS = 1200 * NS_PER_MS;

typedef struct {
    BackgroundFunction call;
    void *data;
} PutOff;

struct Agents {
    bool is_busy; /* then the next two are the sync's */
    Roster roster;
    GError *sync_error;
    GQueue put_off;
    GHashTable *progress; /* text by session, as of when the roster was last free */
    bool must_refresh, must_reload;
    Pb__SweepOrder *sweep;
    uint64_t sweep_until;
    uint64_t clock_read_at;
    bool has_work;
    uint64_t worked_at;
    uint64_t waits_since; /* for the work, if there is any */
    char *trouble;        /* with the database, while it lasts */
};

Agents *agents_new(const AgentsOptions *options)
{
    Agents *agents = g_new(Agents, 1);
    *agents = (Agents){.clock_read_at = options->clock(), .has_work = true};
    agents->progress = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    roster_init(&agents->roster, options);
    return agents;
}

void agents_free(Agents *agents)
{
    roster_clear(&agents->roster);
    message_free(agents->sweep);
    g_hash_table_unref(agents->progress);
    g_free(agents->trouble);
    g_free(agents);
}

void agents_when_free(Agents *agents, BackgroundFunction call, void *data)
{
    if (agents->is_busy) {
        g_queue_push_tail(&agents->put_off, g_memdup2(&(PutOff){call, data}, sizeof(PutOff)));
    } else {
        call(data);
    }
}

static void advance_clock(Agents *agents)
{
    g_assert(!agents->is_busy);
    const uint64_t now = agents->roster.options.clock();
    agents->roster.now += MIN(now - agents->clock_read_at, LONGEST_TICK_NS);
    agents->clock_read_at = now;
}

static void note_work(Agents *agents)
{
    agents->waits_since = agents->has_work ? agents->waits_since : agents->roster.now;
    agents->has_work = true;
}

/* `request` is that of the status which it answers, or 0. False if the connection is gone. */
static bool tell_terms(Agents *agents, const Agent *agent, uint64_t request)
{
    const Roster *roster = &agents->roster;
    Pb__AgentTerms terms = PB__AGENT_TERMS__INIT;
    terms.lease_ns = roster->options.timeouts.lease_ns;
    terms.has_needed = terms.needed = agent->lent && agent->needed;
    terms.sweep = roster->now < agents->sweep_until ? agents->sweep : NULL;
    return wire_server_send(roster->options.server, &agent->route, request,
                            WIRE_ENVELOPE(AGENT_TERMS, agent_terms, &terms));
}

static Pb__Lease lease_message(AttemptId attempt)
{
    Pb__Lease lease = PB__LEASE__INIT;
    lease.id = attempt.id;
    lease.attempt = attempt.attempt;
    return lease;
}

static bool tell_to_stop(const Roster *roster, const Agent *agent)
{
    Pb__Lease lease = lease_message(agent->lease.word.works_on);
    return wire_server_send(roster->options.server, &agent->route, 0,
                            WIRE_ENVELOPE(STOP_TASK, stop_task, &lease));
}

static void tell_task(const Roster *roster, Agent *agent)
{
    const Pb__Task *stored = agent->task;
    if (stored == NULL) {
        return;
    }
    const Services *services = roster->options.services;
    g_autoptr(GBytes) environment =
        services->is_fleet ? NULL : vault_environment(services, stored->session);
    g_autoptr(Secrets) secrets = vault_secrets(services, stored->session);
    g_autoptr(GBytes) packed = secrets_pack(secrets);
    Pb__Task task = *stored;
    task.secrets.data = (uint8_t *)g_bytes_get_data(packed, &task.secrets.len);
    task.has_secrets = task.secrets.len > 0;
    if (environment != NULL) {
        task.has_environment = true;
        task.environment.data = (uint8_t *)g_bytes_get_data(environment, &task.environment.len);
    }
    log_debug("task %" PRIu64 ", attempt %u, goes to %s", task.id, task.attempt, agent->name);
    const bool sent = wire_server_send(roster->options.server, &agent->route, 0,
                                       WIRE_ENVELOPE(TASK, task, &task));
    lease_note_told(&agent->lease, LEASE_SEND_TASK, sent, roster->now);
}

/* Only once it is committed, since the agent then drops its own copy. */
static void tell_result_stored(const Roster *roster, const Agent *agent)
{
    Pb__Lease lease = lease_message((AttemptId){agent->result->id, agent->result->attempt});
    wire_server_send(roster->options.server, &agent->result_route, 0,
                     WIRE_ENVELOPE(RESULT_STORED, result_stored, &lease));
}

static bool is_same_route(const WireRoute *a, const WireRoute *b)
{
    return a->id_length == b->id_length && memcmp(a->id, b->id, a->id_length) == 0;
}

/* A restarted agent's old connection is closed. Two processes would take tasks from each other. */
static bool refuse_twin(Agents *agents, const Agent *agent, const WireMessage *message)
{
    const Roster *roster = &agents->roster;
    if (agent_presence(agent, roster) != PRESENCE_CONNECTED ||
        is_same_route(&agent->route, &message->route) || !tell_terms(agents, agent, 0)) {
        return false;
    }
    g_autoptr(GError) refusal = NULL;
    error_set(&refusal, ERROR_UNAVAILABLE,
              "another process is connected as %s, with the same key; stop it, or enroll this host "
              "under a name of its own",
              agent->name);
    wire_server_refuse(roster->options.server, &message->route, message->envelope->request,
                       refusal);
    return true;
}

static void handle_status(Agents *agents, Agent *agent, const WireMessage *message)
{
    const Roster *roster = &agents->roster;
    const Pb__AgentStatus *status = message->envelope->agent_status;
    AgentWord word = {status->instance, status->sequence, {0}, status->has_leaving};
    if (status->lease != NULL) {
        word.works_on = (AttemptId){status->lease->id, status->lease->attempt};
    }
    const bool arrives = !agent->lease.was_heard || agent->lease.word.instance != word.instance;
    if ((arrives && refuse_twin(agents, agent, message)) ||
        !lease_hear(&agent->lease, &word, !is_same_route(&agent->route, &message->route),
                    roster->now)) {
        return;
    }
    if (arrives) {
        log_info("%s connected from %s", agent->name, status->host);
        message_free(agent->arrival);
        agent->arrival = message_copy(&status->base);
        agent->needed = agent->lent = status->lent;
    }
    if (word.leaving) {
        log_info("%s is leaving", agent->name);
    }
    agent->route = message->route;
    agent->left = word.leaving && status->leaving == PB__AGENT_STATUS__LEAVING__FOR_GOOD;
    g_free(agent->progress);
    agent->progress = g_strdup(status->progress);
    if (message->envelope->request != 0) {
        tell_terms(agents, agent, message->envelope->request);
    }
}

bool agents_handle(Agents *agents, const char *name, const WireMessage *message)
{
    const Pb__Envelope *envelope = message->envelope;
    if (envelope->body_case != PB__ENVELOPE__BODY_AGENT_STATUS &&
        envelope->body_case != PB__ENVELOPE__BODY_TASK_RESULT) {
        return false;
    }
    advance_clock(agents);
    note_work(agents);
    Agent *agent = roster_agent(&agents->roster, name);
    if (envelope->body_case == PB__ENVELOPE__BODY_AGENT_STATUS) {
        handle_status(agents, agent, message);
    } else {
        message_free(agent->result);
        agent->result = message_copy(&envelope->task_result->base);
        agent->result_route = message->route;
    }
    return true;
}

bool agents_check_need(Agents *agents, const char *name, const char *blob, GError **error)
{
    const Pb__Task *held = roster_agent(&agents->roster, name)->task;
    if (held != NULL && message_holds_text(&held->base, blob)) {
        return true;
    }
    return agents->trouble != NULL
               ? error_set(error, ERROR_UNAVAILABLE, "%s", agents->trouble)
               : error_set(error, ERROR_FAILED, "%s holds no task that needs the blob %s", name,
                           blob);
}

void agents_refresh(Agents *agents)
{
    agents->must_refresh = true;
    note_work(agents);
}

void agents_reload(Agents *agents)
{
    agents->must_reload = true;
    agents_refresh(agents);
}

void agents_order_sweep(Agents *agents, const Pb__SweepOrder *order)
{
    message_free(agents->sweep);
    agents->sweep = message_copy(&order->base);
    agents->sweep->id = (uint64_t)g_get_real_time();
    agents->sweep_until = agents->roster.now + SWEEP_ORDER_LIFE_NS;
}

void agents_dismiss(Agents *agents, const char *name)
{
    Agent *agent = roster_agent(&agents->roster, name);
    if (agent->lease.word.works_on.id != 0) {
        tell_to_stop(&agents->roster, agent);
    }
    if (agent->lease.was_heard) {
        g_autoptr(GError) reason = NULL;
        error_set(&reason, ERROR_FAILED, WIRE_REVOKED);
        wire_server_refuse(agents->roster.options.server, &agent->route, 0, reason);
    }
    agent->lease.was_heard = false;
    agent->lease.word = (AgentWord){0};
    agent->dismissed = true;
    g_clear_pointer(&agent->result, message_free);
    agents_reload(agents);
}

/* Says what a committed sync has decided. */
static void speak_to(Agents *agents, Agent *agent)
{
    const Roster *roster = &agents->roster;
    if (agent->is_blocked) {
        return;
    }
    if (agent->result != NULL) {
        tell_result_stored(roster, agent);
        g_clear_pointer(&agent->result, message_free);
    }
    g_clear_pointer(&agent->arrival, message_free);
    agent->dismissed = false;
    const LeaseAction action = roster_next_action(roster, agent);
    if (action == LEASE_SEND_TASK) {
        tell_task(roster, agent);
    } else if (action == LEASE_SEND_STOP) {
        lease_note_told(&agent->lease, action, tell_to_stop(roster, agent), roster->now);
    }
    if (action != LEASE_WAIT && agent->lease.unreachable) {
        note_work(agents);
    }
}

static gboolean announce_change(void *session, void *value G_GNUC_UNUSED, void *data)
{
    const AgentsOptions *options = data;
    options->session_changed(options->data, session);
    return TRUE;
}

/* Leases are looked at once a second, and nothing else waits for that. */
static uint64_t work_due_at(const Agents *agents)
{
    if (agents->trouble != NULL) {
        return agents->worked_at + RETRY_NS;
    }
    return agents->has_work ? 0
                            : MIN(agents->roster.place_again_at, agents->worked_at + NS_PER_SECOND);
}

int agents_wait_ms(const Agents *agents, int most_ms)
{
    if (agents->is_busy) {
        return most_ms;
    }
    const uint64_t due_at = work_due_at(agents);
    const uint64_t left_ns = due_at - MIN(due_at, agents->roster.now);
    return MIN(most_ms, (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS));
}

static void note_progress(Agents *agents)
{
    g_hash_table_remove_all(agents->progress);
    for (guint i = 0; i < agents->roster.agents->len; i++) {
        const Agent *agent = agents->roster.agents->pdata[i];
        if (agent->session == NULL) {
            continue;
        }
        GString *text = g_string_new(g_hash_table_lookup(agents->progress, agent->session));
        g_string_append_printf(text, "%s%s", text->len > 0 ? "; " : "", agent->label);
        if (agent->progress != NULL) {
            g_string_append_printf(text, " (%s)", agent->progress);
        }
        g_hash_table_insert(agents->progress, g_strdup(agent->session), g_string_free(text, false));
    }
}

char *agents_progress(Agents *agents, const char *session)
{
    if (!agents->is_busy) {
        note_progress(agents);
    }
    return g_strdup(g_hash_table_lookup(agents->progress, session));
}

static void run_sync(void *data)
{
    Agents *agents = data;
    sync_run(&agents->roster, &agents->sync_error);
}

static void finish_work(void *data)
{
    Agents *agents = data;
    Roster *roster = &agents->roster;
    g_autoptr(GError) error = g_steal_pointer(&agents->sync_error);
    agents->is_busy = false;
    advance_clock(agents);
    agents->worked_at = roster->now;
    if (error != NULL && g_strcmp0(agents->trouble, error->message) != 0) {
        log_warning("agents have to wait: %s", error->message);
    }
    g_free(agents->trouble);
    agents->trouble = error != NULL ? g_strdup(error->message) : NULL;
    if (error == NULL) {
        for (guint i = 0; i < roster->agents->len; i++) {
            speak_to(agents, roster->agents->pdata[i]);
        }
        g_hash_table_foreach_remove(roster->moved, announce_change, &roster->options);
    }
    for (PutOff *next = NULL; (next = g_queue_pop_head(&agents->put_off)) != NULL; g_free(next)) {
        next->call(next->data);
    }
}

void agents_work(Agents *agents, bool more_to_come)
{
    Roster *roster = &agents->roster;
    if (agents->is_busy) {
        return;
    }
    advance_clock(agents);
    if (roster->now < work_due_at(agents) ||
        (more_to_come && agents->has_work &&
         roster->now - agents->waits_since < LONGEST_BATCH_NS)) {
        return;
    }
    roster->stale.hosts |= agents->must_reload;
    roster->stale.queued |= agents->must_refresh;
    roster->stale.stopping |= agents->must_refresh;
    agents->has_work = agents->must_refresh = agents->must_reload = false;
    if (sync_is_needed(roster)) {
        note_progress(agents);
        agents->is_busy = true;
        background_submit(roster->options.background, run_sync, finish_work, agents);
    } else {
        finish_work(agents);
    }
}
