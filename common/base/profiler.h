/* Profilers as child processes. Each has a process group of its own, so that Ctrl-C cannot stop it
 * half way, with its subject frozen or its file unfinished. */
#pragma once

#include "base/files.h"
#include "base/process.h"

#include <stdint.h>

/* The path of the program that spawn_tool names. The error says to install `package`. */
char *profiler_find(const char *name, const char *package, GError **error);

/* Without the system's debug files gdb starts sooner, and names each library frame's module. */
#define GDB_OPTIONS "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debug-file-directory"

typedef struct Profiler Profiler;

/* `input` and `output` may be -1. What else it prints is kept for profiler_finish. */
Profiler *profiler_start(const char *const *argv, int input, int output, GError **error);

/* Whether the process is an unfinished profiler's, or one that it has started. */
bool profiler_owns(pid_t pid);

/* Waits for its end. After `patience_ms` (never, if negative) it is told to end, and then killed.
 * Returns its status as wait() gives it, or -1 if it was late, and sets `said` to the last that it
 * printed, made printable. */
int profiler_finish(Profiler *tool, int patience_ms, char **said);

/* Ends one that is unfinished. */
void profiler_free(Profiler *tool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profiler, profiler_free)

/* Runs it to its end, with stdin from one file (or NULL) and stdout to another. */
bool profiler_convert(const char *const *argv, const char *from, const char *to, GError **error);
