/* A controller for a team: it listens on the network, starts no agents, and never idles out.
 * Stopping it leaves sessions running, to go on when it is back. */
#pragma once

#include "dispatch/fleet/lease.h"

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
