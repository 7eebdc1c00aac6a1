/* What the controller says to an agent. False means that the agent's connection is gone. */
#pragma once

#include "dispatch/fleet/roster.h"

/* `request` is that of the status which it answers, or 0. */
bool tell_terms(const Roster *roster, const Agent *agent, uint64_t request);

/* The task that it holds. Notes the attempt in its lease. */
void tell_task(const Roster *roster, Agent *agent);

/* Of the task that it says it works on. */
bool tell_to_stop(const Roster *roster, const Agent *agent);

/* Only once `agent->result` is committed, since the agent then drops its own copy. */
void tell_result_stored(const Roster *roster, const Agent *agent);
