/* The user's repository, as the client uses it. Its files, index and own branches are only read.
 * `top` is its top folder. Returned strings are the caller's. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdint.h>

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

/* Writes the commit's files, with submodule and LFS contents, into the new folder `folder`.
 * Adds a sentence to `warnings` for what cannot be had, such as a submodule that is not checked
 * out. */
bool checkout_export_files(const char *top, const char *commit, const char *folder,
                           GPtrArray *warnings, GError **error);

/* Writes a git pack of the commit and its files, without history. */
bool checkout_export_pack(const char *top, const char *commit, const char *path, GError **error);

/* Its commits, and how they descend from each other. Lists hold full hashes. */

typedef struct {
    const char *subject;
    int64_t committed_at; /* seconds since the epoch */
    int64_t depth;        /* how many first parents lead to it; 0 in a shallow clone */
} CommitFacts;

const CommitFacts *ancestry_facts(Arena *arena, const char *top, const char *commit,
                                  GError **error);

bool ancestry_is_shallow(const char *top);

bool ancestry_descends(const char *top, const char *commit, const char *ancestor);

/* One commit, or the first-parent line of a range A..B, oldest first. */
GStrv ancestry_expand(const char *top, const char *revisions, GError **error);

/* The latest few thousand commits of all branches, or NULL. */
GStrv ancestry_recent(const char *top);

/* The commits that `bad` has and none of `goods` (ended by NULL) has. Those come first whose
 * verdict would halve them best. */
GStrv ancestry_suspects(const char *top, const char *bad, const char *const *goods, GError **error);
