/* One thread of another process, stopped for a moment so that it can be read. No signal is
 * involved, so the thread goes on even if this process is killed meanwhile. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t tid;
    int signal; /* one that came in between, and is passed on */
} Pause;

/* False if the thread has ended, has a debugger, or may not be traced. */
bool pause_begin(Pause *pause, pid_t tid);

void pause_end(Pause *pause);
