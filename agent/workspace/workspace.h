/* Where one kind of build of one project happens, and what its last few builds left behind.
 * A build never continues from whatever was built before it, only from a saved state. */
#pragma once

#include "proto/task.pb-c.h"
#include "workspace/work_folder.h"

typedef struct Workspace Workspace;

/* A file in a workspace's folder. It is there if making its saved states again would take long. */
#define WORKSPACE_SLOW_MARK "slow"

/* Puts the workspace for this command, and for the flags and tools in `env`, on the stage. */
Workspace *workspace_open(WorkFolder *work, const Pb__Config *config, const char *command,
                          char *const *env, GError **error);

/* Takes it off the stage. Its memory, like what it returns, is the WorkFolder's. */
void workspace_close(Workspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_close)

/* Leaves the commit's files in the tree, and nothing else. */
bool workspace_check_out(Workspace *workspace, const Pb__Source *source, GError **error);

/* Tells how long a build took here. */
void workspace_note_duration(const Workspace *workspace, uint64_t build_ns);

/* Saves the tree as the state after building `source`, with its collected outputs' identity. */
bool workspace_save(Workspace *workspace, const Pb__Source *source, const char *outputs,
                    const char *identity, GError **error);

/* The identity that was saved with `source`; NULL if there is no such state. */
const char *workspace_saved_identity(const Workspace *workspace, const Pb__Source *source);

/* The blob of that state's outputs, if saving has packed them; otherwise NULL. */
const char *workspace_saved_outputs(const Workspace *workspace, const Pb__Source *source);

/* Puts a saved state back, with its modification times. */
bool workspace_restore(Workspace *workspace, const Pb__Source *source, GError **error);
