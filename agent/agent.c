#include "agent/agent.h"

#include "agent/spool.h"
#include "agent/worker.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "tasks/task.h"
#include "wire/link.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#define IDLE_HEARTBEAT_NS (10 * NS_PER_SECOND)
#define BUSY_HEARTBEAT_NS (5 * NS_PER_SECOND)
#define PROGRESS_GAP_NS (200 * NS_PER_MS)

typedef enum {
    PHASE_IDLE,
    PHASE_WORKING,
    PHASE_ABANDONING, /* working, but the controller no longer wants the result */
    PHASE_REPORTING,  /* until the result is acknowledged */
} Phase;

typedef struct {
    const AgentSetup *setup;
    WireLink *link;
    Worker *worker;
    uint64_t instance;
    Phase phase;
    Pb__Lease lease;        /* unless idle */
    Pb__TaskResult *result; /* while reporting */
    uint64_t connection;    /* the one last spoken on */
    uint64_t spoke_at;
    uint64_t speak_at;
    char *complaint; /* the last one logged */
} Agent;

static void agent_clear(Agent *agent)
{
    worker_free(agent->worker);
    wire_link_free(agent->link);
    message_free(agent->result);
    g_free(agent->complaint);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Agent, agent_clear)

/* The same trouble comes with every retry, and is logged once. */
static void complain(Agent *agent, const GError *error)
{
    if (g_strcmp0(agent->complaint, error->message) != 0) {
        log_warning("%s", error->message);
        g_free(agent->complaint);
        agent->complaint = g_strdup(error->message);
    }
}

static void enter(Agent *agent, Phase phase)
{
    agent->phase = phase;
    agent->speak_at = 0;
}

static void hold_lease(Agent *agent, uint64_t id, uint32_t attempt)
{
    agent->lease.id = id;
    agent->lease.attempt = attempt;
    enter(agent, PHASE_WORKING);
}

static bool holds(const Agent *agent, const Pb__Lease *lease)
{
    return agent->phase != PHASE_IDLE && lease->id == agent->lease.id &&
           lease->attempt == agent->lease.attempt;
}

static void release_lease(Agent *agent)
{
    spool_drop(agent->setup->folder);
    g_clear_pointer(&agent->result, message_free);
    enter(agent, PHASE_IDLE);
}

static bool send_status(Agent *agent, GError **error)
{
    struct utsname system;
    uname(&system);
    g_autofree char *host = text_one_line(system.nodename);
    g_autofree char *progress = agent->phase != PHASE_IDLE ? worker_progress(agent->worker) : NULL;
    Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
    status.instance = agent->instance;
    status.version = PERFCTL_VERSION;
    status.host = host;
    status.architecture = system.machine;
    status.lease = agent->phase != PHASE_IDLE ? &agent->lease : NULL;
    status.progress = progress;
    return wire_link_send(agent->link, WIRE_ENVELOPE(AGENT_STATUS, agent_status, &status), error);
}

static void speak(Agent *agent)
{
    agent->spoke_at = units_now_ns();
    agent->speak_at =
        agent->spoke_at + (agent->phase == PHASE_IDLE ? IDLE_HEARTBEAT_NS : BUSY_HEARTBEAT_NS);
    g_autoptr(GError) error = NULL;
    if (send_status(agent, &error) && agent->phase == PHASE_REPORTING) {
        wire_link_send(agent->link, WIRE_ENVELOPE(TASK_RESULT, task_result, agent->result), &error);
    }
    if (error != NULL) {
        complain(agent, error);
    }
}

static void note_connection(Agent *agent)
{
    const uint64_t connection = wire_link_connection(agent->link);
    if (connection != agent->connection) {
        log_info("%s the controller at %s", connection != 0 ? "connected to" : "lost",
                 agent->setup->controller.endpoint);
        agent->connection = connection;
        agent->speak_at = 0;
    }
}

static void take_task(Agent *agent, const Pb__Task *task)
{
    if (agent->phase != PHASE_IDLE) {
        log_debug("ignored task %" PRIu64 " while busy", task->id);
        return;
    }
    const char *kind = task_kind_name(task);
    log_info("task %" PRIu64 ": %s, attempt %u", task->id, kind != NULL ? kind : "unknown",
             task->attempt);
    hold_lease(agent, task->id, task->attempt);
    worker_start(agent->worker, task);
}

