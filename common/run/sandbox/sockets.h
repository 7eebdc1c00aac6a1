/* The sockets that await clients, from the tables in /proc. Nothing here connects. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint16_t port;
    uint64_t inode;
} Listener;

/* An array of Listener: those for TCP and UDP in the network of `process`. */
GArray *sockets_listening(Arena *arena, pid_t process);

/* The names of this host's local sockets: paths, and abstract names that start with "@". */
GPtrArray *sockets_with_names(Arena *arena);

/* Only the paths. */
GPtrArray *sockets_with_paths(Arena *arena);
