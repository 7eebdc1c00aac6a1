/* What the guards read and write. */
#pragma once

#include "loop/loop.h"
#include "store/store.h"

/* Loads what the loop needs to judge the guards, once the session's revisions are loaded. */
void metrics_load(Txn *txn, Session *session);

/* Replaces those of its revision and purpose, unless it has no rows. */
void metrics_store(Txn *txn, const char *session, const Metrics *metrics);
