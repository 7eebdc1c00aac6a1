/* The result branch in the user's repository, whose top folder is `top`. */
#pragma once

#include "base/error.h"

/* Where a branch points, or NULL. */
char *checkout_branch_tip(const char *top, const char *branch);

/* Adds the pack's objects and points the branch at `commit`. Refuses if the branch is checked out,
 * or if someone has committed on it. */
bool checkout_update_branch(const char *top, const char *branch, const char *commit, GBytes *pack,
                            GError **error);
