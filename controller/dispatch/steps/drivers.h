/* Moves sessions on: loads one, asks the loop, carries out the step, and repeats until the loop
 * says to wait. Each session has at most one thread doing so. Called from the socket loop. */
#pragma once

#include "dispatch/background.h"
#include "dispatch/services.h"

typedef struct Drivers Drivers;

/* Called on the socket loop after a session has moved. `stalled` means that the database was out
 * of reach or locked, or the disk full, so that the session needs another kick. */
typedef void (*DriverListener)(void *data, bool stalled);

Drivers *drivers_new(const Services *services, Background *background, DriverListener listener,
                     void *data);

/* No more steps are started. Call it before background_free, and drivers_free after. */
void drivers_stop(Drivers *drivers);
void drivers_free(Drivers *drivers);

/* Says that the session's stored state may have changed. */
void drivers_kick(Drivers *drivers, const char *session);
