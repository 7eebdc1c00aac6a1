/* The folder "work" in an agent's state folder, held by one task at a time. All of it can be made
 * again from blobs. It may be a link, by which agents on one host share it.
 *
 *     cache/   unpacked blobs and assembled trees, never written again (cache.h)
 *     builds/  workspaces and their saved states (workspace.h)
 *     kits/    what relinks the last two programs (kit.h); link-shims/ makes one (link.sh)
 *     runs/    run folders (run_folder.h)
 *     shims/   what instruments a trace build (shims.h); tuning-shims/ tunes one (tune.h)
 *     homes/   by session, what its baseline's builds added to the home folder (confinement.c)
 *     writers/ the sessions whose runs have made files outside their folder (confinement.c)
 *     layers/  what commands have written outside their folder, until their sandbox ends;
 *              layers-2/ is for the second of two that take turns
 *     tmp/     emptied for each task
 *     stage/   where the one workspace or run folder that is in use stands
 *
 * Every command runs in the same place, stage/tree. So equal sources build to equal outputs, the
 * sides of a comparison see equal paths, and a path that a build baked into the program (a
 * RUNPATH, a data folder) leads to the run's own files. No run can reach a workspace that way. */
#pragma once

#include "base/arena.h"
#include "blob/store.h"

/* Ends the path of the repository's top, as any agent's compiler saw it. */
#define WORK_TREE_SUFFIX "/stage/tree"

/* Where commands in a sandbox find the parts that they get, on any host. */
#define WORK_SEEN_AS "/perf-sandbox"

typedef struct {
    Arena *arena; /* for what lasts as long as the task */
    BlobStore *blobs;
    char *folder;
    char *stage;
    char *tree; /* the repository's top, while something is on the stage */
    char *tmp;
    char *recordings; /* in tmp, for uftrace.h */
    char *shelter;    /* in tmp: a link to the relocated stage's folder, once there is one */
    Fd lock;
} WorkFolder;

/* Waits for its turn, or fails with ERROR_CANCELED once `cancel_fd` is readable. Clears away what
 * a killed task left. */
WorkFolder *work_folder_open(const char *state_folder, BlobStore *blobs, int cancel_fd,
                             GError **error);

/* Also drops the cache entries and workspaces that were used least recently. */
void work_folder_close(WorkFolder *work);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkFolder, work_folder_close)

/* Replaces the stage with a link to a copy of it in the system's temporary folder, for when the
 * state folder's own path will not do. The original moves to `parked`. The copy has the same
 * path for as long as the WorkFolder is open. */
bool work_folder_relocate_stage(WorkFolder *work, const char *parked, GError **error);

/* Renames a folder, replacing whatever is at `to`. */
bool work_folder_move(const char *from, const char *to, GError **error);

/* Marks a file or folder as used now. False if it does not exist. */
bool work_folder_touch(const char *path);

/* Removes all but the `keep` entries of `folder` that were touched last. */
void work_folder_prune(const char *folder, unsigned keep);

/* Removes the cache, the workspaces and the run folders, which are then made again from blobs. */
void work_folder_discard(const WorkFolder *work);

/* A short name for a folder, from the text that tells it apart. */
const char *work_folder_key(const WorkFolder *work, const GString *description);
