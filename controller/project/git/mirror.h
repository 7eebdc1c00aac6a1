/* A session's own git repository on the controller. It holds the user's commit without history,
 * so every commit made on top of it has the same hash in the user's repository. It keeps no refs:
 * the database knows the commits, so nothing may prune it. Returned strings are the caller's. */
#pragma once

#include "blob/store.h"
#include "project/git/git.h"

/* Each session has a folder in the first, which is in the controller's. The second is in that. */
#define SESSIONS_FOLDER "sessions"
#define SESSION_MIRROR "mirror.git"

typedef struct {
    Git *git;
    char *folder;
    char *baseline;
} Mirror;

/* Makes it from the pack of checkout_export_pack. Does nothing if it is there. */
bool mirror_create(const char *folder, const char *baseline, BlobStore *blobs, const char *pack,
                   GError **error);

Mirror *mirror_open(const char *folder, const char *baseline, GError **error);

/* A client's, in the new folder `folder`: it reads the objects of the user's repository at `top`.
 */
Mirror *mirror_borrow(const char *folder, const char *top, const char *baseline, GError **error);

void mirror_free(Mirror *mirror);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mirror, mirror_free)

/* Adds the objects of the blob `pack`. */
bool mirror_import(const Mirror *mirror, BlobStore *blobs, const char *pack, GError **error);

/* Copies `commits` (ended by NULL) of another mirror. Each copy makes the same change to the same
 * files, under a parent that descends from this one's baseline, so that it can be merged here. */
GStrv mirror_adopt(const Mirror *mirror, const Mirror *other, const char *const *commits,
                   GError **error);

typedef struct {
    const char *name; /* NULL for perfctl itself */
    const char *email;
    int64_t date; /* in seconds */
} Authorship;

/* The same arguments give the same commit. `tree` may name a commit. */
char *mirror_commit(const Mirror *mirror, const char *tree, const char *parent, const char *message,
                    const Authorship *authorship, GError **error);

/* The commit's tree with the `entries` that `git update-index -z --index-info` takes. */
char *mirror_tree_with(const Mirror *mirror, const char *commit, GBytes *entries, GError **error);

/* The commit's tree with one file added or replaced. */
char *mirror_tree_with_file(const Mirror *mirror, const char *commit, const char *path,
                            GBytes *content, GError **error);

/* The paths that differ between two trees. A renamed file counts under both names. */
GStrv mirror_changed_paths(const Mirror *mirror, const char *from, const char *to, GError **error);

/* What turns the baseline's files into the commit's: the blob of an archive to unpack over them,
 * after deleting the paths in `deleted` (each ended by a NUL). */
char *mirror_export_changes(const Mirror *mirror, const char *commit, BlobStore *blobs,
                            GBytes **deleted, GError **error);

/* A git pack with all that `commit` adds to the baseline, and the blob of one. */
GBytes *mirror_pack(const Mirror *mirror, const char *commit, GError **error);
char *mirror_export_pack(const Mirror *mirror, const char *commit, BlobStore *blobs,
                         GError **error);
