/* The training run of profile-guided optimization. */
#pragma once

#include "tasks/attempt.h"
#include "tuning/table.h"

/* Runs `benchmark.train_run`, or else the benchmark, on the `outputs` of a build that writes a
 * profile. Leaves that in tune_training_folder, ready for each compiler. The stage must be free. */
bool training_run(const Attempt *attempt, const Pb__Source *source, const char *outputs,
                  uint64_t timeout_ns, GError **error);

/* Equal for configs that train alike. The attempt's arena owns it. */
const char *training_describe(const Attempt *attempt);

/* The llvm-profdata that reads the profiles of clang or rustc as this task has run them. If there
 * is none, ERROR_INPUT says what to install. */
char *training_find_merger(const Attempt *attempt, Compiler compiler, GError **error);
