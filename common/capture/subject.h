/* What a capture watches: a command, which it starts and ends, or a process, which it leaves alone.
 *
 *     subject_open(capture, NULL, error);      a command is now held before its exec
 *     attach a tool to capture->pid;
 *     subject_release(capture, error);
 *     while (subject_wait(capture, pause_ns)) poll it;
 *     stop the tool;
 *     subject_close(capture);
 *
 * A command keeps this process's terminal and standard streams. If it succeeds, it lasts as long as
 * what it leaves running, such as a daemon. Not so if unattended: a session does not time that. */
#pragma once

#include "capture/capture.h"

/* For a tool that must be in the command's process from the start. */
typedef struct {
    const char *wrapper; /* a program to run in its place, with its arguments; or NULL */
    char *const *env;    /* NULL: the request's */
    bool misses_forks;   /* so what the command leaves running is not waited for */
} Launch;

/* The path of the subject's program, which the capture owns. ERROR_INPUT if there is none. */
const char *subject_program(const Capture *capture, GError **error);

/* `launch` may be NULL. */
bool subject_open(Capture *capture, const Launch *launch, GError **error);

/* Lets a command begin, and starts the clock. */
bool subject_release(Capture *capture, GError **error);

/* Waits for `ns`, and returns true; or for less, and sets `capture->end`. */
bool subject_wait(Capture *capture, uint64_t ns);

/* Releases the subject, and waits until `capture->end` is set. */
bool subject_follow(Capture *capture, GError **error);

/* The process, or all processes of the command, as an array of pid_t. */
GArray *subject_processes(const Capture *capture);

/* The same, with the descendants of a process. */
GArray *subject_family(const Capture *capture);

/* Ends a command that still runs, with all that it started. May be called again. */
void subject_close(Capture *capture);

/* Fails, with what would allow it, unless this user may read the subject's memory. */
bool subject_check_traceable(const Capture *capture, GError **error);
