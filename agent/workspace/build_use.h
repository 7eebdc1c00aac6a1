/* Whether a run makes any use of what was built. One that starts an installed copy instead would
 * measure the same program on both sides.
 *
 * The kernel tells when a file is opened, by whatever path and process. So it is all the same
 * whether the build is started, loaded as a library, read by an interpreter or copied. */
#pragma once

#include "base/files.h"
#include "proto/task.pb-c.h"
#include "workspace/work_folder.h"

/* Starts to watch the program's files on the stage. -1 if there is no doubt, or no way to tell. */
Fd build_use_watch(WorkFolder *work, const Pb__Config *config, const Pb__Program *program);

/* Ends the watch. ERROR_INPUT if it saw nothing. */
bool build_use_check(Fd *watch, const Pb__Config *config, GError **error);
