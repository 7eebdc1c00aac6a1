/* The host's folders that a sandbox treats apart. Each list lies in the arena, and may name what
 * does not exist. */
#pragma once

#include "run/sandbox/sandbox.h"

/* Where perfctl and its agents keep keys, sources and results: for `env`, and by default. */
GPtrArray *private_folders(Arena *arena, char *const *env);

/* The logins and settings of coding agents. A proposer keeps what it writes there, so no other
 * command may see them. */
GPtrArray *private_logins(Arena *arena, char *const *env);

/* An array of Share for `sandbox.writable`, where "~" is `home`. What is missing is made a folder.
 */
GArray *private_writable(Arena *arena, char *const *paths, size_t count, const char *home);
