/* Which built-in tunings a project has already, or cannot have on this host. */
#pragma once

#include "tasks/attempt.h"

/* Right after a clean build, whose outputs are in `outputs`. It knows the project's flags only if
 * the build ran under tune_environment. The attempt's arena owns the result. */
Pb__TuningSurvey *tuning_survey(const Attempt *attempt, const char *outputs);
