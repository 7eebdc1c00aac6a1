/* Loads what the loop decides on. */
#pragma once

#include "loop/session.h"
#include "store/store.h"

/* Everything but the rules, which come from the config. A busy session only waits, so it gets no
 * more than its own row. Never NULL. */
Session *state_load(Txn *txn, const char *id);

/* A revision with its work, which the session owns. */
Revision *state_load_revision(Txn *txn, Session *session, int number);
