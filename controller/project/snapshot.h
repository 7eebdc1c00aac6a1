/* Packs what an agent needs of a project. The file's arena owns the blobs' names. */
#pragma once

#include "blob/store.h"
#include "project/config/config.h"

/* The commit's files, by way of a folder in `scratch`. Adds warnings to `notes`. */
char *snapshot_pack_files(const ConfigFile *file, const char *commit, const char *scratch,
                          BlobStore *blobs, GPtrArray *notes, GError **error);

/* Sets the `blob` of each of the config's fixtures. Adds warnings to `notes`. */
bool snapshot_pack_fixtures(const ConfigFile *file, BlobStore *blobs, GPtrArray *notes,
                            GError **error);

/* Adds a warning to `notes` if the working tree has changes that no commit carries. */
bool snapshot_note_uncommitted(const ConfigFile *file, GPtrArray *notes, GError **error);
