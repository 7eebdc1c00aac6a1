#include "wire/connections.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text/units.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"

enum {
    OPTION_ZAP_ENFORCE_DOMAIN = 93, /* libzmq has it, but names it only in its draft API */
    KEY_BYTES = 32,
    FLOOD_BYTES = 1024,
    HANDSHAKE_FAILURES = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                         ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL,
};

/* The frames of a request. */
enum {
    ZAP_VERSION,
    ZAP_REQUEST_ID,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_ROUTING_ID,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FRAMES,
};

static const uint64_t REVOKED_GRACE_NS = 10 * NS_PER_SECOND;

/* What is known of one descriptor number, which connections use in turn. */
typedef struct {
    uint64_t closed_through; /* connections with serials up to this one have left it */
    bool has_copy;
    Fd copy;              /* outlasts ZeroMQ's own, to show which side hung up */
    WireKey key;          /* empty until its first message */
    uint64_t admitted_at; /* when that was last seen to hold */
} Slot;

struct Connections {
    zsock_t *router;
    zsock_t *monitor;
    zsock_t *zap;
    GMutex mutex;         /* guards `admitted` */
    GHashTable *admitted; /* keys as text */
    GArray *slots;
    uint64_t last_serial;
    uint16_t last_event;
    uint64_t keys_checked_at;
    WireCounts *counts;
};

static void slot_drop_copy(void *data)
{
    Slot *slot = data;
    if (slot->has_copy) {
        fd_close(&slot->copy);
        slot->has_copy = false;
    }
}

Connections *connections_new(zsock_t *router, WireCounts *counts, GError **error)
{
    zsock_t *zap = socket_new(ZMQ_REP);
    if (zmq_bind(zsock_resolve(zap), ZAP_ENDPOINT) != 0) {
        error_set(error, ERROR_FAILED, "this process already has a server");
        zsock_destroy(&zap);
        return NULL;
    }
    /* The router must ask, and fail its handshakes if no one answers. */
    const int enforce = 1;
    zsock_set_curve_server(router, 1);
    zsock_set_zap_domain(router, "perfctl");
    zmq_setsockopt(zsock_resolve(router), OPTION_ZAP_ENFORCE_DOMAIN, &enforce, sizeof enforce);
    Connections *connections = g_new0(Connections, 1);
    connections->router = router;
    connections->zap = zap;
    connections->counts = counts;
    g_mutex_init(&connections->mutex);
    connections->admitted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    connections->slots = g_array_new(FALSE, TRUE, sizeof(Slot));
    g_array_set_clear_func(connections->slots, slot_drop_copy);
    if (!socket_monitor(router, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED | HANDSHAKE_FAILURES,
                        &connections->monitor)) {
        g_error("cannot watch a socket: %s", zmq_strerror(errno));
    }
    return connections;
}

void connections_free(Connections *connections)
{
    zmq_socket_monitor(zsock_resolve(connections->router), NULL, 0);
    zsock_destroy(&connections->monitor);
    /* Closing would free the name only later, in the background. */
    zmq_unbind(zsock_resolve(connections->zap), ZAP_ENDPOINT);
    zsock_destroy(&connections->zap);
    g_hash_table_unref(connections->admitted);
    g_mutex_clear(&connections->mutex);
    g_array_unref(connections->slots);
    g_free(connections);
}

void connections_watch(const Connections *connections, zmq_pollitem_t *items)
{
    items[0] = (zmq_pollitem_t){.socket = zsock_resolve(connections->zap), .events = ZMQ_POLLIN};
    items[1] =
        (zmq_pollitem_t){.socket = zsock_resolve(connections->monitor), .events = ZMQ_POLLIN};
}

void connections_set_admitted(Connections *connections, const WireKey *key, bool admitted)
{
    g_mutex_lock(&connections->mutex);
    if (admitted) {
        g_hash_table_add(connections->admitted, g_strdup(key->text));
    } else {
        g_hash_table_remove(connections->admitted, key->text);
    }
    g_mutex_unlock(&connections->mutex);
}

bool connections_admits(Connections *connections, const WireKey *key)
{
    g_mutex_lock(&connections->mutex);
    const bool admitted = g_hash_table_contains(connections->admitted, key->text);
    g_mutex_unlock(&connections->mutex);
    return admitted;
}

/* ZeroMQ attaches the reply's user id to each of the peer's messages: the key, then the serial. */
static bool answer_request(Connections *connections, zmsg_t *request, uint64_t serial)
{
    zframe_t *frames[ZAP_FRAMES] = {zmsg_first(request)};
    for (size_t i = 1; i < MIN(zmsg_size(request), ZAP_FRAMES); i++) {
        frames[i] = zmsg_next(request);
    }
    WireKey key = {""};
    const bool admitted =
        frames[ZAP_KEY] != NULL && zframe_streq(frames[ZAP_MECHANISM], "CURVE") &&
        zframe_size(frames[ZAP_KEY]) == KEY_BYTES &&
        zmq_z85_encode(key.text, zframe_data(frames[ZAP_KEY]), KEY_BYTES) != NULL &&
        connections_admits(connections, &key);
    if (!admitted) {
        log_debug("refused the key %s", key.text);
    }
    g_autofree char *user = g_strdup_printf("%s%" PRIu64, key.text, serial);
    zsock_send(connections->zap, "sfsssz", "1.0", frames[ZAP_REQUEST_ID], admitted ? "200" : "400",
               "", admitted ? user : "");
    return admitted;
}

