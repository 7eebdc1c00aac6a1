#include "wire/connections.h"

#include "base/files.h"
#include "base/text/units.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    FLOOD_BYTES = 1024,
    HANDSHAKE_FAILURES = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                         ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL,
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
    GArray *slots;
    uint64_t last_serial;
    uint16_t last_event;
    uint64_t keys_checked_at;
    WireCounts cut_offs;
};

static void slot_drop_copy(void *data)
{
    Slot *slot = data;
    if (slot->has_copy) {
        fd_close(&slot->copy);
        slot->has_copy = false;
    }
}

Connections *connections_new(zsock_t *router)
{
    static unsigned servers;
    g_autofree char *events = g_strdup_printf("inproc://server-events-%u", servers++);
    Connections *connections = g_new0(Connections, 1);
    connections->router = router;
    connections->slots = g_array_new(FALSE, TRUE, sizeof(Slot));
    g_array_set_clear_func(connections->slots, slot_drop_copy);
    connections->monitor = socket_new(ZMQ_PAIR);
    zsock_set_rcvhwm(connections->monitor, 0); /* a full queue of events would stall every socket */
    if (zmq_socket_monitor(zsock_resolve(router), events,
                           ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED | HANDSHAKE_FAILURES) != 0 ||
        zmq_connect(zsock_resolve(connections->monitor), events) != 0) {
        g_error("cannot watch a socket: %s", zmq_strerror(errno));
    }
    return connections;
}

void connections_free(Connections *connections)
{
    zmq_socket_monitor(zsock_resolve(connections->router), NULL, 0);
    zsock_destroy(&connections->monitor);
    g_array_unref(connections->slots);
    g_free(connections);
}

void *connections_socket(const Connections *connections)
{
    return zsock_resolve(connections->monitor);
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
        count_cut_off(&connections->cut_offs, slot);
    }
    slot->closed_through = connections->last_serial;
    slot_drop_copy(slot);
}

void connections_update(Connections *connections)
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

/* A connection's end is reported before its descriptor is free for another. So after an update,
 * the new serial is above that of all that have had the descriptor. */
uint64_t connections_next_serial(Connections *connections)
{
    connections_update(connections);
    return ++connections->last_serial;
}

bool connections_is_open(Connections *connections, int fd, uint64_t serial)
{
    connections_update(connections);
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

void connections_end_revoked(Connections *connections,
                             bool (*is_admitted)(void *data, const WireKey *key), void *data)
{
    const uint64_t now = units_now_ns();
    if (now - connections->keys_checked_at < NS_PER_SECOND) {
        return;
    }
    connections->keys_checked_at = now;
    for (guint fd = 0; fd < connections->slots->len; fd++) {
        Slot *slot = slot_of(connections, fd);
        if (!slot->has_copy || *slot->key.text == '\0' || is_admitted(data, &slot->key)) {
            slot->admitted_at = now;
        } else if (now - slot->admitted_at > REVOKED_GRACE_NS) {
            shutdown(slot->copy, SHUT_RDWR);
        }
    }
}

void connections_count_cut_offs(const Connections *connections, WireCounts *counts)
{
    counts->malformed += connections->cut_offs.malformed;
    counts->oversized += connections->cut_offs.oversized;
}
