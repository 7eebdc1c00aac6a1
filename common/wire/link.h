/* The dialing end of a link. It connects, and reconnects, in the background. One thread at a time
 * uses a link; a process may open several with one key. */
#pragma once

#include "wire/keys.h"
#include "wire/message.h"

#include <poll.h>

typedef struct WireLink WireLink;

/* Succeeds whether or not a controller is listening yet. */
WireLink *wire_link_open(const WireAddress *address, const WireKeyPair *keys, GError **error);
void wire_link_free(WireLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WireLink, wire_link_free)

/* 0 while the link is down, otherwise a number that grows with each new connection, as of the last
 * receive or call. What was sent under another number may be lost. */
uint64_t wire_link_connection(const WireLink *link);

/* Whether the controller refused our key when it was last reached. */
bool wire_link_is_refused(const WireLink *link);

/* Drops the connection and all that is queued on it. The next receive or call makes a new one. */
void wire_link_redial(WireLink *link);

/* Queues a message that expects no numbered answer. A full queue is ERROR_UNAVAILABLE. */
bool wire_link_send(WireLink *link, const Pb__Envelope *envelope, GError **error);

/* As wire_link_send, but numbered. Its answer arrives as any other message does. */
bool wire_link_post(WireLink *link, const Pb__Envelope *question, GError **error);

/* Sets `*envelope` to the next message, or to NULL once one of `watched` is ready, the connection
 * changes, a signal arrives, or `timeout_ms` has passed (never, if negative). Every `revents` is
 * set as by poll(). Fails, each with its own message, if the controller refuses our key, or has
 * another key than the address says; the link then keeps trying. */
bool wire_link_receive(WireLink *link, struct pollfd *watched, size_t count, int timeout_ms,
                       Pb__Envelope **envelope, GError **error);

/* Asked every 200 ms during a call or transfer. Saying no ends it with ERROR_UNAVAILABLE. */
typedef struct {
    bool (*keep_waiting)(void *data);
    void *data;
} WirePatience;

/* Asks, and returns the answer; a refusal becomes an error. The question is sent again after a
 * reconnection, so it must be safe to repeat. Other messages that arrive meanwhile are dropped. */
Pb__Envelope *wire_link_call(WireLink *link, const Pb__Envelope *question,
                             const WirePatience *patience, GError **error);

/* The same, with patience for that long. */
Pb__Envelope *wire_link_call_within(WireLink *link, const Pb__Envelope *question, uint64_t ns,
                                    GError **error);

/* The two halves of a call, for keeping several questions in flight. Asking returns the question's
 * number, or 0 on failure. Answers come in the order asked, and awaiting one drops earlier ones.
 * If the question may be lost, `*answer` is set to NULL, and the caller asks again. */
uint64_t wire_link_ask(WireLink *link, const Pb__Envelope *question, const WirePatience *patience,
                       GError **error);
bool wire_link_await(WireLink *link, uint64_t request, const WirePatience *patience,
                     Pb__Envelope **answer, GError **error);
