/* How one commit's files differ from another's, and whether a build tool will notice. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct Changes Changes;

/* Both folders come from the cache, and are borrowed. perfctl.tuning.yaml, which no build reads,
 * does not count. */
Changes *changes_find(Arena *arena, const char *before, const char *after);

/* Whether both folders have the file or link `name`, with the same content and `heeded`
 * permissions. */
bool changes_entry_is_same(const char *before, const char *after, const char *name, mode_t heeded);

bool changes_are_none(const Changes *changes);

/* Why building on top of `built`, the tree that building "before" left, could keep stale code:
 * "Makefile changed, and ...". NULL if it is safe. */
char *changes_doubt(const Changes *changes, const char *built);

/* Writes the new and changed files into `tree`, newer than everything there. */
bool changes_apply(const Changes *changes, const char *tree, GError **error);

/* After building in `tree`: what shows that the build passed over a change, or NULL. */
char *changes_find_missed(const Changes *changes, const char *tree);

/* Whether a build's output has a compiler's message about one of the changed files. */
bool changes_are_blamed(const Changes *changes, const char *output);
