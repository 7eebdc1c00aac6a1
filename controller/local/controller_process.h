/* A controller as a process: the local one, or `perfctl serve`. Both stand on the home's lock, a
 * database, and a private socket on which the home's own commands find them. */
#pragma once

#include "base/error.h"
#include "dispatch/controller.h"
#include "dispatch/fleet/lease.h"
#include "local/child.h"
#include "loop/names.h"

typedef struct {
    Arena *arena;                   /* ends everything, in the reverse order of starting */
    const char *runtime;            /* a short-named folder for sockets */
    Child *database;                /* NULL unless it is the private cluster */
    Child *agents[HOST_ROLE_COUNT]; /* NULL in a `serve` */
    ControllerOptions options;
    Controller *controller;
} ControllerProcess;

/* Takes the home's lock for the life of the process; ERROR_UNAVAILABLE if another has it. Call it
 * before any thread starts, since it blocks the signals that stop a controller. */
bool controller_process_claim_home(ControllerProcess *process, GError **error);

/* Starts or reaches the database, and listens. With no `database_url`, it is the private cluster.
 * The caller may then add to `options`. */
bool controller_process_open(ControllerProcess *process, const char *database_url, GError **error);

/* The local controller: the same controller as any, with a private database and three agents of
 * its own, on sockets in a private folder. */

/* The hidden command that runs daemon_main. */
#define DAEMON_COMMAND "local-controller"

/* On stdout, this says that it takes requests. Anything else there is why it could not start. */
#define DAEMON_READY "ready"

/* Runs until it is shut down or idle, and leaves nothing running. */
bool daemon_main(GError **error);

/* A controller for a team: it listens on the network, starts no agents, and never idles out.
 * Stopping it leaves sessions running, to go on when it is back. */

#define SERVE_DEFAULT_HTTP "127.0.0.1:7451"

typedef struct {
    const char *listen;
    const char *advertise;    /* what tokens tell others to dial; NULL: worked out from `listen` */
    const char *database_url; /* NULL: the home's private cluster */
    Timeouts timeouts;
    const char *http; /* HOST:PORT of the dashboard, or "off"; NULL: SERVE_DEFAULT_HTTP if free */
    const char *http_url; /* where readers reach it; NULL: worked out from `http` */
} ServeOptions;

/* Runs until a signal or `perfctl shutdown`. */
bool serve_main(const ServeOptions *options, GError **error);
