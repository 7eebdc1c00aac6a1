/* Finds the processes of a command through /proc. Plain C, since perf-runner shares it. */
#pragma once

#include <sys/types.h>

/* Signals the children of `parent` (0 for none) and the members of `session`, except for the caller
 * and the session's leader. Returns how many live processes took the signal. */
int process_tree_signal(pid_t parent, pid_t session, int signal_number);

/* 0 if the process has ended. */
pid_t process_tree_parent(pid_t process);
