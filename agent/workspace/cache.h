/* Folders made from blobs, once. They share files through hard links, so they must only be read.
 * All files of one blob carry one modification time, which no other blob's files have.
 * Each function returns a path that is the caller's, and that stays valid while the WorkFolder is
 * open.
 */
#pragma once

#include "proto/task.pb-c.h"
#include "workspace/work_folder.h"

/* The contents of an archive. */
char *cache_archive(WorkFolder *work, const char *blob, GError **error);

/* The files of one commit. */
char *cache_source(WorkFolder *work, const Pb__Source *source, GError **error);

/* What a run gets: the commit's files, the build's outputs and the fixtures. */
char *cache_program(WorkFolder *work, const Pb__Config *config, const Pb__Program *program,
                    GError **error);

/* Equal for sources with equal blobs. */
char *source_key(const Pb__Source *source);
