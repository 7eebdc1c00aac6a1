/* Private to the uftrace reader: the switches, names, forks and exits in a `perf-cpuN.dat`. */
#pragma once

#include "profile/formats/uftrace/tasks.h"

/* Adds them to their tasks. Returns whether the file holds nothing but whole records. */
bool kernel_events_read(Tasks *tasks, const Recording *recording, const char *name);
