/* The stacks of a running CPython, read from its memory. */
#pragma once

#include "profile/profile.h"

#include <sys/types.h>

typedef struct CPython CPython;

/* NULL if it is of an unknown version, is not loaded yet, or may not be read. Functions and lines
 * are added to `profile`. */
CPython *cpython_open(pid_t pid, Profile *profile);
void cpython_free(CPython *python);

typedef struct {
    pid_t tid;
    uint64_t state; /* the address of its PyThreadState */
} PythonThread;

/* Fills an array of PythonThread. False once the process has ended, or runs another program. */
bool cpython_threads(const CPython *python, GArray *threads);

/* Fills arrays of FunctionId and LineId, innermost first. The thread should be stopped. */
void cpython_stack(CPython *python, const PythonThread *thread, GArray *functions, GArray *lines);
