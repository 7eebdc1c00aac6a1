/* What a run needs of a build: `build.binary` and `build.outputs`. */
#pragma once

#include "proto/config.pb-c.h"
#include "run/sandbox/sandbox.h"
#include "workspace/work_folder.h"

/* Copies them from the stage into `folder`, under their paths from the repository's top, with
 * whatever their links lead to in the build's sandbox. `source` holds the commit's own files.
 * ERROR_INPUT if the binary is missing, or needs a library of this build that is not among them. */
bool outputs_collect(const WorkFolder *work, const Sandbox *sandbox, const Pb__Config *config,
                     const char *source, const char *folder, GError **error);

/* A hash of the names and contents in `folder`. It leaves out debug info, symbol tables and build
 * ids, so a patch that only moves lines around does not change it. */
char *outputs_identity(const char *folder, GError **error);

/* Such a hash of one program or shared library. NULL for any other file, and for a link. */
char *outputs_code_hash(const char *path);

/* Those of all such files in `folder`, by their paths from it. */
GHashTable *outputs_code(const char *folder);

/* One hash of them all. Where it is equal, two builds have their code laid out alike. */
char *outputs_code_identity(const char *folder);

/* The paths from `folder` of the shared libraries in it, and of links to them. */
GPtrArray *outputs_libraries(const char *folder);
