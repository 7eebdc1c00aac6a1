/* Which runs it takes to tell a patch's errors from those of the best commit. */
#pragma once

#include "tasks/sanitize/specimen.h"

typedef struct Sanitizing Sanitizing; /* the task's, which only it reads */

/* Both versions under one list of sanitizers. */
typedef struct {
    Sanitizing *all;
    const char *sanitizers; /* as for -fsanitize */
    const char *name;       /* for sentences */
    bool finds_races;
    bool only_counts;     /* which is all that Go has to offer beside its race detector */
    const char *obstacle; /* a clause: why not even the best commit can be checked; or NULL */
    Specimen before, after;
} Pass;

/* Runs each command on the patch. */
bool pass_run_patch(Pass *pass, GError **error);

/* After that, the further runs that its reports and failures call for; none if it has none. */
bool pass_compare(Pass *pass, GError **error);

/* The list of Report that count against the patch so far. */
GPtrArray *pass_new_reports(const Pass *pass);

/* Whether the command fails on the patch, and has not on the best commit. */
bool pass_fails_alone(const Pass *pass, UserCommand command);
