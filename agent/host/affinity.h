/* Which CPUs this process runs on. Threads and children inherit that, so set it before there are
 * any. `list` is the value of --cpus; one that cannot be used is ERROR_INPUT. */
#pragma once

#include "base/error.h"

bool affinity_move_to(const char *list, GError **error);

/* Moves to the other CPUs. If there are none, it warns and stays. */
bool affinity_keep_off(const char *list, GError **error);
