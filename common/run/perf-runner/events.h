/* Counts events in the next command's whole tree, from its exec on. */
#pragma once

#include "run/process/usage.h"

typedef struct {
    int fds[COUNTER_COUNT];
    int open_errno;
} Events;

/* Call before starting the command. Events that the host lacks are left out. */
Events events_open(const CounterEvent *wanted);

/* Call once the tree is reaped. Fills in the counters of `usage`. */
void events_close(const Events *events, Usage *usage);
