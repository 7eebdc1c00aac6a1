/* Folders made from blobs, once. They share files through hard links, so they must only be read.
 * All files of one blob carry one modification time, which no other blob's files have.
 * What each function returns lasts while the WorkFolder is open. */
#pragma once

#include "proto/task.pb-c.h"
#include "workspace/work_folder.h"

/* The contents of an archive. */
const char *cache_archive(WorkFolder *work, const char *blob, GError **error);

/* The files of one commit. */
const char *cache_source(WorkFolder *work, const Pb__Source *source, GError **error);

/* A build's outputs. */
const char *cache_outputs(WorkFolder *work, const Pb__Program *program, GError **error);

/* What a run gets: the commit's files, the build's outputs and the fixtures. */
const char *cache_program(WorkFolder *work, const Pb__Config *config, const Pb__Program *program,
                          GError **error);

/* Removes the bulk (bulk.h) of all outputs but those among the `needed` blobs, here and from the
 * run folders. For the start of a task. */
void cache_shed(const WorkFolder *work, GPtrArray *needed);

/* Equal for sources with equal blobs. */
const char *source_key(const WorkFolder *work, const Pb__Source *source);
