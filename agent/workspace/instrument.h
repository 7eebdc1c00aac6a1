/* Makes an unchanged build command produce a program that uftrace can follow; shim.sh says how. */
#pragma once

#include "workspace/work_folder.h"

/* A copy of `env` under which compilers add hooks and debug info, and nothing is stripped. */
GStrv instrument_environment(const WorkFolder *work, char *const *env, GError **error);
