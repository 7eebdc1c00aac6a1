/* What a session does about results that a patch could know beforehand. */
#pragma once

#include "dispatch/steps/turn.h"

/* The config for the step's task. On a workload, that stands in for the benchmark, and `behavior`
 * also covers a file that it writes with `>`, unless it names one of `behavior.files`. */
Pb__Config *fixed_input_config(const Turn *turn);

/* Gives a measure task what the baseline produced, and says how runs are held to it. */
void fixed_input_expect(const Turn *turn, Txn *txn, Pb__MeasureTask *measure);

/* Has the report say so, if a coding agent's patch is judged without fresh seeds. */
void fixed_input_note_agent(Txn *txn, Arena *arena, const char *session);
