#include "run/process/counters.h"

#include <errno.h>
#include <linux/perf_event.h>

const CounterEvent hardware_counters[COUNTER_COUNT] = {
    [COUNTER_CYCLES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    [COUNTER_INSTRUCTIONS] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    [COUNTER_CACHE_REFERENCES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    [COUNTER_CACHE_MISSES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    [COUNTER_BRANCHES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    [COUNTER_BRANCH_MISSES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
};

const char *counter_name(Counter counter)
{
    static const char *const names[COUNTER_COUNT] = {
        "cycles", "instructions", "cache_references", "cache_misses", "branches", "branch_misses",
    };
    return names[counter];
}

const char *counters_explain_missing(int counter_errno)
{
    switch (counter_errno) {
    case 0:
        return "the kernel had no counter free";
    case EACCES:
    case EPERM:
        return "this user may not read them (allow it with `sysctl kernel.perf_event_paranoid=2`, "
               "and in a container, allow perf_event_open)";
    default:
        return "this host has none, as is usual in a virtual machine";
    }
}
