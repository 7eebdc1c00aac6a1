/* What agents report. */
#pragma once

#include "base/arena.h"
#include "loop/session.h"
#include "proto/task.pb-c.h"
#include "store/store.h"

#include <stdint.h>

/* Stores a result with its runs, and gives its session. Gives NULL, and stores nothing, unless the
 * agent holds that attempt. A result that does not fit its task is stored as the agent's failure.
 */
const char *results_store(Txn *txn, Arena *arena, const char *agent, const Pb__TaskResult *result);

/* The last result of the finished work, or NULL. */
const Pb__TaskResult *results_find(Txn *txn, Arena *arena, const char *session, int revision,
                                   Purpose purpose, const char *workload);

/* The figure by which pairs are judged: the goal's reading. Not above 0 if the run has none. */
double results_rate(const Pb__Run *run);

/* The finished builds that a failed session was relying on. */

typedef struct {
    int64_t task;
    const char *outputs; /* a blob */
} StoredBuild;

/* Of StoredBuild: those named by the session's tasks that an agent could not do. */
const GArray *builds_suspected(Txn *txn, Arena *arena, const char *session);

/* The loop then finds that build not done. */
void builds_retire(Txn *txn, const StoredBuild *build);
