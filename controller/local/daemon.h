/* The local controller: the same controller as any, with a private database and three agents of
 * its own, on sockets in a private folder. */
#pragma once

#include "base/error.h"

/* The hidden command that runs daemon_main. */
#define DAEMON_COMMAND "local-controller"

/* On stdout, this says that it takes requests. Anything else there is why it could not start. */
#define DAEMON_READY "ready"

/* Runs until it is shut down or idle, and leaves nothing running. */
bool daemon_main(GError **error);
