#include "wire/server.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text/units.h"
#include "wire/connections.h"
#include "wire/endpoint.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

enum {
    LINGER_MS = 500,
    PREDECESSOR_WAIT_MS = 200,
};

typedef struct {
    WireRoute route;
    zframe_t *body;
} Outgoing;

struct WireServer {
    WireAddress address;
    zsock_t *router;
    Connections *connections;
    GArray *path_locks; /* Fd */
    WireCounts counts;
    GThread *_Atomic owner; /* the thread that waits, and alone touches the sockets */
    GAsyncQueue *outbox;    /* Outgoing, from other threads, */
    Fd outbox_filled;       /* which then signal this */
};

void wire_message_free(WireMessage *message)
{
    if (message != NULL) {
        message_free(message->envelope);
        g_free(message);
    }
}

/* Each peer takes a descriptor, and running out makes libzmq spin. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Binding would silently take the path from a live server. */
static bool lock_path(WireServer *server, const char *endpoint, GError **error)
{
    g_autofree char *path = g_strconcat(endpoint + strlen("ipc://"), ".lock", NULL);
    const Fd lock = files_lock(path, PREDECESSOR_WAIT_MS, error);
    g_array_append_val(server->path_locks, lock);
    return lock >= 0 || error_prefix(error, "cannot listen on %s: ", endpoint);
}

char *wire_server_listen(WireServer *server, const char *endpoint, GError **error)
{
    g_autofree char *resolved = endpoint_check(endpoint, ENDPOINT_TO_LISTEN, error)
                                    ? endpoint_resolve(endpoint, error)
                                    : NULL;
    const bool is_path = g_str_has_prefix(endpoint, "ipc://");
    if (resolved == NULL || (is_path && !lock_path(server, endpoint, error))) {
        return NULL;
    }
    if (!is_path) {
        raise_descriptor_limit();
    }
    zsock_set_ipv6(server->router, endpoint_is_ipv6(endpoint));
    void *router = zsock_resolve(server->router);
    char bound[sizeof server->address.endpoint];
    size_t size = sizeof bound;
    if (zmq_bind(router, resolved) != 0 ||
        zmq_getsockopt(router, ZMQ_LAST_ENDPOINT, bound, &size) != 0) {
        error_set(error, errno == EADDRINUSE ? ERROR_UNAVAILABLE : ERROR_FAILED,
                  "cannot listen on %s: %s", endpoint, zmq_strerror(errno));
        return NULL;
    }
    return g_strdup(bound);
}

WireServer *wire_server_open(const char *endpoint, const WireKeyPair *keys, GError **error)
{
    g_autoptr(WireServer) server = g_new0(WireServer, 1);
    server->address.server_key = keys->public_key;
    server->path_locks = g_array_new(FALSE, FALSE, sizeof(Fd));
    g_array_set_clear_func(server->path_locks, (GDestroyNotify)fd_close);
    server->outbox = g_async_queue_new();
    server->router = socket_new_secure(ZMQ_ROUTER, keys);
    zsock_set_router_mandatory(server->router, 1);
    zsock_set_backlog(server->router, SOMAXCONN); /* a whole fleet dials at once after a restart */
    zsock_set_linger(server->router, LINGER_MS);
    server->outbox_filled = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (server->outbox_filled < 0) {
        error_set_errno(error, "cannot listen on %s", endpoint);
        return NULL;
    }
    server->connections = connections_new(server->router, &server->counts, error);
    g_autofree char *bound =
        server->connections != NULL ? wire_server_listen(server, endpoint, error) : NULL;
    if (bound == NULL) {
        return NULL;
    }
    g_strlcpy(server->address.endpoint, bound, sizeof server->address.endpoint);
    return g_steal_pointer(&server);
}

/* Takes `body`. */
static bool send_now(WireServer *server, const WireRoute *route, zframe_t *body)
{
    const bool sent = connections_is_open(server->connections, route->fd, route->serial) &&
                      TEMP_FAILURE_RETRY(zmq_send(zsock_resolve(server->router), route->id,
                                                  route->id_length, ZMQ_SNDMORE)) >= 0 &&
                      TEMP_FAILURE_RETRY(zframe_send(&body, server->router, 0)) == 0;
    zframe_destroy(&body);
    return sent;
}

static void flush_outbox(WireServer *server)
{
    eventfd_t signals = 0;
    eventfd_read(server->outbox_filled, &signals);
    for (Outgoing *next = NULL; (next = g_async_queue_try_pop(server->outbox)) != NULL;) {
        send_now(server, &next->route, next->body);
        g_free(next);
    }
}

void wire_server_free(WireServer *server)
{
    if (server == NULL) {
        return;
    }
    flush_outbox(server);
    g_clear_pointer(&server->connections, connections_free);
    zsock_destroy(&server->router);
    g_async_queue_unref(server->outbox);
    fd_close(&server->outbox_filled);
    g_array_unref(server->path_locks);
    g_free(server);
}

const WireAddress *wire_server_address(const WireServer *server)
{
    return &server->address;
}

void wire_server_admit(WireServer *server, const WireKey *key)
{
    connections_set_admitted(server->connections, key, true);
}

