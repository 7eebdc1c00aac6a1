/* Whose fault a failed run is. The program without the change may fail on a new input or in a new
 * layout too, or vary its results now and then. */
#pragma once

#include "tasks/attempt.h"

/* Runs one side of the measure task once more, on the same input, and checks it. */
typedef bool (*RunAgain)(void *context, unsigned side, GError **error);

/* After a run has failed with `*error`. If that was the candidate's, gives the other program its
 * chance to fail too. Should it, its failure takes the place of `*error` and the attempt's side. */
void blame_fairly(Attempt *attempt, RunAgain run, void *context, GError **error);
