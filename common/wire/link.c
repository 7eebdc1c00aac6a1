#include "wire/link.h"

#include "base/log.h"
#include "base/text/units.h"
#include "wire/endpoint.h"
#include "wire/socket.h"

enum {
    RECONNECT_FIRST_MS = 20,
    RECONNECT_MAX_MS = 5000,
    CONNECT_MS = 10000,     /* the kernel alone would wait up to a minute between its tries */
    REDIAL_FIRST_MS = 1000, /* after being turned away */
    REDIAL_MAX_MS = 8000,
    PATIENCE_MS = 200,
    /* A server that cannot decrypt our greeting just hangs up, as one that is dying does once. */
    HANG_UPS_OF_A_WRONG_KEY = 4,
    WATCHED_EVENTS = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                     ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                     ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL,
};

struct WireLink {
    WireAddress address;
    WireKeyPair keys;
    zsock_t *dealer; /* NULL from being turned away until `redial_at` */
    zsock_t *monitor;
    uint64_t redial_at;
    int redial_ms;
    bool refused;
    unsigned hang_ups;
    uint64_t connections;
    bool connected;
    uint64_t last_request;
    uint64_t last_doubtful; /* questions up to this one were asked on an earlier connection */
    uint64_t patience_due;
};

static void mark_down(WireLink *link)
{
    link->connected = false;
    link->last_doubtful = link->last_request;
}

static void hang_up(WireLink *link)
{
    if (link->dealer != NULL) {
        zmq_socket_monitor(zsock_resolve(link->dealer), NULL, 0);
    }
    zsock_destroy(&link->dealer);
    zsock_destroy(&link->monitor);
    mark_down(link);
    link->hang_ups = 0;
    link->redial_ms = CLAMP(2 * link->redial_ms, REDIAL_FIRST_MS, REDIAL_MAX_MS);
    link->redial_at = socket_deadline(link->redial_ms);
}

void wire_link_redial(WireLink *link)
{
    hang_up(link);
    link->redial_at = 0;
}

bool wire_link_is_refused(const WireLink *link)
{
    return link->refused;
}

static bool dial(WireLink *link, GError **error)
{
    link->dealer = socket_new_secure(ZMQ_DEALER, &link->keys);
    zsock_set_curve_serverkey(link->dealer, link->address.server_key.text);
    zsock_set_ipv6(link->dealer, endpoint_is_ipv6(link->address.endpoint));
    zsock_set_reconnect_ivl(link->dealer, RECONNECT_FIRST_MS);
    zsock_set_reconnect_ivl_max(link->dealer, RECONNECT_MAX_MS);
    zsock_set_connect_timeout(link->dealer, CONNECT_MS);
    if (!socket_monitor(link->dealer, WATCHED_EVENTS, &link->monitor) ||
        zmq_connect(zsock_resolve(link->dealer), link->address.endpoint) != 0) {
        error_set(error, ERROR_FAILED, "cannot dial %s: %s", link->address.endpoint,
                  zmq_strerror(errno));
        hang_up(link);
        return false;
    }
    return true;
}

WireLink *wire_link_open(const WireAddress *address, const WireKeyPair *keys, GError **error)
{
    g_autoptr(WireLink) link = g_new0(WireLink, 1);
    link->address = *address;
    link->keys = *keys;
    return endpoint_check(address->endpoint, ENDPOINT_TO_DIAL, error) && dial(link, error)
               ? g_steal_pointer(&link)
               : NULL;
}

void wire_link_free(WireLink *link)
{
    if (link != NULL) {
        hang_up(link);
        g_free(link);
    }
}

uint64_t wire_link_connection(const WireLink *link)
{
    return link->connected ? link->connections : 0;
}

static bool send_numbered(WireLink *link, const Pb__Envelope *envelope, uint64_t request,
                          GError **error)
{
    zframe_t *frame = socket_pack(envelope, request, error);
    if (frame == NULL) {
        return false;
    }
    const bool sent =
        link->dealer != NULL && TEMP_FAILURE_RETRY(zframe_send(&frame, link->dealer, 0)) == 0;
    zframe_destroy(&frame);
    return sent || error_set(error, ERROR_UNAVAILABLE,
                             "the controller at %s is not taking messages", link->address.endpoint);
}

bool wire_link_send(WireLink *link, const Pb__Envelope *envelope, GError **error)
{
    return send_numbered(link, envelope, 0, error);
}

bool wire_link_post(WireLink *link, const Pb__Envelope *question, GError **error)
{
    return send_numbered(link, question, ++link->last_request, error);
}

/* Returns why the link was turned away, or NULL. */
static const char *note_event(WireLink *link, uint16_t event)
{
    switch (event) {
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        link->connected = true;
        link->connections++;
        link->hang_ups = link->redial_ms = 0;
        link->refused = false;
        return NULL;
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        link->refused = true;
        return "refused our key, which is not enrolled there or was revoked";
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
        return "does not speak CURVE; check that the address is a controller's";
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
        return ++link->hang_ups < HANG_UPS_OF_A_WRONG_KEY
                   ? NULL
                   : "has another key than the one on file, or is no controller; check the address";
    default:
        mark_down(link);
        return NULL;
    }
}

