/* Tells from /proc whether a process is deadlocked. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* A sentence on threads that wait for each other's pthread mutexes in a circle, or else on all
 * threads waiting for futexes without a time limit; NULL if neither is so. Threads are read one
 * after another, so believe only what stays the same for a while. */
char *deadlock_describe(pid_t pid);
