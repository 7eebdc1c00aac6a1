/* The hardware counters that a benchmark run records. */
#pragma once

#include "run/process/usage.h"

/* Indexed by Counter. */
extern const CounterEvent hardware_counters[COUNTER_COUNT];

/* "cycles", "instructions", "cache_references", "cache_misses", "branches", "branch_misses". */
const char *counter_name(Counter counter);

/* Why counters are missing, from Usage's `counter_errno`: "this host has none". */
const char *counters_explain_missing(int counter_errno);
