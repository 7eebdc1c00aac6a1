/* The steps of `perfctl init`. Each fills in the part of the draft that flags left open: by
 * looking and trying where it can, else by asking, else it fails and names the flag. */
#pragma once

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