bool connections_recognize(zframe_t *body, WireKey *key, uint64_t *serial)
{
    const char *user = zframe_meta(body, "User-Id");
    if (user == NULL || strlen(user) <= WIRE_KEY_LENGTH) {
        return false;
    }
    g_strlcpy(key->text, user, sizeof key->text);
    *serial = g_ascii_strtoull(user + WIRE_KEY_LENGTH, NULL, 10);
    return true;
}

static Slot *slot_of(const Connections *connections, unsigned fd)
{
    if (fd >= connections->slots->len) {
        g_array_set_size(connections->slots, fd + 1);
    }
    return &g_array_index(connections->slots, Slot, fd);
}

static void note_arrival(Slot *slot, int fd)
{
    slot_drop_copy(slot);
    slot->key = (WireKey){""};
    slot->copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    slot->has_copy = slot->copy >= 0;
}

static bool peer_is_still_there(const Slot *slot)
{
    struct stat status;
    return slot->has_copy && fstat(slot->copy, &status) == 0 && S_ISSOCK(status.st_mode) &&
           poll(&(struct pollfd){slot->copy, POLLRDHUP, 0}, 1, 0) == 0;
}

/* ZeroMQ gives no reason for hanging up, but an oversized frame keeps coming. */
static void count_cut_off(WireCounts *counts, const Slot *slot)
{
    int unread = 0;
    ioctl(slot->copy, FIONREAD, &unread);
    counts->oversized += unread >= FLOOD_BYTES;
    counts->malformed += unread < FLOOD_BYTES;
}

static void note_departure(Connections *connections, Slot *slot)
{
    /* A failed handshake is reported just before its connection's end. */
    if ((connections->last_event & HANDSHAKE_FAILURES) == 0 && peer_is_still_there(slot)) {
        count_cut_off(connections->counts, slot);
    }
    slot->closed_through = connections->last_serial;
    slot_drop_copy(slot);
}

static void read_events(Connections *connections)
{
    for (zmsg_t *frames = NULL; (frames = socket_receive(connections->monitor)) != NULL;) {
        uint16_t event = 0;
        uint32_t fd = 0;
        const uint8_t *data = zframe_data(zmsg_first(frames));
        memcpy(&event, data, sizeof event);
        memcpy(&fd, data + sizeof event, sizeof fd);
        zmsg_destroy(&frames);
        if (event == ZMQ_EVENT_ACCEPTED) {
            note_arrival(slot_of(connections, fd), (int)fd);
        } else if (event == ZMQ_EVENT_DISCONNECTED) {
            note_departure(connections, slot_of(connections, fd));
        }
        connections->last_event = event;
    }
}

bool connections_is_open(Connections *connections, int fd, uint64_t serial)
{
    read_events(connections);
    return serial > slot_of(connections, (unsigned)fd)->closed_through;
}

void connections_note_sender(Connections *connections, const WireRoute *route)
{
    Slot *slot = slot_of(connections, (unsigned)route->fd);
    if (*slot->key.text == '\0' && route->serial > slot->closed_through) {
        slot->key = route->key;
        slot->admitted_at = units_now_ns();
    }
}

/* Hangs up on those whose key has not been admitted for a while, in which they can learn why. */
static void end_revoked(Connections *connections)
{
    const uint64_t now = units_now_ns();
    if (now - connections->keys_checked_at < NS_PER_SECOND) {
        return;
    }
    connections->keys_checked_at = now;
    for (guint fd = 0; fd < connections->slots->len; fd++) {
        Slot *slot = slot_of(connections, fd);
        if (!slot->has_copy || *slot->key.text == '\0' ||
            connections_admits(connections, &slot->key)) {
            slot->admitted_at = now;
        } else if (now - slot->admitted_at > REVOKED_GRACE_NS) {
            shutdown(slot->copy, SHUT_RDWR);
        }
    }
}

void connections_update(Connections *connections)
{
    read_events(connections);
    for (zmsg_t *request = NULL; (request = socket_receive(connections->zap)) != NULL;) {
        /* A connection's end is reported before its descriptor is free for another. So after the
         * events, the new serial is above that of all that have had the descriptor. */
        read_events(connections);
        connections->counts->refused_keys +=
            !answer_request(connections, request, ++connections->last_serial);
        zmsg_destroy(&request);
    }
    end_revoked(connections);
}
