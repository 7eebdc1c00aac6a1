/* Tunings that change how the program is started: a preloaded library, and variables.
 *
 * They are among a build's outputs, so its identity covers them and the library travels to the
 * measure host. There, {binary} names a launcher that sets them for that one process and its
 * children, and for no shell or load generator around it. */
#pragma once

#include "tuning/set.h"
#include "workspace/work_folder.h"

/* What a launcher leaves on the stage. */
#define LAUNCH_MARK "launched"

/* Where this host's loader finds the tuning's library under `env`, or NULL. */
char *launch_find_library(const Tuning *tuning, char *const *env);

/* Adds what the set needs at run time, if anything, to the folder of a build's outputs. */
bool launch_add_to_outputs(const TuningSet *set, char *const *env, const char *outputs,
                           GError **error);

/* Below, `tree` holds a build's outputs. */
bool launch_has_added(const char *tree);

/* Whether {binary} needs a launcher. A runtime's variables, and those under `env`, need none. */
bool launch_is_tuned(const char *tree);

/* ERROR_INPUT unless this host's loader puts the library, if any, in charge of the binary's
 * malloc. A failed preload only prints a warning, and would pass for a null result. */
bool launch_prove(const char *tree, const char *binary, char *const *env, GError **error);

/* Writes a script that runs `program` with the tunings, and gives its path. */
char *launch_write(const WorkFolder *work, const char *tree, const char *program, GError **error);

/* Whether any such script has run since the last call. */
bool launch_was_used(const WorkFolder *work);
