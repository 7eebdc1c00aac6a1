/* What both ends of a link do with their sockets. Private to this library. */
#pragma once

#include "wire/keys.h"
#include "wire/message.h"

#include <czmq.h>
#include <poll.h>

enum {
    WIRE_CHUNK_BYTES = 256 * 1024, /* of a blob, in one message */
};

static inline void socket_frame_free(zframe_t *frame)
{
    zframe_destroy(&frame);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zframe_t, socket_frame_free)

static inline void socket_frames_free(zmsg_t *frames)
{
    zmsg_destroy(&frames);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zmsg_t, socket_frames_free)

/* A socket that never blocks. */
zsock_t *socket_new(int type);

/* As socket_new, with our keys and the limits of a link. */
zsock_t *socket_new_secure(int type, const WireKeyPair *keys);

/* Makes `*monitor` a new socket that gets those of the other's `events`, or fails with errno set.
 */
bool socket_monitor(zsock_t *socket, int events, zsock_t **monitor);

/* The next message; NULL if none is waiting. */
zmsg_t *socket_receive(zsock_t *socket);

/* Waits for input on `own` or events on `watched`, whose `revents` it sets, until `deadline_ns`.
 * Returns true if only `own` ended the wait. */
bool socket_wait(const zmq_pollitem_t *own, size_t own_count, struct pollfd *watched, size_t count,
                 uint64_t deadline_ns);

/* When a time-out ends; UINT64_MAX if it is negative. */
uint64_t socket_deadline(int timeout_ms);

/* The envelope, with our version and `request`. NULL if it is too large. */
zframe_t *socket_pack(const Pb__Envelope *envelope, uint64_t request, GError **error);

/* NULL if the frame is too large or malformed. An envelope of another version has no body,
 * unless that is a refusal. */
Pb__Envelope *socket_unpack(zframe_t *frame);
