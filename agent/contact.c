#include "agent/contact.h"

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "host/facts.h"

#include <sys/utsname.h>

enum {
    HEARTBEATS_PER_LEASE = 4,
};

static const uint64_t FIRST_HEARTBEAT_NS = 5 * NS_PER_SECOND; /* until the lease is known */
static const uint64_t SHORTEST_LEASE_NS = NS_PER_SECOND;
static const uint64_t LONGEST_LEASE_NS = 86400 * NS_PER_SECOND;
static const uint64_t AFTER_REFUSAL_NS = NS_PER_SECOND;
static const uint64_t FAREWELL_NS = 500 * NS_PER_MS;

struct Contact {
    const AgentSetup *setup;
    WireLink *link;
    Pb__AgentStatus status; /* the fields that last */
    uint64_t connection;    /* the one last spoken on */
    bool was_connected;
    uint64_t lease_ns; /* 0 until the controller has told it */
    uint64_t spoke_at, speak_at;
    uint64_t unanswered_since; /* or 0 */
    GString *complaint;        /* the last one logged, or empty */
};

static Pb__AgentStatus introduce(const AgentSetup *setup)
{
    Arena *arena = setup->arena;
    struct utsname system;
    uname(&system);
    Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
    status.instance = (uint64_t)g_random_int() << 31 ^ g_random_int(); /* fits a signed column */
    status.version = PERFCTL_VERSION;
    status.host = arena_keep(arena, text_one_line(system.nodename), g_free);
    status.architecture = arena_text(arena, system.machine);
    status.facts = facts_gather(arena);
    status.has_lent = status.lent = setup->idle_ns != 0;
    return status;
}

Contact *contact_new(const AgentSetup *setup, WireLink *link)
{
    return arena_value(setup->arena, Contact,
                       {.setup = setup,
                        .link = link,
                        .status = introduce(setup),
                        .complaint = arena_string(setup->arena)});
}

/* The same trouble comes with every retry, and is logged once. */
static void complain(Contact *contact, const GError *error)
{
    if (!g_str_equal(contact->complaint->str, error->message)) {
        log_warning("%s%s", error->message,
                    wire_link_is_refused(contact->link)
                        ? "; get a new token with `perfctl agent enroll`, and `perf-agent join` it"
                        : "");
        g_string_assign(contact->complaint, error->message);
    }
}

static void note_connection(Contact *contact)
{
    const uint64_t connection = wire_link_connection(contact->link);
    if (connection != contact->connection) {
        log_info("%s the controller at %s", connection != 0 ? "connected to" : "lost",
                 contact->setup->controller.endpoint);
        contact->connection = connection;
        contact->was_connected = true;
        contact->speak_at = contact->unanswered_since = 0;
    }
}

static void take_terms(Contact *contact, const Pb__AgentTerms *terms)
{
    contact->lease_ns = CLAMP(terms->lease_ns, SHORTEST_LEASE_NS, LONGEST_LEASE_NS);
    if (contact->speak_at == contact->spoke_at + FIRST_HEARTBEAT_NS) {
        contact->speak_at = contact->spoke_at + contact->lease_ns / HEARTBEATS_PER_LEASE;
    }
    g_string_truncate(contact->complaint, 0);
}

/* Gives whether the message was for the link itself. */
static bool take_message(Contact *contact, const Pb__Envelope *envelope, ContactNews *news)
{
    contact->unanswered_since = 0;
    if (envelope->body_case == PB__ENVELOPE__BODY_AGENT_TERMS) {
        take_terms(contact, envelope->agent_terms);
        news->dispensable = !envelope->agent_terms->needed;
        return envelope->agent_terms->sweep == NULL;
    }
    if (envelope->body_case == PB__ENVELOPE__BODY_REFUSAL) {
        g_autoptr(GError) error = NULL;
        refusal_to_error(envelope->refusal, &error);
        complain(contact, error);
        news->dispensable = true;
        if (error_kind(error) == ERROR_UNAVAILABLE) {
            contact_speak_soon(contact, AFTER_REFUSAL_NS);
        }
        return true;
    }
    return false;
}

