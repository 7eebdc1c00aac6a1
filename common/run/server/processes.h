/* Tells a server from the shells and profilers around it. Only the server may get the signal to
 * stop: the others end by themselves once it has, with their files complete. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    GArray *servers;  /* of pid_t: the topmost that run the binary or listen on the port */
    GArray *wrappers; /* those above them */
    GArray *all;
} ServerProcesses;

/* Looks among the descendants of a perf-runner, as Job's `on_start` names it. `listeners` is from
 * port_listeners. */
ServerProcesses server_processes_find(Arena *arena, pid_t runner, const char *binary,
                                      GHashTable *listeners);

/* Signals the servers, or all if none could be told. */
void server_processes_signal(const ServerProcesses *processes, int signal_number);

/* Whether the servers and their wrappers have ended. */
bool server_processes_are_gone(const ServerProcesses *processes);
