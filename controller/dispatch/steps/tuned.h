/* perfctl.tuning.yaml in the mirror's commits, and what follows from it for their tasks. Private
 * to dispatch/. */
#pragma once

#include "dispatch/steps/turn.h"
#include "tuning/set.h"

/* `tree` may name a commit. Without the file, the set stays empty. */
bool tuned_read(const Turn *turn, const Mirror *mirror, const char *tree, TuningSet *set,
                GError **error);

/* `tree` with `settings`, each NAME=value or env.NAME=value, in its file. Where one is not valid,
 * would have no effect, or would undo another although `may_displace` is false: ERROR_INPUT. */
const char *tuned_tree(const Turn *turn, const Mirror *mirror, const char *tree,
                       const char *const *settings, bool may_displace, GError **error);

/* How to have one such setting without perfctl. Not within a transaction. */
const char *tuned_advice(const Turn *turn, const char *setting, GError **error);

/* What a task that builds the step's revision needs for PGO; NULL if that has none. */
Pb__Training *tuned_training(const Turn *turn);

/* What the report must say, if the step measures a build that PGO has trained; or NULL. */
const char *tuned_training_caveat(const Turn *turn);
