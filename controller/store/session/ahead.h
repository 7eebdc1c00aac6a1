/* The rows behind loop/ahead.c: work that is ordered before a session needs it. */
#pragma once

#include "loop/loop.h"
#include "store/store.h"

/* Says whether the session can still do without its unfinished task of this revision and purpose.
 */
/* The session now waits for the task that was ordered ahead for the step's work. */
void ahead_hurry(Txn *txn, const char *session, const Step *step);

/* Notes that a pending hypothesis was applied before its turn. `revision` is the candidate that
 * it gave, or 0 if it gave none. */
void ahead_note_applied(Txn *txn, const char *session, int number, int revision);

/* After a trial: stops the tasks of candidates that have lost, or whose parent is not the best. */
void ahead_stop_outdated(Txn *txn, const char *session);
