/* The keys under `guards` in perfctl.yaml: how much worse each thing may get. */
#pragma once

#include "proto/config.pb-c.h"

#include <stdbool.h>

typedef enum {
    GUARD_MEMORY,
    GUARD_CPU,
    GUARD_P99,
    GUARD_WORKLOADS, /* and a suite's results */
    GUARD_SETUP,     /* its limit is a share of the time that a run saves */
    GUARD_SLOW_INPUTS,
    GUARD_COUNT,
} GuardKind;

/* Indexed by GuardKind, and ended by NULL. */
extern const char *const guard_names[];

typedef struct {
    bool is_on;
    bool is_own; /* the user set it */
    double share;
} Limit;

Limit limits_find(const Pb__Config *config, GuardKind guard);
