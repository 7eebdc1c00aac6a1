/* The steps of `perfctl init`. Each fills in the part of the draft that flags left open: by
 * looking and trying where it can, else by asking, else it fails and names the flag. */
#pragma once

#include "base/arena.h"
#include "cli/setup/tryout.h"

/* A new perfctl.yaml. */

/* Texts are borrowed, and NULL where the file should leave a key out. Lists may be NULL too. */
typedef struct {
    const char *build;
    const char *binary;
    const GPtrArray *outputs;
    const char *run;
    const char *metric;
    const char *service;
    const char *ready;
    const char *digest;
    const GPtrArray *files;
    const char *verify;
    const char *suggested_verify; /* written as a comment */
    const GPtrArray *protect;
} Draft;

bool draft_checks_behavior(const Draft *draft);

/* The file's text, with `behavior: unchecked` if it has no check. Texts must be UTF-8. */
char *draft_write(const Draft *draft);

/* A copy of the project in the current folder, for `perfctl init` to build and run. Like an agent,
 * it runs every command at one path, and gives a run only what the config will. */

typedef struct {
    const Tryout *tryout;
    Arena *arena;       /* owns all that these functions return */
    const char *source; /* the commit's files, or the folder's if there is no commit */
    const char *below;  /* the current folder, from the top of each of these */
    const char *here;   /* the current folder in `source` */
    const char *stage;  /* where commands run */
    const char *built;  /* what the last build left */
} ProjectCopy;

bool project_copy_make(ProjectCopy *copy, const Tryout *tryout, GError **error);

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

typedef struct {
    ProjectCopy copy;
    Draft draft;
    bool may_ask;
    bool may_try; /* false: nothing is built or run */
    bool unchecked;
    bool run_is_brief;         /* too brief to show a gain */
    const char *tests;         /* the build system's command for them, or NULL */
    const char *suggested_run; /* or NULL */
} Setup;

/* build.command, build.binary and build.outputs. */
bool init_build(Setup *setup, GError **error);

/* benchmark and behavior. */
bool init_benchmark(Setup *setup, GError **error);

/* Says that a command which init chose came to nothing, with the last lines that it printed. */
void init_tell_failure(const char *consequence, const JobResult *result);

/* The build systems that `perfctl init` recognizes. */

typedef struct {
    const char *system;   /* "CMake" */
    const char *command;  /* makes an optimized build, from a clean copy or over an earlier one */
    const char *fallback; /* to try if that fails; may be NULL */
    const char *tests;    /* runs the project's tests after it; NULL if there seem to be none */
} BuildRecipe;

/* An array of BuildRecipe for the project in `folder`, the likeliest first. The arena owns it. */
GArray *build_systems_recognize(Arena *arena, const char *folder);

/* Guesses a benchmark's metric and digest from what it printed. Results are the caller's. */

/* A pattern for the one throughput in `output`. NULL if there is none, or several. */
char *output_guess_metric(const char *output);

/* A pattern for what two runs printed alike, less what looks like a timing or would change with
 * one. NULL if nothing of substance remains. */
char *output_guess_digest(const char *first, const char *second);

/* Every match of a digest pattern, one a line; "" if there is none. */
char *output_guess_matches(const char *pattern, const char *output);

/* What a build made, and which of it is likely the program to measure. Lists hold paths from the
 * top of a tree, and are the arena's. */

/* The files and links in `tree` that `source` does not have as they are, sorted. */
GPtrArray *products_list(Arena *arena, const char *tree, const char *source);

/* What speaks for one program over another. */
typedef struct {
    const char *project; /* its name */
    bool wants_benchmark;
    bool wants_server;
} ProgramHints;

/* The programs among `products`, the likeliest first. `is_clear` is whether that one stands out. */
GPtrArray *products_programs(Arena *arena, const char *tree, const GPtrArray *products,
                             ProgramHints hints, bool *is_clear);

/* The shared libraries among `products` that `program` loads, directly or not. */
GPtrArray *products_libraries(Arena *arena, const char *tree, const GPtrArray *products,
                              const char *program);
