/* A client's view of the local controller: finding it, and starting it on demand. */
#pragma once

#include "wire/keys.h"

/* Whether one takes requests now. If so, sets `address`. */
bool launch_find(WireAddress *address);

/* As launch_find, but starts one if there is none. Safe when several clients race. In a home
 * that waits for its `perfctl serve`, it is ERROR_UNAVAILABLE instead. */
bool launch_ensure(WireAddress *address, GError **error);

/* Whether a controller's process is there, even if it is only starting or leaving. */
bool launch_is_occupied(void);

/* Whether a `perfctl serve` has the home, or waits for it. A local controller gives way to it. */
bool launch_is_reserved(void);

/* Sends SIGTERM to the process that listens on the address that launch_find gave. */
bool launch_terminate(const WireAddress *address, GError **error);
