/* The steps of `perfctl init`. Each fills in the part of the draft that flags left open: by
 * looking and trying where it can, else by asking, else it fails and names the flag. */
#pragma once

#include "base/arena.h"
#include "cli/setup/project_copy.h"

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

/* As sandbox_ask, for an answer that the arena owns. */
const char *init_ask(const Setup *setup, const char *question, const char *fallback,
                     GError **error);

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