/* libzmq never retries a refused key, and retries a wrong one at full speed, so we redial. */
static bool read_events(WireLink *link, GError **error)
{
    for (zmsg_t *frames = NULL; (frames = socket_receive(link->monitor)) != NULL;) {
        uint16_t event = 0;
        memcpy(&event, zframe_data(zmsg_first(frames)), sizeof event);
        zmsg_destroy(&frames);
        const char *problem = note_event(link, event);
        if (problem != NULL) {
            hang_up(link);
            return error_set(error, ERROR_FAILED, "the controller at %s %s", link->address.endpoint,
                             problem);
        }
    }
    return true;
}

/* A controller of another version sends nothing but refusals. */
static Pb__Envelope *read_envelope(WireLink *link)
{
    for (zmsg_t *frames = NULL; (frames = socket_receive(link->dealer)) != NULL;) {
        g_autoptr(Pb__Envelope) next =
            zmsg_size(frames) == 1 ? socket_unpack(zmsg_first(frames)) : NULL;
        zmsg_destroy(&frames);
        if (next != NULL && next->body_case != PB__ENVELOPE__BODY__NOT_SET) {
            return g_steal_pointer(&next);
        }
        log_warning("dropped a malformed message from the controller");
    }
    return NULL;
}

/* Returns false if the caller's wait ended first. */
static bool await_redial(const WireLink *link, struct pollfd *watched, size_t count,
                         uint64_t deadline)
{
    socket_wait(&(zmq_pollitem_t){.fd = -1}, 1, watched, count, MIN(deadline, link->redial_at));
    return units_now_ns() >= link->redial_at;
}

bool wire_link_receive(WireLink *link, struct pollfd *watched, size_t count, int timeout_ms,
                       Pb__Envelope **envelope, GError **error)
{
    *envelope = NULL;
    const uint64_t deadline = socket_deadline(timeout_ms);
    if (link->dealer == NULL) {
        if (!await_redial(link, watched, count, deadline)) {
            return true;
        }
        if (!dial(link, error)) {
            return false;
        }
    }
    const uint64_t connection = wire_link_connection(link);
    const zmq_pollitem_t own[] = {
        {.socket = zsock_resolve(link->dealer), .events = ZMQ_POLLIN},
        {.socket = zsock_resolve(link->monitor), .events = ZMQ_POLLIN},
    };
    for (bool go_on = true;
         go_on && *envelope == NULL && connection == wire_link_connection(link);) {
        go_on = socket_wait(own, G_N_ELEMENTS(own), watched, count, deadline);
        /* In this order, a peer's last words are read before its leaving is reported. */
        if (!read_events(link, error)) {
            return false;
        }
        *envelope = read_envelope(link);
    }
    return true;
}

static bool receive_patiently(WireLink *link, const WirePatience *patience, Pb__Envelope **envelope,
                              GError **error)
{
    if (units_now_ns() >= link->patience_due) {
        link->patience_due = socket_deadline(PATIENCE_MS);
        if (!patience->keep_waiting(patience->data)) {
            return error_set(error, ERROR_UNAVAILABLE, "the controller at %s %s",
                             link->address.endpoint,
                             link->connected ? "has not answered" : "cannot be reached");
        }
    }
    const uint64_t left = link->patience_due - MIN(units_now_ns(), link->patience_due);
    return wire_link_receive(link, NULL, 0, (int)(left / NS_PER_MS) + 1, envelope, error);
}

/* Nothing is queued while the link is down, so a question that was given up is not asked later. */
uint64_t wire_link_ask(WireLink *link, const Pb__Envelope *question, const WirePatience *patience,
                       GError **error)
{
    if (link->dealer != NULL && !read_events(link, error)) {
        return 0;
    }
    while (!link->connected) {
        g_autoptr(Pb__Envelope) unasked = NULL;
        if (!receive_patiently(link, patience, &unasked, error)) {
            return 0;
        }
    }
    return send_numbered(link, question, link->last_request + 1, error) ? ++link->last_request : 0;
}

bool wire_link_await(WireLink *link, uint64_t request, const WirePatience *patience,
                     Pb__Envelope **answer, GError **error)
{
    *answer = NULL;
    for (;;) {
        g_autoptr(Pb__Envelope) next = NULL;
        if (!receive_patiently(link, patience, &next, error)) {
            return false;
        }
        if (next == NULL ? request <= link->last_doubtful : next->request > request) {
            return true;
        }
        if (next != NULL && next->request == request) {
            if (next->body_case == PB__ENVELOPE__BODY_REFUSAL) {
                return refusal_to_error(next->refusal, error);
            }
            *answer = g_steal_pointer(&next);
            return true;
        }
    }
}

Pb__Envelope *wire_link_call(WireLink *link, const Pb__Envelope *question,
                             const WirePatience *patience, GError **error)
{
    link->patience_due = socket_deadline(PATIENCE_MS);
    Pb__Envelope *answer = NULL;
    while (answer == NULL) {
        const uint64_t request = wire_link_ask(link, question, patience, error);
        if (request == 0 || !wire_link_await(link, request, patience, &answer, error)) {
            return NULL;
        }
    }
    return answer;
}

static bool is_before(void *deadline_ns)
{
    return units_now_ns() < *(const uint64_t *)deadline_ns;
}

Pb__Envelope *wire_link_call_within(WireLink *link, const Pb__Envelope *question, uint64_t ns,
                                    GError **error)
{
    uint64_t deadline_ns = units_now_ns() + ns;
    return wire_link_call(link, question, &(WirePatience){is_before, &deadline_ns}, error);
}
