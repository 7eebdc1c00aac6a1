/* What agents report. */
#pragma once

#include "loop/session.h"
#include "proto/task.pb-c.h"
#include "store/store.h"

/* Stores a result with its runs, and gives its session. Gives NULL, and stores nothing, unless the
 * agent holds that attempt. A result that does not fit its task is stored as the agent's failure.
 */
const char *results_store(Txn *txn, Arena *arena, const char *agent, const Pb__TaskResult *result);

/* The last result of the finished work, or NULL. */
const Pb__TaskResult *results_find(Txn *txn, Arena *arena, const char *session, int revision,
                                   Purpose purpose, const char *workload);

/* The figure by which pairs are judged: the goal's reading. Not above 0 if the run has none. */
double results_rate(const Pb__Run *run);
