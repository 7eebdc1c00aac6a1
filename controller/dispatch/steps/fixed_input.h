/* What a session does about results that a patch could know beforehand. */
#pragma once

#include "dispatch/steps/turn.h"

/* Gives a measure task what the baseline produced, and says how runs are held to it. */
void fixed_input_expect(const Turn *turn, Txn *txn, Pb__MeasureTask *measure);

/* Has the report say so, if a coding agent's patch is judged without fresh seeds. */
void fixed_input_note_agent(Txn *txn, Arena *arena, const char *session);
