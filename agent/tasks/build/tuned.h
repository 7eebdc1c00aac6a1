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
    char *const *env;         /* the builder's; the attempt's arena owns it */
} Tuned;

void tuned_clear(Tuned *tuned);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuned, tuned_clear)

/* Puts the workspace for the source's tunings on the stage. With PGO it first trains a profile,
 * unless a saved state was built from the same sources and flags. */
bool tuned_open(const Attempt *attempt, TunedOrder order, Tuned *tuned, GError **error);

/* Adds the blobs that tuned_open needs beyond the sources. */
void tuned_list_inputs(const Pb__Config *config, const Pb__Training *training, GPtrArray *blobs);
