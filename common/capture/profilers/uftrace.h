/* Drives `uftrace record`. A script stands in for the program wherever a command names it, and
 * each start of the program leaves one recording in a common folder. */
#pragma once

#include "run/sandbox/sandbox.h"

#include <stdint.h>

/* The name of a joined recording in the folder of a capture. */
#define UFTRACE_DATA "uftrace.data"

typedef struct {
    const char *tool;       /* the uftrace program */
    const char *binary;     /* absolute, like the other paths */
    char *const *libraries; /* the program's own; ended by NULL */
    const char *folder;     /* receives the recordings */
    const Sandbox *sandbox; /* that the script will run in, or NULL */
    uint64_t min_time_ns;
    bool traces_libraries; /* calls into and between them; only so does uftrace follow longjmp */
    GHashTable *unhooked;  /* names to record without, as in hooks.h */
} UftraceSetup;

/* Empties the folder, takes the unwanted hooks out of the binary and the libraries (so they must
 * be copies), and writes the script. Adds the names that it could unhook to `removed`.
 * A binary without hooks is patched in memory instead. */
bool uftrace_prepare(const UftraceSetup *setup, const char *script, GHashTable *removed,
                     GError **error);

/* The size of the calls and events recorded so far. */
uint64_t uftrace_recorded_bytes(const char *folder);

/* Whether they have the kernel's events, without which waiting cannot be told from work. */
bool uftrace_has_kernel_events(const char *folder);

/* Kills the processes being recorded, so that uftrace completes its files. Later starts of the
 * script do nothing. */
void uftrace_stop(const char *folder);

/* Frees the shared memory that killed recorders left in /dev/shm. */
void uftrace_sweep(const char *folder);

/* Joins the complete recordings into one, and returns its path. ERROR_INPUT if there is none. */
char *uftrace_merge(const char *folder, GError **error);
