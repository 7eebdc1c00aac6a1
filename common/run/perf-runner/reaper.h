/* Reaps this process's children. As a subreaper it inherits every orphan of a command. */
#pragma once

#include "run/process/usage.h"

#include <sys/types.h>

uint64_t monotonic_ns(void);
uint64_t thread_cpu_ns(void);

/* Reaps the children that have ended, and adds what they used to `usage`. Stops and returns true,
 * with its wait status, at `wanted`. */
bool reaper_collect(pid_t wanted, int *status, Usage *usage);

/* Whether there is a child left to reap, now or later. */
bool reaper_has_children(void);

/* Ends and reaps all descendants. If `politely`, they first get SIGTERM and a moment to act on it,
 * so that make can delete a half-written file. SIGCHLD must be blocked. */
void reaper_end_all(bool politely, Usage *usage);
