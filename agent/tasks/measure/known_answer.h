/* Finds the expected result in what a patch changed or built: hard-coded, or computed by the
 * build. */
#pragma once

#include "tasks/attempt.h"

/* Compares the two sides of the attempt's measure task, in the files where they differ. `products`
 * are those of a run that passed. Sets `*finding` to a clause, or leaves it. */
bool known_answer_seek(const Attempt *attempt, const GArray *products, char **finding,
                       GError **error);
