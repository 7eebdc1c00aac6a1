/* The command lines of perfctl.yaml, and the environment that they run in. */
#pragma once

#include "proto/task.pb-c.h"
#include "run/process/shell_line.h"
#include "workspace/work_folder.h"

/* The task's environment (or else the agent's), confined to the stage. */
GStrv command_environment(const Pb__Task *task, const WorkFolder *work);
