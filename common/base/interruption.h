/* Lets a command clean up after Ctrl-C. */
#pragma once

#include "base/files.h"

/* From now on SIGINT, SIGTERM and SIGHUP do not end this process, but make the result readable.
 * Call it before any thread starts. */
Fd interruption_catch(GError **error);
