/* The controller's socket loop. It routes each message by its sender's key, and leaves all SQL,
 * git, compression and rendering to other threads. */
#pragma once

#include "dispatch/fleet/lease.h"
#include "store/fleet/peers.h"
#include "web/dashboard.h"
#include "wire/server.h"

typedef struct Controller Controller;

typedef struct {
    const char *folder; /* for blobs and sessions' data */
    const char *database_url;
    const char *database_id; /* tells clients which database this is, without its password */
    WireServer *server;
    WireKey owner; /* the key of the controller's own account */

    /* Where other hosts dial it. If this is set, it never idles out, and when it stops it leaves
     * sessions running rather than pausing them. */
    const char *endpoint;

    Timeouts timeouts;

    int stop_fd;      /* readable: act as on `perfctl shutdown` */
    uint64_t idle_ns; /* with no client and no running session for this long, it leaves */

    /* Called about once a second. True: shut down, if no session has anything left to do. */
    bool (*supervise)(void *data);
    void *data;
} ControllerOptions;

/* Borrows all that the options point to. */
Controller *controller_new(const ControllerOptions *options, GError **error);
void controller_free(Controller *controller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Controller, controller_free)

Dashboard *controller_dashboard(const Controller *controller);

/* Admits an agent with no token. Call it before controller_run. */
bool controller_add_local_agent(Controller *controller, const char *name, const WireKey *key,
                                const char *role, GError **error);

/* Whether no session has anything left to do. Not while it runs. */
bool controller_is_at_rest(const Controller *controller);

/* Goes on with the sessions that were running, and serves until it is time to leave. */
bool controller_run(Controller *controller, GError **error);
