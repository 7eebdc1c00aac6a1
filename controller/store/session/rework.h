/* Testing accepted hypotheses again, because what they were accepted on has changed. */
#pragma once

#include "base/arena.h"
#include "store/store.h"

/* Takes out an accepted one. The best revision is its parent again, and those accepted with it or
 * later are queued, in their order. Any other status is ERROR_INPUT, unless this was done before.
 */
void rework_revert(Txn *txn, const char *session, int number);

/* The commits that reverts have taken off the result branch, ended by NULL. */
const char *const *rework_abandoned_commits(Txn *txn, Arena *arena, const char *session);
