/* Measures the sides of a comparison, in rounds, until it is settled. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "project/config/config.h"
#include "report/comparison/comparison.h"
#include "run/benchmark/benchmark.h"

/* Everything here is borrowed. */
typedef struct {
    const char *const *commands; /* shell lines, at least two */
    const char *const *names;    /* for the first of them, or NULL */
    BenchmarkSpec benchmark;
    const char *prepare; /* runs before every run, untimed; or NULL */
    const char *cpus;
    uint64_t timeout_ns;
    bool warm_up;
    Pb__PairingChoice pairing;
    int cancel_fd;
} ContestPlan;

/* `comparison` comes with its terms, and gets its sides, which the arena owns: the whole rounds so
 * far, also after an error. Holds the host lock meanwhile, and shows progress. A run that fails is
 * an error. */
bool contest_run(Arena *arena, const ContestPlan *plan, Comparison *comparison, GError **error);

/* perfctl compare --revs: builds two commits and runs the project's benchmark on each, through the
 * agents, as a session of its own. */

/* `comparison` comes with its terms, and gets its sides, which `file`'s arena owns. Interrupted,
 * it fails with ERROR_CANCELED, and has the rounds finished so far. */
bool compare_revisions(ConfigFile *file, const char *const *revisions, Comparison *comparison,
                       GError **error);

/* Their metrics are still shown, but take no runs to settle. */
void turn_guards_off(const ConfigFile *file);
