/* A copy of the project in the current folder, for `perfctl init` to build and run. Like an agent,
 * it runs every command at one path, and gives a run only what the config will. */
#pragma once

#include "base/arena.h"
#include "cli/setup/draft.h"
#include "cli/setup/sandbox.h"

typedef struct {
    const Sandbox *sandbox;
    Arena *arena;       /* owns all that these functions return */
    const char *source; /* the commit's files, or the folder's if there is no commit */
    const char *below;  /* the current folder, from the top of each of these */
    const char *stage;  /* where commands run */
    const char *built;  /* what the last build left */
} ProjectCopy;

bool project_copy_make(ProjectCopy *copy, const Sandbox *sandbox, Arena *arena, GError **error);

/* Between a path from the top and one from the current folder. */
char *project_copy_from_top(const ProjectCopy *copy, const char *path);
char *project_copy_from_here(const ProjectCopy *copy, const char *path);

/* Builds from the source. */
bool project_copy_build(const ProjectCopy *copy, const char *line, JobResult *result,
                        GError **error);

/* Runs a command over what the build left. */
bool project_copy_verify(const ProjectCopy *copy, const char *line, uint64_t timeout_ns,
                         JobResult *result, GError **error);

typedef struct {
    JobResult result;
    const char *output; /* as patterns see it: stdout, stderr, and then the server's */
    GHashTable *files;  /* the hashes of those that it wrote, by path from the current folder */
} SampleRun;

/* Runs the draft's benchmark. */
SampleRun *project_copy_run(const ProjectCopy *copy, const Draft *draft, uint64_t timeout_ns,
                            GError **error);
