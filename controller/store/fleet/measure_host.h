/* A session's TPS figures all come from one host. */
#pragma once

#include "store/store.h"

/* For when `agent`, which measures for the session, is gone for good. Its unfinished comparisons
 * start over wherever the session is measured next, after a new baseline; their runs stay on
 * record, set aside. Accepted gains are ratios, and stand. Does nothing if another agent measures
 * for the session. */
void sessions_lose_measure_host(Txn *txn, const char *session, const char *agent);
