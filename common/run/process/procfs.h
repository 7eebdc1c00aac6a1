/* What /proc tells of processes and threads. Any of them may be gone at any moment. */
#pragma once

#include "base/files.h"

#include <stdint.h>

/* The start of /proc/PID/task/TID/NAME without its last newline, or NULL. */
char *procfs_text(pid_t pid, pid_t tid, const char *name);

typedef struct {
    pid_t process;
    pid_t parent;
} Kin;

/* An array of Kin: every live process that has a parent. */
GArray *procfs_family(void);

/* Arrays of pid_t. The second has all live descendants, parents first, but does not
 * pass through this process. */
GArray *procfs_threads(pid_t pid);
GArray *procfs_descendants(pid_t pid);

/* The process's memory, for pread; -1 with errno set if this user may not trace it. */
Fd procfs_open_memory(pid_t pid);

enum {
    SYSCALL_ARGUMENTS = 6,
};

typedef struct {
    long number; /* -1 outside a system call, as in a page fault */
    uint64_t arguments[SYSCALL_ARGUMENTS];
    uint64_t stack_pointer, program_counter;
} BlockedCall;

/* Where a thread sleeps. False if it runs or waits for a core. It does not disturb the thread. */
bool procfs_blocked_call(pid_t pid, pid_t tid, BlockedCall *call);
