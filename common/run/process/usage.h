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

/* What looks at a command's threads have found, if its Manner asks for them. */
typedef struct {
    uint32_t looks;
    uint32_t idle_looks;  /* at which all of them waited */
    uint32_t timer_looks; /* at which one of several slept for a set time */
    uint32_t clock_looks; /* at the end of a turn, that found one reading the clock */
    uint32_t most_threads;
    bool has_threads; /* a process has more than one */
    bool escapes;     /* a process could not safely be stopped */
} Conduct;

/* How a run is made, beyond its command. Zero is the usual way. */
typedef struct {
    bool is_looked_at;
    bool takes_turns;
    /* Its processes get the same addresses every time, which `stack_room` moves. That raises the
     * stack's limit, and with it the size of new threads' stacks. */
    bool fixes_addresses;
    uint64_t stack_room;
} Manner;

typedef struct {
    int64_t started_at_us; /* since the epoch */
    uint64_t wall_ns;      /* until the command itself ended, less the time that it was stopped */
    uint64_t stopped_ns;   /* between its turns */
    uint64_t setup_ns;     /* before it, untimed: for `prepare`, and for its server to get ready */
    uint64_t user_ns;
    uint64_t system_ns;
    /* Resident. Of all its processes together if the job asks for counters, else of the largest. */
    uint64_t peak_memory_bytes;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t voluntary_switches; /* less one for each time that a thread was stopped */
    uint64_t involuntary_switches;
    bool counted[COUNTER_COUNT];      /* false where the host has no such counter */
    uint64_t counters[COUNTER_COUNT]; /* scaled up, if the kernel had to multiplex them */
    int counter_errno;                /* why a counter that was asked for is missing, or 0 */
    Conduct conduct;
} Usage;
