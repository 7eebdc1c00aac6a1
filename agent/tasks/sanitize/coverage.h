/* Which of a patch's lines have run, by the compiler's counters. The attempt's arena owns all of
 * it. */
#pragma once

#include "tasks/attempt.h"
#include "tasks/sanitize/symbols.h"

typedef struct Coverage Coverage;

Coverage *coverage_new(const Attempt *attempt, const Patch *patch);

/* The flags with which gcc and clang count in the patch's files alone, between spaces. */
const char *coverage_flags(const Coverage *coverage);

/* With the patch's build on the stage: keeps the compiler's notes, and forgets what has run. */
bool coverage_begin(Coverage *coverage, const Symbols *symbols, GError **error);

/* Adds what a command has counted on the stage. `is_run_folder` says that the notes are not there.
 */
bool coverage_collect(Coverage *coverage, bool is_run_folder, GError **error);

/* The changed lines that have code and never ran, as in "a.c:3-5"; NULL unless the benchmark was
 * counted. */
GPtrArray *coverage_unexecuted(const Coverage *coverage);
