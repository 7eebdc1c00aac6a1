/* perfctl compare --revs: builds two commits and runs the project's benchmark on each, through the
 * agents, as a session of its own. */
#pragma once

#include "base/arena.h"
#include "project/config/config.h"
#include "report/comparison/comparison.h"

/* `comparison` comes with its terms, and gets its sides, which `file`'s arena owns. Interrupted,
 * it fails with ERROR_CANCELED, and has the rounds finished so far. */
bool compare_revisions(ConfigFile *file, const char *const *revisions, Comparison *comparison,
                       GError **error);
