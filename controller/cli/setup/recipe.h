/* How `perfctl init` recognizes a kind of project. Each kind is a function that looks at the
 * files, and a row in build_systems.c. */
#pragma once

#include "cli/setup/init.h"

typedef struct {
    Arena *arena;
    const char *folder;
    const GPtrArray *files; /* from that folder, sorted */
    const Draft *given;     /* by flags */
    const char *mark;       /* the file that gave the kind away */
} Project;

bool project_has(const Project *project, const char *name);

/* A file's text; "" if it cannot be read. The caller frees it. */
char *project_read(const Project *project, const char *name);

/* The files whose path matches one regular expression, and whose text another unless NULL. */
GPtrArray *project_find(const Project *project, const char *path, const char *text);

/* Whether there is any such file. */
bool project_mentions(const Project *project, const char *path, const char *text);

/* Whether the workload is still open, so that the project's own benchmarks are welcome. */
bool project_wants_benchmarks(const Project *project);

/* Each gives a recipe without a `system` where it does not apply. */
BuildRecipe go_benchmarks_recipe(const Project *project);
BuildRecipe go_recipe(const Project *project);
BuildRecipe maven_recipe(const Project *project);
BuildRecipe gradle_recipe(const Project *project);
BuildRecipe python_recipe(const Project *project);
BuildRecipe npm_recipe(const Project *project);
BuildRecipe node_recipe(const Project *project);
BuildRecipe script_recipe(const Project *project);
