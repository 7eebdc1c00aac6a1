/* Builds that follow a commit's perfctl.tuning.yaml. */
#pragma once

#include "tasks/build/builder.h"
#include "workspace/tune.h"

typedef struct {
    Recipe recipe;
    TunePhase phase; /* TUNE_MEASURED or TUNE_TRACED */
    const Pb__Source *source;
    const Pb__Source *parent;     /* or NULL */
    const Pb__Training *training; /* or NULL */
    bool may_restore;             /* the saved state of `source` itself will do */
} TunedOrder;

typedef struct {
    TuningSet set;
    Builder *builder;
    const Pb__Source *parent; /* NULL where its state is of no use under these flags */
    char *const *env;         /* for tests: the builder's, and the set's variables */
} Tuned;

void tuned_clear(Tuned *tuned);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuned, tuned_clear)

/* Puts the workspace for the source's tunings on the stage. With PGO it first trains a profile,
 * unless a saved state was built from the same sources and flags. */
bool tuned_open(const Attempt *attempt, TunedOrder order, Tuned *tuned, GError **error);

/* Adds the blobs that tuned_open needs beyond the sources. */
void tuned_list_inputs(const Pb__Config *config, const Pb__Training *training, GPtrArray *blobs);

/* Which built-in tunings a project has already, or cannot have on this host, right after a clean
 * build whose outputs are in `outputs`. It knows the project's flags only if the build ran under
 * tune_environment. The attempt's arena owns the result. */
Pb__TuningSurvey *tuning_survey(const Attempt *attempt, const char *outputs);

/* The training run of profile-guided optimization. */

/* Runs `benchmark.train_run`, or else the benchmark, on the `outputs` of a build that writes a
 * profile. Leaves that in tune_training_folder, ready for each compiler. The stage must be free. */
bool training_run(const Attempt *attempt, const Pb__Source *source, const char *outputs,
                  uint64_t timeout_ns, GError **error);

/* A script that starts the server `binary` so that it exits on its stop signal, and so writes its
 * counts; or `binary` itself, if there is no server or no C compiler. The arena owns it. */
const char *stop_handler_wrap(const Attempt *attempt, const char *binary);

/* Equal for configs that train alike. The attempt's arena owns it. */
const char *training_describe(const Attempt *attempt);

/* The llvm-profdata that reads the profiles of clang or rustc as this task has run them. If there
 * is none, ERROR_INPUT says what to install. */
char *training_find_merger(const Attempt *attempt, Compiler compiler, GError **error);
