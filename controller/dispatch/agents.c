#include "dispatch/agents.h"

#include "base/log.h"
#include "base/units.h"
#include "store/peers.h"
#include "store/queue.h"
#include "store/results.h"

#include <inttypes.h>

/* Heartbeats come more often than this, and each renewal is a write during someone's measurement.
 */
static const uint64_t RENEW_AFTER_NS = QUEUE_LEASE_SECONDS * NS_PER_SECOND / 3;

static const size_t LARGEST_ENVIRONMENT = 4 * 1024 * 1024;

typedef struct {
    char *name;
    WireRoute route;
    bool reachable;
    uint64_t instance;
    Pb__Lease lease; /* that it last reported or was given; id 0 for none */
    uint64_t renewed_at_ns;
    char *session, *label, *progress;
} Agent;

struct Agents {
    const Services *services;
    WireServer *server;
    Drivers *drivers;
    GHashTable *by_name;
};

static void agent_free(void *data)
{
    Agent *agent = data;
    g_free(agent->name);
    g_free(agent->session);
    g_free(agent->label);
    g_free(agent->progress);
    g_free(agent);
}

static void replace_text(char **text, const char *value)
{
    g_free(*text);
    *text = g_strdup(value);
}

Agents *agents_new(const Services *services, WireServer *server, Drivers *drivers)
{
    Agents *agents = g_new(Agents, 1);
    *agents = (Agents){services, server, drivers,
                       g_hash_table_new_full(g_str_hash, g_str_equal, NULL, agent_free)};
    return agents;
}

void agents_free(Agents *agents)
{
    g_hash_table_unref(agents->by_name);
    g_free(agents);
}

static void send_to(const Agents *agents, Agent *agent, const Pb__Envelope *envelope)
{
    agent->reachable = wire_server_send(agents->server, &agent->route, 0, envelope);
}

static void send_task(const Agents *agents, Agent *agent, Pb__Task *task)
{
    g_autofree char *path =
        services_session_path(agents->services, task->session, SESSION_ENVIRONMENT);
    g_autoptr(GBytes) environment = files_read(path, LARGEST_ENVIRONMENT, NULL);
    Pb__Task with_environment = *task;
    if (environment != NULL) {
        with_environment.has_environment = true;
        with_environment.environment.data =
            (uint8_t *)g_bytes_get_data(environment, &with_environment.environment.len);
    }
    log_debug("task %" PRIu64 ", attempt %u, goes to %s", task->id, task->attempt, agent->name);
    agent->lease.id = task->id;
    agent->lease.attempt = task->attempt;
    send_to(agents, agent, WIRE_ENVELOPE(TASK, task, &with_environment));
}

static bool reports(const Agent *agent, const Assignment *assignment)
{
    return assignment != NULL && agent->lease.id == assignment->task->id &&
           agent->lease.attempt == assignment->task->attempt;
}

/* What the agent should be working on, after the rows have caught up with what it says. */
static const Assignment *settle_rows(const Agents *agents, Agent *agent, Txn *txn, Arena *arena)
{
    const Assignment *held = queue_held_by(txn, arena, agent->name);
    if (reports(agent, held)) {
        queue_renew(txn, agent->name, agent->instance);
        return held;
    }
    if (held != NULL && held->instance != agent->instance) {
        log_warning("%s was restarted during task %" PRIu64, agent->name, held->task->id);
        queue_take_back(txn, agent->name);
        drivers_kick(agents->drivers, held->task->session);
        held = NULL;
    }
    return held == NULL && agent->lease.id == 0
               ? queue_claim(txn, arena, agent->name, agent->instance)
               : held;
}

/* Safe to repeat: an agent ignores a task that it already has. */
static void reconcile(const Agents *agents, Agent *agent)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Txn) txn = store_begin(agents->services->store);
    const Assignment *held = settle_rows(agents, agent, txn, arena);
    if (!txn_commit(txn, &error)) {
        log_warning("cannot serve %s: %s", agent->name, error->message);
        return;
    }
    agent->renewed_at_ns = units_now_ns();
    replace_text(&agent->session, held != NULL ? held->task->session : NULL);
    replace_text(&agent->label, held != NULL ? held->label : NULL);
    if (held != NULL && agent->lease.id == 0) {
        send_task(agents, agent, held->task);
    }
    if (agent->lease.id != 0 && (!reports(agent, held) || held->stopping)) {
        send_to(agents, agent, WIRE_ENVELOPE(STOP_TASK, stop_task, &agent->lease));
    }
}

