/* Running a command under strace, and reading its logs. */
#pragma once

#include "base/error.h"

enum {
    SYSTEM_CALL_ARGUMENTS = 6,
};

/* Its strings are as strace prints them, and last until the visitor returns. */
typedef struct {
    int thread;
    const char *name;
    const char *arguments[SYSTEM_CALL_ARGUMENTS]; /* "" past the last */
    const char *result; /* "3</etc/hosts>" or "-1 ENOENT (...)"; NULL while it is under way */
} SystemCall;

typedef void (*CallVisitor)(void *context, const SystemCall *call);

/* A shell line that does what `line` does, and logs the `calls` (a list with commas) of all its
 * processes. Other calls run at full speed, and the command keeps its parent and its status. */
char *strace_line(const char *strace, const char *calls, const char *log, const char *line);

typedef enum {
    STRACE_SAW_CALLS,
    STRACE_SAW_NOTHING,
    STRACE_LOG_DAMAGED, /* one is missing, or was cut short while strace wrote it */
} StraceOutcome;

/* Visits the calls of several logs in the order of time. A call that other threads overtake is
 * visited twice: under way, and with its result. */
StraceOutcome strace_read(const char *const *logs, CallVisitor visit, void *context);

/* What the first quotes in an argument hold, or NULL. */
char *strace_string(const char *argument);

/* The path behind a descriptor; NULL for a pipe, a socket, or a file that has no name. */
char *strace_descriptor_path(const char *argument);
