/* What one command's whole process tree used. Plain C, since perf-runner shares it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    COUNTER_CYCLES,
    COUNTER_INSTRUCTIONS,
    COUNTER_CACHE_REFERENCES,
    COUNTER_CACHE_MISSES,
    COUNTER_BRANCHES,
    COUNTER_BRANCH_MISSES,
    COUNTER_COUNT,
} Counter;

/* Something that perf_event_open can count. */
typedef struct {
    uint32_t type;
    uint64_t config;
} CounterEvent;

typedef struct {
    int64_t started_at_us; /* since the epoch */
    uint64_t wall_ns;      /* until the command itself ended */
    uint64_t setup_ns;     /* before it, untimed: for `prepare`, and for its server to get ready */
    uint64_t user_ns;
    uint64_t system_ns;
    /* Resident. Of all its processes together if the job asks for counters, else of the largest. */
    uint64_t peak_memory_bytes;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    bool counted[COUNTER_COUNT];      /* false where the host has no such counter */
    uint64_t counters[COUNTER_COUNT]; /* scaled up, if the kernel had to multiplex them */
    int counter_errno;                /* why a counter that was asked for is missing, or 0 */
} Usage;