static Agent *greet(const Agents *agents, const char *name, const Pb__AgentStatus *status)
{
    Agent *agent = g_hash_table_lookup(agents->by_name, name);
    if (agent != NULL && agent->instance == status->instance) {
        return agent;
    }
    agent = g_new(Agent, 1);
    *agent =
        (Agent){.name = g_strdup(name), .instance = status->instance, .lease = PB__LEASE__INIT};
    g_hash_table_replace(agents->by_name, agent->name, agent);
    log_info("%s connected from %s", name, status->host);
    g_autoptr(Txn) txn = store_begin(agents->services->store);
    peers_note_agent(txn, name, status);
    txn_commit(txn, NULL);
    return agent;
}

static void handle_status(const Agents *agents, const char *name, const WireMessage *message)
{
    const Pb__AgentStatus *status = message->envelope->agent_status;
    Agent *agent = greet(agents, name, status);
    const uint64_t id = status->lease != NULL ? status->lease->id : 0;
    const uint32_t attempt = status->lease != NULL ? status->lease->attempt : 0;
    const bool is_news =
        !agent->reachable || id != agent->lease.id || attempt != agent->lease.attempt;
    agent->route = message->route;
    agent->reachable = true;
    agent->lease.id = id;
    agent->lease.attempt = attempt;
    replace_text(&agent->progress, status->progress);
    if (is_news || units_now_ns() - agent->renewed_at_ns > RENEW_AFTER_NS) {
        reconcile(agents, agent);
    }
}

static bool store_result(const Agents *agents, const char *name, const Pb__TaskResult *result,
                         GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Txn) txn = store_begin(agents->services->store);
    const char *session = results_store(txn, arena, name, result);
    if (!txn_commit(txn, error)) {
        return false;
    }
    if (session != NULL) {
        drivers_kick(agents->drivers, session);
    }
    return true;
}

/* A result that the database will never take would otherwise be sent forever. */
static bool store_as_failure(const Agents *agents, const char *name, const Pb__TaskResult *result,
                             const GError *cause)
{
    Pb__Failure failure = PB__FAILURE__INIT;
    failure.kind = PB__FAILURE__KIND__AGENT;
    failure.detail = (ProtobufCBinaryData){strlen(cause->message), (uint8_t *)cause->message};
    Pb__TaskResult failed = PB__TASK_RESULT__INIT;
    failed.id = result->id;
    failed.attempt = result->attempt;
    failed.failure = &failure;
    return store_result(agents, name, &failed, NULL);
}

static void handle_result(const Agents *agents, const char *name, const WireMessage *message)
{
    const Pb__TaskResult *result = message->envelope->task_result;
    g_autoptr(GError) error = NULL;
    if (!store_result(agents, name, result, &error)) {
        log_warning("cannot store the result of task %" PRIu64 ": %s", result->id, error->message);
        if (error_kind(error) == ERROR_UNAVAILABLE ||
            !store_as_failure(agents, name, result, error)) {
            return;
        }
    }
    Pb__Lease lease = PB__LEASE__INIT;
    lease.id = result->id;
    lease.attempt = result->attempt;
    wire_server_send(agents->server, &message->route, message->envelope->request,
                     WIRE_ENVELOPE(RESULT_STORED, result_stored, &lease));
}

bool agents_handle(Agents *agents, const char *name, const WireMessage *message)
{
    switch (message->envelope->body_case) {
    case PB__ENVELOPE__BODY_AGENT_STATUS:
        handle_status(agents, name, message);
        return true;
    case PB__ENVELOPE__BODY_TASK_RESULT:
        handle_result(agents, name, message);
        return true;
    default:
        return false;
    }
}

void agents_refresh(Agents *agents)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, agents->by_name);
    for (void *value = NULL; g_hash_table_iter_next(&iterator, NULL, &value);) {
        Agent *agent = value;
        if (agent->reachable) {
            reconcile(agents, agent);
        }
    }
}

char *agents_progress(const Agents *agents, const char *session)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, agents->by_name);
    for (void *value = NULL; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Agent *agent = value;
        if (g_strcmp0(agent->session, session) == 0) {
            return agent->progress == NULL
                       ? g_strdup(agent->label)
                       : g_strdup_printf("%s (%s)", agent->label, agent->progress);
        }
    }
    return NULL;
}