static void take_acknowledgment(Agent *agent)
{
    if (agent->phase == PHASE_REPORTING) {
        release_lease(agent);
    } else {
        agent->phase = PHASE_ABANDONING;
        worker_stop(agent->worker);
    }
}

static void take_message(Agent *agent, const Pb__Envelope *envelope)
{
    g_autoptr(GError) error = NULL;
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_TASK:
        take_task(agent, envelope->task);
        break;
    case PB__ENVELOPE__BODY_STOP_TASK:
        if (holds(agent, envelope->stop_task)) {
            worker_stop(agent->worker);
        }
        break;
    case PB__ENVELOPE__BODY_RESULT_STORED:
        if (holds(agent, envelope->result_stored)) {
            take_acknowledgment(agent);
        }
        break;
    case PB__ENVELOPE__BODY_REFUSAL:
        refusal_to_error(envelope->refusal, &error);
        complain(agent, error);
        break;
    default:
        log_debug("ignored a message that this agent does not know");
    }
}

static void log_result(const Pb__TaskResult *result)
{
    if (result->failure == NULL) {
        log_info("task %" PRIu64 ": %s after %s", result->id,
                 result->canceled ? "canceled" : "done", units_duration(result->busy_ns).text);
        return;
    }
    g_autofree char *detail =
        text_printable(result->failure->detail.len > 0 ? (char *)result->failure->detail.data : "",
                       (gssize)result->failure->detail.len);
    log_info("task %" PRIu64 ": failed: %.*s", result->id, (int)strcspn(detail, "\n"), detail);
}

static void take_news(Agent *agent)
{
    Pb__TaskResult *result = worker_collect(agent->worker);
    if (result == NULL) {
        if (agent->phase == PHASE_WORKING) {
            agent->speak_at = MIN(agent->speak_at, agent->spoke_at + PROGRESS_GAP_NS);
        }
        return;
    }
    log_result(result);
    agent->result = result;
    if (agent->phase == PHASE_ABANDONING) {
        release_lease(agent);
    } else {
        enter(agent, PHASE_REPORTING);
    }
}

/* While the link is down there is no one to speak to, and connecting ends the wait. */
static int milliseconds_to_wait(const Agent *agent)
{
    const uint64_t left = agent->speak_at - MIN(agent->speak_at, units_now_ns());
    return agent->connection == 0 ? -1 : (int)((left + NS_PER_MS - 1) / NS_PER_MS);
}

/* Returns false when it is time to quit. */
static bool step(Agent *agent)
{
    struct pollfd watched[] = {{.fd = agent->setup->quit_fd, .events = POLLIN},
                               {.fd = worker_news_fd(agent->worker), .events = POLLIN}};
    g_autoptr(Pb__Envelope) envelope = NULL;
    g_autoptr(GError) error = NULL;
    if (!wire_link_receive(agent->link, watched, G_N_ELEMENTS(watched), milliseconds_to_wait(agent),
                           &envelope, &error)) {
        complain(agent, error);
    }
    if (fd_is_readable(agent->setup->quit_fd)) {
        return false;
    }
    note_connection(agent);
    if (envelope != NULL) {
        take_message(agent, envelope);
    }
    if (watched[1].revents != 0) {
        take_news(agent);
    }
    if (agent->connection != 0 && units_now_ns() >= agent->speak_at) {
        speak(agent);
    }
    return true;
}

bool agent_run(const AgentSetup *setup, GError **error)
{
    g_auto(Agent) agent = {
        .setup = setup,
        .instance = (uint64_t)g_random_int() << 31 ^ g_random_int(), /* fits a signed column */
        .lease = PB__LEASE__INIT,
    };
    agent.link = wire_link_open(&setup->controller, &setup->keys, error);
    agent.worker = agent.link != NULL ? worker_new(setup, error) : NULL;
    if (agent.worker == NULL) {
        return false;
    }
    Pb__TaskResult *spooled = spool_load(setup->folder);
    if (spooled != NULL) {
        log_info("task %" PRIu64 ": its result is still to be sent", spooled->id);
        hold_lease(&agent, spooled->id, spooled->attempt);
        worker_resume(agent.worker, spooled);
    }
    while (step(&agent)) {
    }
    log_info("stopping");
    return true;
}