void wire_server_revoke(WireServer *server, const WireKey *key)
{
    connections_set_admitted(server->connections, key, false);
}

WireCounts wire_server_counts(const WireServer *server)
{
    return server->counts;
}

/* Takes `body`. */
static bool send_from_any_thread(WireServer *server, const WireRoute *route, zframe_t *body)
{
    if (server->owner == g_thread_self()) {
        return send_now(server, route, body);
    }
    g_async_queue_push(server->outbox, g_memdup2(&(Outgoing){*route, body}, sizeof(Outgoing)));
    eventfd_write(server->outbox_filled, 1);
    return true;
}

bool wire_server_refuse(WireServer *server, const WireRoute *route, uint64_t request,
                        const GError *reason)
{
    Pb__Refusal refusal = refusal_from_error(reason);
    return send_from_any_thread(
        server, route, socket_pack(WIRE_ENVELOPE(REFUSAL, refusal, &refusal), request, NULL));
}

bool wire_server_send(WireServer *server, const WireRoute *route, uint64_t request,
                      const Pb__Envelope *envelope)
{
    if (!connections_admits(server->connections, &route->key)) {
        return false;
    }
    g_autoptr(GError) error = NULL;
    zframe_t *body = socket_pack(envelope, request, &error);
    if (body == NULL) {
        g_prefix_error(&error, "the controller cannot answer: ");
        wire_server_refuse(server, route, request, error);
        return false;
    }
    return send_from_any_thread(server, route, body);
}

/* Routing ids are the peer's to choose. Only the key on the body's frame is authenticated. */
static WireMessage *parse_frames(zmsg_t *frames)
{
    zframe_t *id = zmsg_first(frames);
    zframe_t *body = zmsg_last(frames);
    /* What ZMQ_SRCFD reads. It is promised for TCP alone; every local session relies on it for IPC.
     */
    const char *fd = zframe_meta(body, "__fd");
    WireMessage message = {0};
    WireRoute *route = &message.route;
    if (zmsg_size(frames) != 2 || zframe_size(id) > sizeof route->id || fd == NULL ||
        !connections_recognize(body, &route->key, &route->serial)) {
        return NULL;
    }
    message.envelope = socket_unpack(body);
    if (message.envelope == NULL) {
        return NULL;
    }
    route->id_length = (uint8_t)zframe_size(id);
    memcpy(route->id, zframe_data(id), route->id_length);
    route->fd = (int)g_ascii_strtoll(fd, NULL, 10);
    return g_memdup2(&message, sizeof message);
}

/* Refuses a message that the controller should not see. */
static bool screen(WireServer *server, const WireMessage *message)
{
    const Pb__Envelope *envelope = message->envelope;
    g_autoptr(GError) problem = NULL;
    if (!connections_admits(server->connections, &message->route.key)) {
        server->counts.refused_keys++;
        error_set(&problem, ERROR_FAILED, WIRE_REVOKED);
    } else if (envelope->version != WIRE_VERSION) {
        error_set(&problem, ERROR_VERSION, "the controller (%s) speaks protocol %d, not %u; %s",
                  PERFCTL_VERSION, WIRE_VERSION, envelope->version,
                  envelope->version > WIRE_VERSION
                      ? "upgrade the controller first, and restart it"
                      : "upgrade perfctl and perf-agent on this host to the controller's version, "
                        "and start them again");
    } else if (envelope->body_case == PB__ENVELOPE__BODY__NOT_SET) {
        error_set(&problem, ERROR_FAILED, "the controller does not know this message");
    }
    if (problem != NULL) {
        wire_server_refuse(server, &message->route, envelope->request, problem);
    }
    return problem == NULL;
}

static WireMessage *receive(WireServer *server)
{
    g_autoptr(zmsg_t) frames = socket_receive(server->router);
    if (frames == NULL) {
        return NULL;
    }
    g_autoptr(WireMessage) message = parse_frames(frames);
    if (message == NULL) {
        const size_t size = zmsg_content_size(frames) - zframe_size(zmsg_first(frames));
        server->counts.oversized += size > WIRE_MAX_MESSAGE;
        server->counts.malformed += size <= WIRE_MAX_MESSAGE;
        log_debug("dropped a message of %zu bytes", size);
        return NULL;
    }
    connections_note_sender(server->connections, &message->route);
    return screen(server, message) ? g_steal_pointer(&message) : NULL;
}

WireMessage *wire_server_wait(WireServer *server, struct pollfd *watched, size_t count,
                              int timeout_ms)
{
    server->owner = g_thread_self();
    const uint64_t deadline = socket_deadline(timeout_ms);
    zmq_pollitem_t own[4] = {
        {.socket = zsock_resolve(server->router), .events = ZMQ_POLLIN},
        {.fd = server->outbox_filled, .events = ZMQ_POLLIN},
    };
    connections_watch(server->connections, &own[2]);
    for (;;) {
        const bool go_on = socket_wait(own, G_N_ELEMENTS(own), watched, count, deadline);
        connections_update(server->connections);
        flush_outbox(server);
        WireMessage *message = receive(server);
        if (message != NULL || !go_on || units_now_ns() >= deadline) {
            return message;
        }
    }
}
