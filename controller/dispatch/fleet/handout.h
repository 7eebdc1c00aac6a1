/* The end of a sync: claims the queued tasks for the agents that placement.c chooses. */
#pragma once

#include "dispatch/fleet/roster.h"

void handout_run(Roster *roster, Txn *txn, Arena *arena);
