#include "agent/agent.h"

#include "agent/contact.h"
#include "agent/spool.h"
#include "agent/worker.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "proto/envelope.pb-c.h"
#include "tasks/task.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRESS_GAP_NS (200 * NS_PER_MS)
#define IDLE_ASKING_GAP_NS (2 * NS_PER_SECOND)

/* Carries out the controller's orders to sweep, by starting `perf-agent gc`. */
typedef struct {
    uint64_t last_id; /* of the last order that was taken */
    GPid process;     /* above 0 while there is one */
} Sweeper;

/* Call it with the order in each AgentTerms that has one, while the agent is idle. */
static void sweeper_obey(Sweeper *sweeper, const char *state_folder, const Pb__SweepOrder *order)
{
    if (sweeper->process > 0 && waitpid(sweeper->process, NULL, WNOHANG) != 0) {
        sweeper->process = 0;
    }
    if (order->id == sweeper->last_id || sweeper->process > 0) {
        return;
    }
    sweeper->last_id = order->id;
    g_autofree char *age = g_strdup_printf("--older-than=%" PRIu64 "ns", order->older_than_ns);
    g_autofree char *size =
        order->has_max_bytes ? g_strdup_printf("--max-size=%" PRIu64, order->max_bytes) : NULL;
    g_autoptr(GError) error = NULL;
    g_autofree char *self = files_sibling_program("perf-agent", &error);
    log_info("sweeping, as `perfctl gc` asked");
    const Spawn spawn = {.argv = ARGV(self, "gc", "--state-dir", state_folder, age, size),
                         .in = -1,
                         .out = STDOUT_FILENO,
                         .err = STDERR_FILENO};
    sweeper->process = self != NULL ? spawn_start(&spawn, &error) : -1;
    if (sweeper->process < 0) {
        log_warning("cannot sweep: %s", error->message);
    }
}

typedef enum {
    PHASE_IDLE,
    PHASE_WORKING,
    PHASE_ABANDONING, /* working, but the controller no longer wants the result */
    PHASE_REPORTING,  /* until the result is acknowledged */
} Phase;

typedef struct {
    const AgentSetup *setup;
    Contact *contact;
    Worker *worker;
    Sweeper sweeper;
    Phase phase;
    uint64_t entered_at;
    Pb__Lease lease;        /* unless idle */
    Pb__TaskResult *result; /* while reporting */
    bool idled_out;
} Agent;

static void enter(Agent *agent, Phase phase)
{
    agent->phase = phase;
    agent->entered_at = units_now_ns();
    contact_speak_soon(agent->contact, 0);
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

static void speak(Agent *agent)
{
    const bool busy = agent->phase != PHASE_IDLE;
    g_autofree char *progress = busy ? worker_progress(agent->worker) : NULL;
    contact_speak(agent->contact, busy ? &agent->lease : NULL, progress, agent->result);
}

static void take_task(Agent *agent, const Pb__Task *task)
{
    if (agent->phase != PHASE_IDLE) {
        log_debug("ignored task %" PRIu64 " while busy", task->id);
        return;
    }
    log_info("task %" PRIu64 ": %s, attempt %u", task->id, task_kind_name(task), task->attempt);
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
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_TASK:
        take_task(agent, envelope->task);
        break;
    case PB__ENVELOPE__BODY_AGENT_TERMS:
        if (agent->phase == PHASE_IDLE) {
            sweeper_obey(&agent->sweeper, agent->setup->folder, envelope->agent_terms->sweep);
        }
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
    default:
        log_debug("ignored a message that is not for an agent");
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
            contact_speak_soon(agent->contact, PROGRESS_GAP_NS);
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

/* When a lent agent may leave; UINT64_MAX for never. */
static uint64_t idle_until(const Agent *agent)
{
    const bool may_leave = agent->phase == PHASE_IDLE && agent->setup->idle_ns != 0;
    return may_leave ? agent->entered_at + agent->setup->idle_ns : UINT64_MAX;
}

/* It asks first, since a session that measures here would have to take a new baseline. */
static void consider_leaving(Agent *agent, const ContactNews *news)
{
    if (units_now_ns() >= idle_until(agent)) {
        agent->idled_out = news->dispensable || !contact_is_connected(agent->contact);
        contact_speak_soon(agent->contact, IDLE_ASKING_GAP_NS);
    }
}

static void step(Agent *agent)
{
    struct pollfd watched[] = {{.fd = agent->setup->quit_fd, .events = POLLIN},
                               {.fd = worker_news_fd(agent->worker), .events = POLLIN}};
    const bool is_asking =
        units_now_ns() >= idle_until(agent) && contact_is_connected(agent->contact);
    const ContactNews news = contact_wait(agent->contact, watched, G_N_ELEMENTS(watched),
                                          is_asking ? UINT64_MAX : idle_until(agent));
    g_autoptr(Pb__Envelope) envelope = news.envelope;
    if (fd_is_readable(agent->setup->quit_fd)) {
        return;
    }
    if (news.redialed) {
        worker_redial(agent->worker);
    }
    if (news.turned_away && agent->phase == PHASE_WORKING) {
        worker_stop(agent->worker);
    }
    if (envelope != NULL) {
        take_message(agent, envelope);
    }
    if (watched[1].revents != 0) {
        take_news(agent);
    }
    consider_leaving(agent, &news);
    if (contact_is_due(agent->contact)) {
        speak(agent);
    }
}

static bool leave(Agent *agent, GError **error)
{
    log_info("%s", agent->idled_out ? "idle, so leaving" : "stopping");
    worker_end(agent->worker);
    message_free(agent->result);
    Pb__TaskResult *spooled = spool_load(agent->setup->folder);
    Pb__Lease *lease = spooled != NULL ? &agent->lease : NULL;
    message_free(spooled);
    const bool for_good = agent->setup->idle_ns != 0;
    return contact_leave(agent->contact,
                         for_good ? PB__AGENT_STATUS__LEAVING__FOR_GOOD
                                  : PB__AGENT_STATUS__LEAVING__STOPPING,
                         lease, agent->idled_out ? error : NULL) ||
           !agent->idled_out;
}

static WireLink *open_link(const AgentSetup *setup, GError **error)
{
    return arena_keep(setup->arena, wire_link_open(&setup->controller, &setup->keys, error),
                      (GDestroyNotify)wire_link_free);
}

bool agent_run(const AgentSetup *setup, GError **error)
{
    WireLink *link = open_link(setup, error);
    WireLink *blob_link = link != NULL ? open_link(setup, error) : NULL;
    Worker *worker = blob_link != NULL ? worker_new(setup, blob_link, error) : NULL;
    if (worker == NULL) {
        return false;
    }
    Agent agent = {setup, contact_new(setup, link), worker, .entered_at = units_now_ns(),
                   .lease = PB__LEASE__INIT};
    Pb__TaskResult *spooled = spool_load(setup->folder);
    if (spooled != NULL) {
        log_info("task %" PRIu64 ": its result is still to be sent", spooled->id);
        hold_lease(&agent, spooled->id, spooled->attempt);
        worker_resume(agent.worker, spooled);
    }
    while (!agent.idled_out && !fd_is_readable(setup->quit_fd)) {
        step(&agent);
    }
    return leave(&agent, error);
}
