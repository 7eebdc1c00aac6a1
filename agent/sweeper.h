/* Carries out the controller's orders to sweep, by starting `perf-agent gc`. */
#pragma once

#include "proto/envelope.pb-c.h"

#include <glib.h>

typedef struct {
    uint64_t last_id; /* of the last order that was taken */
    GPid process;     /* above 0 while there is one */
} Sweeper;

/* Call it with the order in each AgentTerms that has one, while the agent is idle. */
void sweeper_obey(Sweeper *sweeper, const char *state_folder, const Pb__SweepOrder *order);
