/* Why a program that was built on another host does not run on this one. Each is asked only after
 * a run has failed, since a benchmark's command may make up for what the host lacks. */
#pragma once

#include "workspace/run_folder.h"

/* One sentence, or NULL if the program seems to have been loaded. `output` is how the run ended,
 * with what it printed last. The caller frees it. */
char *portability_load_problem(const char *binary, const char *output);

/* One sentence, or NULL unless the binary holds a path of another agent's stage. Likewise. */
char *portability_foreign_path(const char *tree, const char *binary);