/* While the link is down there is no one to speak to, and connecting ends the wait. */
static int milliseconds_to_wait(const Contact *contact, uint64_t deadline_ns)
{
    const uint64_t until =
        contact->connection != 0 ? MIN(contact->speak_at, deadline_ns) : deadline_ns;
    const uint64_t left_ms = (until - MIN(until, units_now_ns())) / NS_PER_MS + 1;
    return until == UINT64_MAX ? -1 : until == 0 ? 0 : (int)MIN(left_ms, INT_MAX);
}

/* After a partition, TCP may take minutes to try again, or to notice that the peer has restarted.
 */
static bool has_gone_dead(const Contact *contact)
{
    return contact->lease_ns != 0 && contact->unanswered_since != 0 &&
           units_now_ns() - contact->unanswered_since > contact->lease_ns;
}

ContactNews contact_wait(Contact *contact, struct pollfd *watched, size_t count,
                         uint64_t deadline_ns)
{
    ContactNews news = {0};
    g_autoptr(GError) error = NULL;
    if (!wire_link_receive(contact->link, watched, count,
                           milliseconds_to_wait(contact, deadline_ns), &news.envelope, &error)) {
        complain(contact, error);
        news.turned_away = wire_link_is_refused(contact->link);
    }
    if (news.envelope != NULL && take_message(contact, news.envelope, &news)) {
        g_clear_pointer(&news.envelope, message_free);
    }
    news.redialed = has_gone_dead(contact);
    if (news.redialed) {
        wire_link_redial(contact->link);
    }
    note_connection(contact);
    return news;
}

void contact_speak_soon(Contact *contact, uint64_t gap_ns)
{
    contact->speak_at = MIN(contact->speak_at, gap_ns == 0 ? 0 : contact->spoke_at + gap_ns);
}

bool contact_is_due(const Contact *contact)
{
    return contact->connection != 0 && units_now_ns() >= contact->speak_at;
}

static Pb__AgentStatus next_status(Contact *contact, Pb__Lease *lease)
{
    contact->status.sequence++;
    Pb__AgentStatus status = contact->status;
    status.lease = lease;
    return status;
}

void contact_speak(Contact *contact, Pb__Lease *lease, char *progress, Pb__TaskResult *result)
{
    contact->spoke_at = units_now_ns();
    contact->speak_at =
        contact->spoke_at +
        (contact->lease_ns != 0 ? contact->lease_ns / HEARTBEATS_PER_LEASE : FIRST_HEARTBEAT_NS);
    contact->unanswered_since = contact->unanswered_since ?: contact->spoke_at;
    Pb__AgentStatus status = next_status(contact, lease);
    status.progress = progress;
    g_autoptr(GError) error = NULL;
    if (wire_link_post(contact->link, WIRE_ENVELOPE(AGENT_STATUS, agent_status, &status), &error) &&
        result != NULL) {
        wire_link_send(contact->link, WIRE_ENVELOPE(TASK_RESULT, task_result, result), &error);
    }
    if (error != NULL) {
        complain(contact, error);
    }
}

bool contact_is_connected(const Contact *contact)
{
    return contact->connection != 0;
}

bool contact_leave(Contact *contact, Pb__AgentStatus__Leaving how, Pb__Lease *lease, GError **error)
{
    if (contact->connection != 0 && contact->lease_ns != 0) {
        Pb__AgentStatus status = next_status(contact, lease);
        status.has_leaving = true;
        status.leaving = how;
        message_free(wire_link_call_within(
            contact->link, WIRE_ENVELOPE(AGENT_STATUS, agent_status, &status), FAREWELL_NS, NULL));
    }
    if (contact->complaint->len == 0) {
        g_string_printf(contact->complaint, "the controller at %s cannot be reached",
                        contact->setup->controller.endpoint);
    }
    return contact->was_connected ||
           error_set(error, ERROR_UNAVAILABLE, "%s", contact->complaint->str);
}
