/* perfctl.tuning.yaml in the mirror's commits. */
#pragma once

#include "project/git/mirror.h"
#include "tuning/set.h"

/* `tree` may name a commit, and `folder` is the project's. Without the file, the set is empty. */
bool mirror_read_tunings(const Mirror *mirror, const char *tree, const char *folder, TuningSet *set,
                         GError **error);

/* The tree with the file written anew. */
char *mirror_tree_with_tunings(const Mirror *mirror, const char *tree, const char *folder,
                               const TuningSet *set, GError **error);
