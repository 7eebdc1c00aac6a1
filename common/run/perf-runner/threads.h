/* Looks at all threads of a command, and stops and continues them. */
#pragma once

#include "family.h"
#include "run/process/usage.h"

typedef struct {
    Family family;
    pid_t group; /* the command's first */
    /* Processes that leave the group are stopped only in a sandbox. Elsewhere nothing would wake
     * them if we were killed, as the kernel does for an orphaned group. */
    bool is_confined;
    Conduct *conduct; /* gets what the looks find */
    uint32_t count;   /* at the last look */
} Threads;

/* Whether none of them runs or waits for a core. */
bool threads_all_wait(Threads *threads);

/* After a look: whether one of several sleeps for a set time. */
bool threads_await_timer(const Threads *threads);

/* Whether one was stopped as it read the clock. */
bool threads_read_clock(const Threads *threads);

/* SIGSTOP or SIGCONT. */
void threads_signal(Threads *threads, int signal_number);
