/* What the compilers of a trace build could not vectorize or inline. */
#pragma once

#include "tasks/attempt.h"

/* Of the tree on the stage, as the blob of BuildResult.remarks. NULL if there are none, or they
 * cannot be stored. The attempt's arena owns it. */
char *remarks_store(const Attempt *attempt);
