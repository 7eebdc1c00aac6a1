/* CPU lists as the kernel and taskset write them: "2,4-7". */
#pragma once

#include "base/error.h"

#include <sched.h>

/* Fails with ERROR_INPUT. */
bool cpu_list_parse(const char *text, cpu_set_t *cpus, GError **error);
