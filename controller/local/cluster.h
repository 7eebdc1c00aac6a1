/* The private PostgreSQL cluster. It listens only on a socket in a folder that no one else can
 * enter. Under root it runs as the user `postgres`. */
#pragma once

#include "local/child.h"

/* Creates it if it is missing, starts it, and waits until it answers at `*url`, which the arena
 * owns too. `runtime` is a folder with a short path. */
Child *cluster_start(Arena *arena, const char *runtime, const char **url, GError **error);
