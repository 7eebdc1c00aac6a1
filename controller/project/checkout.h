/* The user's repository, as the client uses it. Its files, index and own branches are only read.
 * `top` is its top folder. Returned strings are the caller's. */
#pragma once

#include "base/error.h"

/* The top of the repository that holds the current folder, or NULL. */
char *checkout_top(void);

/* The hash of the commit that `revision` names. Otherwise ERROR_INPUT. */
char *checkout_resolve(const char *top, const char *revision, GError **error);

bool checkout_has_commit(const char *top, const char *commit);

/* A git setting such as user.name, or NULL. */
char *checkout_setting(const char *top, const char *name);

/* The paths that differ from HEAD, or that git does not know and does not ignore. */
GStrv checkout_uncommitted(const char *top, GError **error);

/* Writes the commit's files, with submodule and LFS contents, into the new folder `folder`.
 * Adds a sentence to `warnings` for each submodule that is not checked out, and stays empty. */
bool checkout_export_files(const char *top, const char *commit, const char *folder,
                           GPtrArray *warnings, GError **error);

/* Writes a git pack of the commit and its files, without history. */
bool checkout_export_pack(const char *top, const char *commit, const char *path, GError **error);

/* One commit, or all that the commits of a range A..B change, as a patch. */
GBytes *checkout_patch(const char *top, const char *revision, GError **error);

/* How many commits of `revision` neither `baseline` nor a result branch has. 0 for a range. */
unsigned checkout_commits_ahead(const char *top, const char *revision, const char *baseline);

/* A git pack of the file versions that the patch was made for, as far as this repository has them
 * and `baseline` does not. A three-way merge needs them. NULL if there are none. */
GBytes *checkout_originals(const char *top, GBytes *patch, const char *baseline);

/* Where a branch points, or NULL. */
char *checkout_branch_tip(const char *top, const char *branch);

/* Adds the pack's objects and points the branch at `commit`. Refuses if the branch is checked out,
 * or if someone has committed on it. */
bool checkout_update_branch(const char *top, const char *branch, const char *commit, GBytes *pack,
                            GError **error);
