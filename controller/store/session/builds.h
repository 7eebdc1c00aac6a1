/* The finished builds that a failed session was relying on. */
#pragma once

#include "base/arena.h"
#include "store/store.h"

#include <stdint.h>

typedef struct {
    int64_t task;
    const char *outputs; /* a blob */
} StoredBuild;

/* Of StoredBuild: those named by the session's tasks that an agent could not do. */
const GArray *builds_suspected(Txn *txn, Arena *arena, const char *session);

/* The loop then finds that build not done. */
void builds_retire(Txn *txn, const StoredBuild *build);
