/* Finds whether commands that have no sandbox could meet, if they were alive at once. Any change to
 * a file, any lock and any connection counts. */
#pragma once

#include "base/arena.h"
#include "run/sandbox/interceptor.h"

typedef struct {
    Arena *arena;
    bool has_seen;       /* any call at all; a host may forbid the watch */
    bool has_run_setuid; /* as sudo, which gets no privileges under the watch */
    const char *finding; /* the first, such as "writes out.txt"; or NULL */
} Sharing;

/* Fills in `sharing`, whose arena is its alone until the interceptor is freed. */
Interceptor *sharing_watch(Sharing *sharing);
