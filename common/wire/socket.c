#include "wire/socket.h"

#include "base/text/units.h"
#include "blob/store.h"

#include <malloc.h>
#include <stdatomic.h>

enum {
    HEAP_BLOCK_BYTES = 4 << 20,
    QUEUE_MESSAGES = 256,
    KEEPALIVE_SECONDS = 30,
    KEEPALIVE_PROBES = 3,
};

static void *start_czmq(void *data)
{
    /* Otherwise every chunk's buffers are given back to the kernel, and faulted in again. */
    mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BLOCK_BYTES);
    zsys_handler_set(NULL); /* or it takes SIGINT and SIGTERM */
    zsys_init();
    zsys_set_logstream(stderr);
    return data;
}

zsock_t *socket_new(int type)
{
    static GOnce started = G_ONCE_INIT;
    g_once(&started, start_czmq, NULL);
    zsock_t *socket = zsock_new(type);
    zsock_set_sndtimeo(socket, 0);
    zsock_set_rcvtimeo(socket, 0);
    return socket;
}

/* ZMTP's own heartbeats stay off: with a full queue they can abort the process. */
zsock_t *socket_new_secure(int type, const WireKeyPair *keys)
{
    zsock_t *socket = socket_new(type);
    zsock_set_curve_publickey(socket, keys->public_key.text);
    zsock_set_curve_secretkey(socket, keys->secret_key.text);
    /* Past this, ZeroMQ hangs up without a word. Short of it, the link survives. */
    zsock_set_maxmsgsize(socket, 2 * WIRE_MAX_MESSAGE);
    zsock_set_sndhwm(socket, QUEUE_MESSAGES);
    zsock_set_rcvhwm(socket, QUEUE_MESSAGES);
    zsock_set_tcp_keepalive(socket, 1);
    zsock_set_tcp_keepalive_idle(socket, KEEPALIVE_SECONDS);
    zsock_set_tcp_keepalive_intvl(socket, KEEPALIVE_SECONDS);
    zsock_set_tcp_keepalive_cnt(socket, KEEPALIVE_PROBES);
    return socket;
}

bool socket_monitor(zsock_t *socket, int events, zsock_t **monitor)
{
    static atomic_uint monitors;
    g_autofree char *endpoint = g_strdup_printf("inproc://events-%u", monitors++);
    *monitor = socket_new(ZMQ_PAIR);
    zsock_set_rcvhwm(*monitor, 0); /* a full queue of events would stall every socket */
    return zmq_socket_monitor(zsock_resolve(socket), endpoint, events) == 0 &&
           zmq_connect(zsock_resolve(*monitor), endpoint) == 0;
}

zmsg_t *socket_receive(zsock_t *socket)
{
    return (zsock_events(socket) & ZMQ_POLLIN) != 0 ? zmsg_recv(socket) : NULL;
}

uint64_t socket_deadline(int timeout_ms)
{
    return timeout_ms < 0 ? UINT64_MAX : units_now_ns() + (uint64_t)timeout_ms * NS_PER_MS;
}

static long milliseconds_until(uint64_t deadline_ns)
{
    const uint64_t now = units_now_ns();
    if (deadline_ns == UINT64_MAX) {
        return -1;
    }
    return deadline_ns > now ? (long)((deadline_ns - now + NS_PER_MS - 1) / NS_PER_MS) : 0;
}

bool socket_wait(const zmq_pollitem_t *own, size_t own_count, struct pollfd *watched, size_t count,
                 uint64_t deadline_ns)
{
    g_autofree zmq_pollitem_t *items = g_new0(zmq_pollitem_t, own_count + count);
    memcpy(items, own, own_count * sizeof *own);
    for (size_t i = 0; i < count; i++) {
        items[own_count + i].fd = watched[i].fd;
        items[own_count + i].events = (short)(((watched[i].events & POLLIN) ? ZMQ_POLLIN : 0) |
                                              ((watched[i].events & POLLOUT) ? ZMQ_POLLOUT : 0));
        watched[i].revents = 0;
    }
    const int ready = zmq_poll(items, (int)(own_count + count), milliseconds_until(deadline_ns));
    /* zmq_poll folds a hang-up into an error, so the kernel is asked again. */
    return ready > 0 && (count == 0 || poll(watched, count, 0) == 0);
}

zframe_t *socket_pack(const Pb__Envelope *envelope, uint64_t request, GError **error)
{
    Pb__Envelope stamped = *envelope;
    stamped.version = WIRE_VERSION;
    stamped.request = request;
    const size_t length = pb__envelope__get_packed_size(&stamped);
    if (length > WIRE_MAX_MESSAGE) {
        error_set(error, ERROR_INPUT, "a message of %s is larger than the limit of %s",
                  units_bytes(length).text, units_bytes(WIRE_MAX_MESSAGE).text);
        return NULL;
    }
    zframe_t *frame = zframe_new(NULL, length);
    pb__envelope__pack(&stamped, zframe_data(frame));
    return frame;
}

static bool is_text(const char *text)
{
    return text == NULL || g_utf8_validate(text, -1, NULL);
}

static bool body_is_valid(const Pb__Envelope *envelope)
{
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_BLOB_QUERY:
        return blob_name_is_valid(envelope->blob_query->blob);
    case PB__ENVELOPE__BODY_BLOB_STATE:
        return blob_name_is_valid(envelope->blob_state->blob);
    case PB__ENVELOPE__BODY_BLOB_READ:
        return blob_name_is_valid(envelope->blob_read->blob);
    case PB__ENVELOPE__BODY_BLOB_CHUNK:
        return blob_name_is_valid(envelope->blob_chunk->blob);
    case PB__ENVELOPE__BODY_AGENT_STATUS:
        return is_text(envelope->agent_status->version) && is_text(envelope->agent_status->host) &&
               is_text(envelope->agent_status->architecture) &&
               is_text(envelope->agent_status->progress);
    default:
        return true;
    }
}

static Pb__Envelope *unpack_other_version(zframe_t *frame)
{
    Pb__EnvelopeHead *head =
        message_unpack(&pb__envelope_head__descriptor, zframe_data(frame), zframe_size(frame));
    Pb__Envelope empty = PB__ENVELOPE__INIT;
    empty.version = head != NULL ? head->version : WIRE_VERSION;
    empty.request = head != NULL ? head->request : 0;
    message_free(head);
    return empty.version != WIRE_VERSION ? message_copy(&empty.base) : NULL;
}

Pb__Envelope *socket_unpack(zframe_t *frame)
{
    if (zframe_size(frame) > WIRE_MAX_MESSAGE) {
        return NULL;
    }
    g_autoptr(Pb__Envelope) envelope =
        message_unpack(&pb__envelope__descriptor, zframe_data(frame), zframe_size(frame));
    if (envelope == NULL ||
        (envelope->version != WIRE_VERSION && envelope->body_case != PB__ENVELOPE__BODY_REFUSAL)) {
        return unpack_other_version(frame);
    }
    return body_is_valid(envelope) ? g_steal_pointer(&envelope) : NULL;
}
