#include "agent/courier.h"

#include "base/log.h"
#include "base/text/units.h"
#include "run/host_lock.h"
#include "wire/transfer.h"

#include <stdatomic.h>

/* The longest that the host is held at a stretch, which bounds what a frozen controller costs. */
#define TURN_NS (30 * NS_PER_SECOND)
#define HASTY_TURN_NS NS_PER_SECOND

enum {
    FULL_DISK_PAUSE_MS = 2000,
};

typedef bool (*Move)(WireLink *, BlobStore *, const char *, const WirePatience *, GError **);

struct Courier {
    BlobStore *blobs;
    BlobStore *controller_blobs;
    WireLink *link;
    void (*say)(const char *text, void *data);
    void *say_data;
    atomic_bool should_redial;
    bool waits_for_room;
};

/* One stretch of holding the host. */
typedef struct {
    const Courier *courier;
    int cancel_fd;
    uint64_t ends_at;
    bool is_over;
} HostTurn;

Courier *courier_new(const AgentSetup *setup, WireLink *link,
                     void (*say)(const char *text, void *data), void *data)
{
    return arena_value(setup->arena, Courier,
                       {setup->blobs, setup->controller_blobs, link, say, .say_data = data});
}

void courier_redial(Courier *courier)
{
    courier->should_redial = true;
}

static bool turn_goes_on(void *data)
{
    HostTurn *turn = data;
    turn->is_over = fd_is_readable(turn->cancel_fd) ||
                    wire_link_connection(turn->courier->link) == 0 ||
                    turn->courier->should_redial || units_now_ns() >= turn->ends_at;
    return !turn->is_over;
}

/* Being turned away is waited out too. The agent's other link reports it. */
static bool await_controller(Courier *courier, int cancel_fd, GError **error)
{
    struct pollfd cancel = {.fd = cancel_fd, .events = POLLIN};
    int timeout_ms = courier->waits_for_room ? FULL_DISK_PAUSE_MS : 0;
    do {
        if (atomic_exchange(&courier->should_redial, false)) {
            wire_link_redial(courier->link);
        }
        g_autoptr(Pb__Envelope) stale = NULL;
        wire_link_receive(courier->link, &cancel, 1, timeout_ms, &stale, NULL);
        if (cancel.revents != 0) {
            return error_set(error, ERROR_CANCELED, "canceled during a transfer");
        }
        timeout_ms = -1;
    } while (wire_link_connection(courier->link) == 0);
    return true;
}

/* A home holds a blob once for its controller and its agents, and the transfer then has nothing to
 * send. Checking drops a damaged blob, which would otherwise be linked again and again. */
static bool move_one(const Courier *courier, Move move, const char *blob,
                     const WirePatience *patience, GError **error)
{
    BlobStore *nearby = courier->controller_blobs;
    if (nearby != NULL && move == wire_upload) {
        blob_store_link(nearby, courier->blobs, blob);
    } else if (nearby != NULL && blob_store_check(nearby, blob, NULL)) {
        blob_store_link(courier->blobs, nearby, blob);
    }
    return move(courier->link, courier->blobs, blob, patience, error);
}

/* Moves the blobs from `*next` on until the turn is over, which is no failure. */
static bool take_turn(Courier *courier, Move move, const GPtrArray *blobs, unsigned *next,
                      int cancel_fd, GError **error)
{
    g_autoptr(HostLock) lock = host_lock_take(HOST_LOCK_SHARED, cancel_fd, error);
    if (lock == NULL) {
        return false;
    }
    HostTurn turn = {courier, cancel_fd, units_now_ns() + TURN_NS, false};
    const WirePatience patience = {turn_goes_on, &turn};
    g_autoptr(GError) cause = NULL;
    while (*next < blobs->len && move_one(courier, move, blobs->pdata[*next], &patience, &cause)) {
        ++*next;
    }
    if (cause != NULL && move == wire_download && !turn.is_over &&
        wire_is_missing(courier->link, blobs->pdata[*next], &patience)) {
        return error_set(error, ERROR_FAILED, "%s", cause->message); /* waiting would not help */
    }
    const bool lacks_room =
        cause != NULL && move == wire_upload && error_kind(cause) == ERROR_NO_SPACE;
    if (lacks_room && !courier->waits_for_room) {
        log_warning("waiting for room %s", cause->message);
        courier->say("waiting for room on the controller's disk", courier->say_data);
    }
    courier->waits_for_room = lacks_room;
    if (cause != NULL && !lacks_room && !turn.is_over && wire_link_connection(courier->link) != 0) {
        return error_pass_on(error, &cause);
    }
    return true;
}

static bool move_all(Courier *courier, Move move, const GPtrArray *blobs, int cancel_fd,
                     GError **error)
{
    courier->waits_for_room = false;
    for (unsigned next = 0; next < blobs->len;) {
        if (!await_controller(courier, cancel_fd, error) ||
            !take_turn(courier, move, blobs, &next, cancel_fd, error)) {
            return false;
        }
    }
    return true;
}

bool courier_fetch(Courier *courier, const GPtrArray *blobs, int cancel_fd, GError **error)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (unsigned i = 0; i < blobs->len; i++) {
        if (!blob_store_has(courier->blobs, blobs->pdata[i])) {
            g_ptr_array_add(missing, blobs->pdata[i]);
        }
    }
    return move_all(courier, wire_download, missing, cancel_fd, error);
}

bool courier_deliver(Courier *courier, const GPtrArray *blobs, int cancel_fd, GError **error)
{
    return move_all(courier, wire_upload, blobs, cancel_fd, error);
}

bool courier_deliver_in_haste(Courier *courier, const char *blob)
{
    g_autoptr(HostLock) lock = host_lock_try(HOST_LOCK_SHARED, NULL);
    HostTurn turn = {courier, -1, units_now_ns() + HASTY_TURN_NS, false};
    return lock != NULL && wire_upload(courier->link, courier->blobs, blob,
                                       &(WirePatience){turn_goes_on, &turn}, NULL);
}
