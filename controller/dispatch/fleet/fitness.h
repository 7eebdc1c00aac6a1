/* Whether an agent can do a task at all, and how to say what it would take. Pure. */
#pragma once

#include "dispatch/fleet/placement.h"

typedef struct {
    const QueuedTask *task;
    const Seat *seats;
    size_t seat_count;
    const char *const *architectures; /* that will do, ended by NULL; none: any will */
} Demand;

/* A session's first task decides its architecture, so it takes one that can be measured. */
Demand fitness_demand(const QueuedTask *task, const Seat *seats, size_t seat_count, Arena *arena);

/* Whether the agent is connected or idle does not matter here. */
bool fitness_suits(const Demand *demand, const Seat *seat);

/* "an agent with the role measure and the label pool=quiet". It names the architecture or the
 * compilers only if they rule out a connected agent. */
const char *fitness_describe(const Demand *demand, Arena *arena);
