/* A process that the local controller keeps running, and that cannot outlive it: the kernel sends
 * it `stop_signal` when the controller dies. So start children only from the main thread. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <sys/types.h>

typedef struct {
    const char *name; /* of its log */
    const char *const *argv;
    int stop_signal;
    uid_t uid; /* 0: the controller's own user and group */
    gid_t gid;

    /* Set as it runs. */
    pid_t parent;
    GPid pid; /* 0 once it has been reaped */
    int status;
} Child;

/* Starts a copy of `options`. The arena stops it, and waits until it is gone. */
Child *child_start(Arena *arena, Child options, GError **error);

/* Asks it to stop, so that several can do so at once. */
void child_signal_stop(const Child *child);

bool child_is_running(Child *child);

/* Waits for its end, and gives whether it succeeded. */
bool child_wait(Child *child);

/* Starts it again if it has ended. */
void child_keep_running(Child *child);
