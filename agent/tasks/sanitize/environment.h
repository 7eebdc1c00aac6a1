/* The variables that make a build add sanitizers, and that tell those how to report. The attempt's
 * arena owns what is returned. */
#pragma once

#include "tasks/attempt.h"

/* `sanitizers` is a list as for -fsanitize; workspace/sanitize.sh says how they are added.
 * `coverage` has further flags between spaces, or is NULL. */
GStrv environment_for_build(const Attempt *attempt, const char *sanitizers, const char *coverage,
                            GError **error);

/* The folders on the stage in which runs leave their reports, and Rust and Go their counters. */
const char *environment_reports(const Attempt *attempt);
const char *environment_counters(const Attempt *attempt);

/* A copy of `env` under which a program goes on after each error, and reports it in a file.
 * Without `repeats`, AddressSanitizer reports only the first error at each instruction. */
GStrv environment_for_run(const Attempt *attempt, char *const *env, bool repeats);
