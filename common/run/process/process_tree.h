/* Finds the processes of a command through /proc. Plain C, since perf-runner shares it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    bool is_running; /* or waiting for a core */

    /* Of its process: */
    bool has_ended;
    pid_t parent, group, session;
    unsigned threads;
} ThreadState;

/* False if it is gone. A process's id is that of its first thread. */
bool thread_state_read(pid_t thread, ThreadState *state);

/* Signals the children of `parent` (0 for none) and the members of `session`, except for the caller
 * and the session's leader. Returns how many live processes took the signal. */
int process_tree_signal(pid_t parent, pid_t session, int signal_number);

/* 0 if the process has ended. */
pid_t process_tree_parent(pid_t process);
