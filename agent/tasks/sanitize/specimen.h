/* One version of the program, built with some sanitizers, and what its runs have shown. */
#pragma once

#include "tasks/sanitize/coverage.h"
#include "tasks/sanitize/reports.h"

/* How a command last ended. */
typedef struct {
    const char *failure; /* a clause, as in "exited with status 2"; or NULL */
    bool timed_out;
    uint64_t wall_ns;
} Ending;

typedef struct {
    const Attempt *attempt;
    char *const *env;   /* from environment_for_build */
    Reports reports;    /* which also say what version it is */
    Coverage *coverage; /* or NULL */

    /* Set by specimen_build: */
    const char *build_failure; /* a clause, or NULL */
    Symbols symbols;
    const char *outputs; /* a blob */

    Ending endings[COMMAND_COUNT];
} Specimen;

/* The functions below fail only for the agent's own trouble, and leave the stage free. */

bool specimen_build(Specimen *specimen, GError **error);

/* Runs a command of a specimen that was built. A project without `verify` passes it. */
bool specimen_run(Specimen *specimen, UserCommand command, GError **error);

/* Runs it for at most so long, reporting every error however often it recurs. Keeps the endings. */
bool specimen_run_with_repeats(Specimen *specimen, UserCommand command, uint64_t timeout_ns,
                               GError **error);

/* A server that dies of its stop signal writes no counts. This runs the benchmark with one that
 * exits instead. That upsets its threads, so the reports of this run are not read. */
bool specimen_count_server(Specimen *specimen, GError **error);
