/* The stacks of another process's sleeping threads, by libdw. */
#pragma once

#include "profile/profile.h"

#include <sys/types.h>

typedef struct Unwinder Unwinder;

/* Functions are added to `profile`. */
Unwinder *unwinder_new(pid_t pid, Profile *profile);
void unwinder_free(Unwinder *unwinder);

/* Fills an array of FunctionId, innermost first. False unless the thread sleeps.
 *
 * Most stacks are read without disturbing the thread. One that needs more registers than /proc
 * gives is stopped for a moment, if its system call then goes on unharmed. */
bool unwinder_take_stack(Unwinder *unwinder, pid_t tid, GArray *frames);
