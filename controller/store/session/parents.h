/* A patch that needs its parent is tested with it. The trial is the child's alone: its parents keep
 * their own verdicts, unless it is accepted. */
#pragma once

#include "store/store.h"

/* Both lists are as in project/patch/lineage.h. */
void parents_note_lineage(Txn *txn, const char *session, int number, const char *const *needs,
                          const char *const *gives);

/* After any verdict: queues again each patch that has failed as one would that lacks its parent,
 * once that has a verdict too. Each try adds one more ancestor. */
void parents_requeue_children(Txn *txn, const char *session);

/* After the trial's hypotheses are accepted on `revision`: their parents share that. */
void parents_accept(Txn *txn, const char *session, int revision);
