/* A private folder in PERFCTL_HOME in which to try a project's commands, with no controller.
 * While one is open, Ctrl-C is an ERROR_CANCELED of the call under way, so the folder is removed.
 */
#pragma once

#include "base/arena.h"
#include "base/files.h"
#include "run/process/runner.h"

typedef struct {
    Arena *arena; /* closes it */
    Scratch *folder;
    Fd interruption;
    Runner *runner;
} Tryout;

Tryout *tryout_open(Arena *arena, GError **error);

/* As service_run, once no measurement is under way on this host. */
bool tryout_run(const Tryout *tryout, Job job, JobResult *result, GError **error);

/* Whether there is a person to ask. */
bool tryout_can_ask(void);

/* Asks on the terminal, and returns the answer without white space around it. An empty one is
 * `fallback`, or is asked for again if that is NULL. */
const char *tryout_ask(const Tryout *tryout, const char *question, const char *fallback,
                       GError **error);
