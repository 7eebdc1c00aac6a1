/* The branch perfctl/SESSION in the user's repository. The ref refs/perfctl/left/SESSION remembers
 * where perfctl last left it, whichever home or controller that was for. */
#pragma once

#include "base/error.h"

/* The last commit of the branch has this subject, with the session's id, and this trailer. */
#define RECORD_SUBJECT "Record the hypotheses of session "
#define RECORD_EDITION "Perfctl-Edition"

/* One such trailer for each commit that a revert has taken off the branch. */
#define RECORD_ABANDONS "Perfctl-Abandons"

/* Its file's name, before the session's id if it needs that, and before ".md". */
#define RECORD_STEM "perf-hypotheses-uftrace"

/* Whether there is nothing to do to bring `commit` there. */
bool result_branch_is_current(const char *top, const char *session, const char *commit);

/* Adds the pack's objects, and moves the branch to `commit`: only from where perfctl last left it,
 * only forward, and not while a worktree uses it. Otherwise the error says what was left alone, and
 * how to get the result. */
bool result_branch_update(const char *top, const char *session, const char *commit, GBytes *pack,
                          GError **error);
