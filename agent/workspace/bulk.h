/* The bulk of a build: the large files among its outputs. A copy of one is kept only while a task
 * uses it. Between tasks it is in the outputs' blob alone, which is quick to unpack. */
#pragma once

#include "workspace/work_folder.h"

/* The paths from `outputs` of its large files. */
GPtrArray *bulk_list(const char *outputs);

/* Packs the bulk of the tree on the stage into `folder`, unless there is none. `outputs` is what
 * outputs_collect has just made of that tree. Adds the packed files' full paths to `packed`. */
bool bulk_pack(const WorkFolder *work, const char *outputs, const char *folder, GHashTable *packed,
               GError **error);

/* Puts the files back on the stage, with their times, and adds their full paths to `placed`. */
bool bulk_unpack(const WorkFolder *work, const char *folder, GHashTable *placed, GError **error);

/* False if `folder` has lost its blob. */
bool bulk_is_whole(const WorkFolder *work, const char *folder);

/* Shares the blob of the packed outputs with the agent's store, and returns its name. NULL if
 * there is none, or that store is on another file system. */
const char *bulk_share(const WorkFolder *work, const char *folder);
