#include "loop/limits.h"

#include <glib.h>

const char *const guard_names[] = {
    [GUARD_MEMORY] = "memory",
    [GUARD_CPU] = "cpu",
    [GUARD_P99] = "p99",
    [GUARD_WORKLOADS] = "workloads",
    [GUARD_SETUP] = "setup",
    [GUARD_SLOW_INPUTS] = "slow_inputs",
    NULL,
};

static const double DEFAULTS[GUARD_COUNT] = {
    [GUARD_MEMORY] = 0.5,     [GUARD_CPU] = 0.25,  [GUARD_P99] = 0.25,
    [GUARD_WORKLOADS] = 0.03, [GUARD_SETUP] = 0.5, [GUARD_SLOW_INPUTS] = 1,
};

Limit limits_find(const Pb__Config *config, GuardKind guard)
{
    for (size_t i = 0; i < config->n_guards; i++) {
        const Pb__Guard *own = config->guards[i];
        if (g_str_equal(own->name, guard_names[guard])) {
            return (Limit){.is_on = own->has_limit, .is_own = true, .share = own->limit};
        }
    }
    return (Limit){.is_on = true, .share = DEFAULTS[guard]};
}
