/* The user's repository, as the client uses it. Its files, index and own branches are only read.
 * `top` is its top folder. Returned strings are the caller's. */
#pragma once

#include "base/error.h"

/* The top of the repository that holds `folder`. Otherwise ERROR_INPUT, with the cause. */
char *checkout_find(const char *folder, GError **error);

/* The top of the repository that holds the current folder, or NULL. */
char *checkout_top(void);

/* The hash of the commit that `revision` names. Otherwise ERROR_INPUT. */
char *checkout_resolve(const char *top, const char *revision, GError **error);

typedef struct {
    char *after; /* NULL for a single commit */
    char *last;
} CommitRange;

void commit_range_clear(CommitRange *range);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommitRange, commit_range_clear)

/* One commit, A..B or A...B. An end that is left out is HEAD. */
bool checkout_resolve_range(const char *top, const char *revisions, CommitRange *range,
                            GError **error);

bool checkout_has_commit(const char *top, const char *commit);

/* A git setting such as user.name, or NULL. */
char *checkout_setting(const char *top, const char *name);

/* The paths that differ from HEAD, or that git does not know and does not ignore. */
GStrv checkout_uncommitted(const char *top, GError **error);
