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

/* Gives the new session `to` the goal, the patches and the tunings of `from`, under their numbers,
 * and pauses `from`. Verdicts that came from running the program stay, as remembered ones, and so
 * do a person's. All else is queued, first what was accepted. */
void rework_carry(Txn *txn, const char *from, const char *to);

/* The number of the carried hypothesis that has this patch, or 0. A fingerprint cannot tell, since
 * it holds for one session. */
int rework_find_carried(Txn *txn, const char *session, const char *file_name, GBytes *patch);

/* Those that its patches have in its mirror, ended by NULL. */
const char *const *rework_patch_commits(Txn *txn, Arena *arena, const char *session);

/* Each of `old` gives way to the one at its index. A patch with any other is made a commit anew. */
void rework_replace_patch_commits(Txn *txn, const char *session, const char *const *old,
                                  const char *const *commits);
