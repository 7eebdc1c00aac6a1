/* The private PostgreSQL cluster. It listens only on a socket in a folder that no one else can
 * enter. Under root it runs as the user `postgres`. */
#pragma once

#include "local/child.h"

/* Creates it if it is missing, starts it, and waits until it answers at `*url`, which the caller
 * frees. `runtime` is a folder with a short path. */
Child *cluster_start(const char *runtime, char **url, GError **error);
